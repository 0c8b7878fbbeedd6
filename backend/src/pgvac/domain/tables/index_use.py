"""Remembers since when pgvac has seen no scan of an index.

A count of zero says little by itself: the index may be new, or a reset or a crash may just have cleared the count.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from pgvac.domain.tables.tables import Index, Table, TableKey

MIN_TRACKED_BYTES = 8 << 20


@dataclass(frozen=True)
class StandbyIndexes:
    """A standby's own counts for some of its primary's indexes."""

    name: str
    indexes: Mapping[tuple[int, int], Index]
    """By database OID and index OID. It is empty if pgvac cannot read the standby."""

    def counted(self, table: TableKey, index: Index) -> Index | None:
        """Returns the index as the standby has it, or None if its scans there are unknown."""
        copy = self.indexes.get((table.database_oid, index.oid))
        return copy if copy and copy.scans is not None else None


def _is_unscanned(index: Index) -> bool:
    return index.scans == 0 and (index.size_bytes or 0) >= MIN_TRACKED_BYTES


def with_unscanned_since(table: Table, before: Table | None, at: datetime) -> Table:
    """`before` is the table as of the previous sweep, and `at` is the time of this one."""
    if not any(map(_is_unscanned, table.indexes)):
        return table
    known = {index.oid: index.unscanned_since for index in before.indexes} if before else {}
    indexes = (
        replace(index, unscanned_since=known.get(index.oid) or at) if _is_unscanned(index) else index
        for index in table.indexes
    )
    return replace(table, indexes=tuple(indexes))
