"""Remembers since when pgvac has seen no scan of an index.

A count of zero says little by itself: the index may be new, or a reset or a crash may just have cleared the count.
"""

from dataclasses import replace
from datetime import datetime

from pgvac.domain.tables.tables import Index, Table

MIN_TRACKED_BYTES = 8 << 20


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
