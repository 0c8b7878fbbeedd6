"""A set of tables, said in a way that also covers those made later."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from pgvac.domain.tables.tables import Table


@dataclass(frozen=True)
class Selection:
    """A table has to meet all that is given."""

    tables: tuple[str, ...] = ()
    """A partitioned one stands for its partitions, at every level."""
    database: str | None = None
    schema: str | None = None
    pattern: str | None = None
    """Of the table's name: * is any text, and ? any one character."""

    def admits(self, table: Table) -> bool:
        named = self.pattern is None or fnmatchcase(table.name, self.pattern.replace("[", "[[]"))
        return named and self.schema in (None, table.schema)
