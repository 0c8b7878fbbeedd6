"""Estimates how a table's bytes divide into live rows, dead rows, reusable space and index bloat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason

# These sizes are in bytes, from PostgreSQL's page layout.
_PAGE_HEADER = 24
_BTREE_SPECIAL_SPACE = 16
_LINE_POINTER = 4
_ROW_HEADER = 23
_INDEX_TUPLE_HEADER = 8
_MAXALIGN = 8
_MAX_SHORT_VARLENA = 127

MEASURE_EXACTLY = "Measure it exactly."


@dataclass(frozen=True)
class ColumnStatistics:
    width: int | None
    """The average width in bytes. It is None where pg_stats has no row for the column."""
    null_fraction: float
    n_distinct: float
    """As in pg_stats, a negative value is a fraction of the rows."""
    align: int
    variable_length: bool


@dataclass(frozen=True)
class Heap:
    """The space in a table's own pages, or in those of its TOAST table."""

    toast: bool
    size_bytes: int
    dead_bytes: int | None
    reusable_bytes: int | None
    """The free space within its pages, beyond what fillfactor keeps free."""
    exact: bool
    doubt: Reason | None
    """Why the figures are unknown or unreliable."""


@dataclass(frozen=True)
class IndexSpace:
    name: str
    method: str
    size_bytes: int
    bloat_bytes: int | None
    """The space that a REINDEX would free."""
    exact: bool
    doubt: Reason | None
    """Why the bloat is unknown or unreliable."""


@dataclass(frozen=True)
class Remedy:
    action: Literal["vacuum", "reindex", "rewrite"]
    detail: str
    lock: str
    """The lock that it takes, and what that blocks."""
    disk_bytes: int
    """The free disk space that it needs while it runs. It writes about as much WAL."""
    sql: str
    index: str | None = None
    """The index to rebuild, if a job can rebuild it."""
    only: bool = False
    """A job for this remedy needs the `only` option."""


@dataclass(frozen=True)
class Space:
    measured_at: datetime
    heaps: tuple[Heap, ...]
    indexes: tuple[IndexSpace, ...]
    remedies: tuple[Remedy, ...]
    why_no_exact: Reason | None


def _maxalign(offset: float) -> int:
    return math.ceil(offset / _MAXALIGN) * _MAXALIGN


def _data_bytes(columns: Sequence[ColumnStatistics]) -> float:
    """Returns a row's average data size. It includes alignment padding, which would otherwise be taken for bloat."""
    offset = 0.0
    for column in columns:
        width = column.width or 0
        is_unaligned = column.variable_length and width <= _MAX_SHORT_VARLENA
        padding = 0 if is_unaligned else -round(offset) % column.align
        offset += (padding + width) * (1 - column.null_fraction)
    if any(column.variable_length or column.null_fraction for column in columns):
        # Rows of varying length end in 0 to 7 bytes of padding.
        return offset + (_MAXALIGN - 1) / 2
    return _maxalign(offset)


def estimate_heap(
    size_bytes: int,
    live_rows: float,
    dead_rows: int | None,
    columns: Sequence[ColumnStatistics],
    fillfactor: int,
    block_size: int,
    doubt: Reason | None,
) -> Heap:
    fraction_with_nulls = 1 - math.prod(1 - column.null_fraction for column in columns)
    plain_header = _maxalign(_ROW_HEADER)
    header_with_null_bitmap = _maxalign(_ROW_HEADER + math.ceil(len(columns) / 8))
    header_bytes = plain_header + fraction_with_nulls * (header_with_null_bitmap - plain_header)
    row_bytes = header_bytes + _data_bytes(columns) + _LINE_POINTER
    usable_bytes = block_size * fillfactor / 100 - _PAGE_HEADER
    # Rows of varying length leave half a row's space unused on an average page.
    varying = any(column.variable_length for column in columns)
    rows_per_page = max(usable_bytes / row_bytes - 0.5 if varying else usable_bytes // row_bytes, 1)
    spare_bytes = max(size_bytes - math.ceil(live_rows / rows_per_page) * block_size, 0)
    dead_bytes = None if dead_rows is None else min(round(dead_rows * row_bytes), spare_bytes)
    if not doubt and row_bytes > block_size / 8:
        doubt = Reason("The rows are wide, so it is uncertain how well they fill a page.", MEASURE_EXACTLY)
    return Heap(False, size_bytes, dead_bytes, spare_bytes - (dead_bytes or 0), exact=False, doubt=doubt)


def estimate_btree(
    name: str,
    size_bytes: int,
    rows: float,
    keys: Sequence[ColumnStatistics],
    unique: bool,
    fillfactor: int,
    block_size: int,
) -> IndexSpace:
    entry_bytes = _INDEX_TUPLE_HEADER + _data_bytes(keys) + _LINE_POINTER
    entries_per_page = max((block_size - _PAGE_HEADER - _BTREE_SPECIAL_SPACE) * fillfactor / 100 // entry_bytes, 2)
    # Each leaf page costs one more entry in its parent. The two further pages are the metapage and the root.
    rebuilt_bytes = (math.ceil(rows / (entries_per_page - 1)) + 2) * block_size
    bloat_bytes = max(size_bytes - rebuilt_bytes, 0)
    if unique or any(key.n_distinct <= -0.9 for key in keys):
        return IndexSpace(name, "btree", size_bytes, bloat_bytes, exact=False, doubt=None)
    doubt = Reason(
        "B-tree deduplication stores equal keys once, so a rebuilt index may be far smaller than estimated.",
        MEASURE_EXACTLY,
    )
    return IndexSpace(name, "btree", size_bytes, bloat_bytes or None, exact=False, doubt=doubt)


def measured_heap(
    toast: bool, size_bytes: int, dead_bytes: int, free_bytes: int, fillfactor: int, approximate: bool
) -> Heap:
    """Takes the figures of pgstattuple(), or of pgstattuple_approx() if `approximate`."""
    doubt = None
    if approximate:
        doubt = Reason("The table is so large that pgvac used pgstattuple_approx, which skips all-visible pages.", None)
    reserved_bytes = (size_bytes - free_bytes) * (100 - fillfactor) / fillfactor
    reusable_bytes = max(round(free_bytes - reserved_bytes), 0)
    return Heap(toast, size_bytes, dead_bytes, reusable_bytes, exact=not approximate, doubt=doubt)


def measured_btree(
    name: str, size_bytes: int, leaf_pages: int, leaf_density: float, fillfactor: int, block_size: int
) -> IndexSpace:
    """Takes the figures of pgstatindex(), which reports the density of an empty index as NaN."""
    rebuilt_leaves = 0 if math.isnan(leaf_density) else leaf_pages * leaf_density / fillfactor
    # Inner pages add about 0.5%, besides the metapage and the root.
    rebuilt_bytes = math.ceil(rebuilt_leaves * 1.005 + 2) * block_size
    return IndexSpace(name, "btree", size_bytes, max(size_bytes - rebuilt_bytes, 0), exact=True, doubt=None)
