"""Where a table's bytes go: live rows, dead rows, reusable space, and index bloat. And what would get them back."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain import statements
from pgvac.domain.jobs import job_statements
from pgvac.domain.problems import Reason
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.words import size

_PAGE_HEADER, _BTREE_SPECIAL, _POINTER, _ROW_HEADER, _ENTRY_HEADER, _ALIGNED = 24, 16, 4, 23, 8, 8
_LONGEST_SHORT_VALUE = 127
_WORTH_BYTES = 1 << 20


@dataclass(frozen=True)
class Column:
    width: int | None
    """None where pg_stats shows nothing."""
    null_share: float
    distinct: float
    align: int
    variable: bool


@dataclass(frozen=True)
class Heap:
    """The table's own pages, or those of its TOAST relation."""

    toast: bool
    size_bytes: int
    dead_bytes: int | None
    reusable_bytes: int | None
    """Free within its pages, beyond what fillfactor keeps."""
    exact: bool
    doubt: Reason | None


@dataclass(frozen=True)
class IndexSpace:
    name: str
    method: str
    size_bytes: int
    bloat_bytes: int | None
    """What a rebuild would save."""
    exact: bool
    doubt: Reason | None


@dataclass(frozen=True)
class Remedy:
    action: Literal["vacuum", "reindex", "rewrite"]
    detail: str
    lock: str
    disk_bytes: int
    """Needed meanwhile, and about as much in WAL."""
    sql: str
    index: str | None = None
    """The one to rebuild, where a job can."""
    only: bool = False
    """Its job needs this option."""


@dataclass(frozen=True)
class Space:
    measured_at: datetime
    heaps: tuple[Heap, ...]
    indexes: tuple[IndexSpace, ...]
    remedies: tuple[Remedy, ...]
    why_no_exact: Reason | None


def _aligned(offset: float, to: int = _ALIGNED) -> int:
    return math.ceil(offset / to) * to


def _data_bytes(columns: Sequence[Column]) -> float:
    """With the padding between the columns, which the usual estimate takes for waste."""
    offset = 0.0
    for column in columns:
        width = column.width or 0
        short = column.variable and width <= _LONGEST_SHORT_VALUE
        offset += ((0 if short else -round(offset) % column.align) + width) * (1 - column.null_share)
    # Rows of varying length are padded by half a word, on average; the others by what they lack.
    return offset + 3.5 if any(c.variable or c.null_share for c in columns) else _aligned(offset)


