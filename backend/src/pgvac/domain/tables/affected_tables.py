"""Which other tables a VACUUM or ANALYZE of one table goes on to.

Both have always gone on to partitions, and from PostgreSQL 18 go on to inheritance children too, unless they say ONLY.
TimescaleDB adds a hypertable's chunks by itself, on every version and whatever the statement says.
"""

from dataclasses import dataclass

from pgvac.domain.tables.tables import Table
from pgvac.domain.words import plural, size

INHERITANCE_FROM = 180000
"""ONLY came with the same release."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class AffectedTables:
    table: Table
    children: tuple[Table, ...] = ()
    """At every level. A partitioned one has no rows, but its own statistics."""
    visits: int = 1
    """To each child."""

    @property
    def stored(self) -> list[Table]:
        """Those that have rows of their own."""
        return [one for one in (self.table, *self.children) if one.kind != "partitioned"]

    @property
    def stored_children(self) -> list[Table]:
        return [one for one in self.children if one.kind != "partitioned"]

    @property
    def visited(self) -> list[Table]:
        """Each as often as the statement comes to it."""
        return [self.table, *self.children * self.visits]


def visits_to_children(table: Table, only: bool, version_num: int) -> int:
    by_server = not only and (table.kind == "partitioned" or version_num >= INHERITANCE_FROM)
    return by_server + table.hypertable


def needs_only(table: Table, version_num: int) -> bool:
    """For a statement that is meant for this table alone."""
    return version_num >= INHERITANCE_FROM and (table.kind == "partitioned" or bool(table.children))


def names_of(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def describe(reach: AffectedTables, verb: str) -> str | None:
    table, children = reach.table, reach.stored_children
    if not children:
        return None
    noun = "chunk" if table.hypertable else "partition" if table.kind == "partitioned" else "child table"
    sizes = [one.size_bytes for one in children if one.size_bytes is not None]
    whole = f", {'at least ' * (len(sizes) < len(children))}{size(sum(sizes))} in all" if sizes else ""
    named = names_of([f"{one.schema}.{one.name}" for one in children])
    twice = " Without ONLY, TimescaleDB and PostgreSQL each do so once." * (reach.visits > 1)
    return f"It {verb} the {plural(len(children), noun)} of {table.schema}.{table.name}{whole}: {named}.{twice}"
