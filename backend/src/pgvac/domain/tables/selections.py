"""A selection describes a set of tables in a way that also covers tables that are created later."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from pgvac.domain.tables.tables import Table, TableRef


@dataclass(frozen=True)
class Selection:
    """A table is selected if it meets every condition that is given."""

    tables: tuple[str, ...] = ()
    """Table ids. A partitioned table stands for its partitions at every level."""
    database: str | None = None
    schema: str | None = None
    pattern: str | None = None
    """A case-sensitive pattern for the table's name, in which * matches any text and ? any one character."""

    def matches_name(self, table: Table) -> bool:
        """Checks the schema and the pattern. The store applies the other two conditions."""
        matches_pattern = self.pattern is None or fnmatchcase(table.name, self.pattern.replace("[", "[[]"))
        return matches_pattern and self.schema in (None, table.schema)


@dataclass(frozen=True)
class ChosenTable(TableRef):
    database: str


@dataclass(frozen=True, kw_only=True)
class ChosenTables:
    """What has become of the tables that a saved selection names by id."""

    chosen_tables: list[ChosenTable]
    """The first 100 of `selection.tables` that still exist, by name."""
    missing_table_count: int
    """How many of `selection.tables` have been dropped, or are in a database that pgvac can no longer read."""