def estimate_heap(
    size_bytes: int,
    rows: float,
    dead: int | None,
    columns: Sequence[Column],
    fillfactor: int,
    block_size: int,
    doubt: Reason | None,
) -> Heap:
    nulls = 1 - math.prod(1 - column.null_share for column in columns)
    header = 24 + nulls * (_aligned(_ROW_HEADER + math.ceil(len(columns) / 8)) - 24)
    row_bytes = header + _data_bytes(columns) + _POINTER
    room = block_size * fillfactor / 100 - _PAGE_HEADER
    per_page = max(room / row_bytes - 0.5 if any(c.variable for c in columns) else room // row_bytes, 1)
    live_bytes = math.ceil(rows / per_page) * block_size
    dead_bytes = None if dead is None else min(round(dead * row_bytes), max(size_bytes - live_bytes, 0))
    if not doubt and row_bytes > block_size / 8:
        doubt = Reason("Its rows are wide, so how well they fill a page is uncertain.", "Measure it exactly.")
    return Heap(False, size_bytes, dead_bytes, max(size_bytes - live_bytes - (dead_bytes or 0), 0), False, doubt)


def estimate_btree(
    name: str, size_bytes: int, rows: float, keys: Sequence[Column], unique: bool, fillfactor: int, block_size: int
) -> IndexSpace:
    entry_bytes = _ENTRY_HEADER + _data_bytes(keys) + _POINTER
    per_page = max((block_size - _PAGE_HEADER - _BTREE_SPECIAL) * fillfactor / 100 // entry_bytes, 2)
    fresh_bytes = (math.ceil(rows / (per_page - 1)) + 2) * block_size
    if unique or any(key.distinct <= -0.9 for key in keys):
        return IndexSpace(name, "btree", size_bytes, max(size_bytes - fresh_bytes, 0), False, None)
    doubt = Reason(
        "Equal keys are stored once, so a fresh index may be far smaller than this takes it to be.",
        "Measure it exactly.",
    )
    return IndexSpace(
        name, "btree", size_bytes, size_bytes - fresh_bytes if size_bytes > fresh_bytes else None, False, doubt
    )


def measured_heap(
    toast: bool, size_bytes: int, dead_bytes: int, free_bytes: int, fillfactor: int, sampled: bool
) -> Heap:
    doubt = (
        Reason("For a table this large, all-visible pages are judged by the free space map.", None) if sampled else None
    )
    kept_free = (size_bytes - free_bytes) * (100 - fillfactor) / fillfactor
    return Heap(toast, size_bytes, dead_bytes, max(round(free_bytes - kept_free), 0), not sampled, doubt)


def measured_btree(
    name: str, size_bytes: int, leaves: int, density: float, fillfactor: int, block_size: int
) -> IndexSpace:
    needed = 0 if math.isnan(density) else leaves * density / fillfactor
    return IndexSpace(
        name, "btree", size_bytes, max(size_bytes - math.ceil(needed * 1.005 + 2) * block_size, 0), True, None
    )


def _caution(*parts: Heap | IndexSpace) -> str:
    doubted = any(part.doubt and not part.exact for part in parts)
    return " That figure is unreliable: measure it exactly first." * doubted


def remedies_for(
    schema: str,
    name: str,
    heaps: Sequence[Heap],
    indexes: Sequence[IndexSpace],
    blocking: Collection[str],
    only: bool = False,
) -> list[Remedy]:
    """VACUUM from 10% dead, REINDEX from 40% bloat, a rewrite from 50% waste, and none for under 1 MB.

    The `blocking` indexes, of catalogs and exclusion constraints, cannot be rebuilt concurrently. `only` keeps a
    vacuum from the table's children, which were not measured.
    """

    def job(kind: JobKind, relation: str, full: bool = False) -> str:
        return statements.script([job_statements.work(kind, VacuumOptions(full=full, only=only), relation)])

    table, remedies = sql_name(schema, name), []
    whole = sum(heap.size_bytes for heap in heaps)
    dead = sum(heap.dead_bytes or 0 for heap in heaps)
    waste = dead + sum(heap.reusable_bytes or 0 for heap in heaps)
    if dead >= max(whole / 10, _WORTH_BYTES):
        detail = f"VACUUM makes {size(dead)} of dead rows reusable. The file shrinks only if its end is empty."
        lock = "SHARE UPDATE EXCLUSIVE: reads and writes go on."
        remedies.append(Remedy("vacuum", detail, lock, 0, job("vacuum", table), only=only))
    for index in indexes:
        if (bloat := index.bloat_bytes or 0) >= max(0.4 * index.size_bytes, _WORTH_BYTES):
            detail = f"Rebuilding {index.name} gives back {size(bloat)}.{_caution(index)} No vacuum shrinks an index."
            lock = "SHARE UPDATE EXCLUSIVE: reads and writes go on, and it waits for older transactions."
            sql = job("reindex", sql_name(schema, index.name))
            if index.name in blocking:
                lock = "SHARE, and all of the index: writes and most reads wait. It cannot be rebuilt concurrently."
                sql = f"REINDEX INDEX {sql_name(schema, index.name)};"
            remedies.append(
                Remedy(
                    "reindex",
                    detail,
                    lock,
                    index.size_bytes - bloat,
                    sql,
                    None if index.name in blocking else index.name,
                )
            )
    if waste >= max(whole / 2, _WORTH_BYTES):
        caution = _caution(*(heap for heap in heaps if heap.reusable_bytes))
        detail = f"A rewrite gives back {size(waste)} to the disk.{caution}"
        detail += " It is worth it only if the table will not grow again."
        lock = "ACCESS EXCLUSIVE throughout: no reads and no writes. pg_repack and pg_squeeze avoid most of that."
        copy_bytes = whole - waste + sum(index.size_bytes - (index.bloat_bytes or 0) for index in indexes)
        remedies.append(Remedy("rewrite", detail, lock, copy_bytes, job("vacuum", table, full=True), only=only))
    return remedies
