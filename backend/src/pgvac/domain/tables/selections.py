"""A selection describes a set of tables in a way that also covers tables that are created later."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from pgvac.domain.tables.tables import Table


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
