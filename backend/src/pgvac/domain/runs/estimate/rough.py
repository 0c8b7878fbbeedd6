"""How long ANALYZE, REINDEX and VACUUM FULL take: as long as last time, or else a guess from the table's size."""

from collections.abc import Iterable

from pgvac.domain.runs.estimate.forecast import Remaining
from pgvac.domain.tables.tables import Table

_READ_BYTES_S, _REWRITTEN_BYTES_S = 300e6, 80e6
_INDEXED_ROWS_S = 1e6
_SAMPLED_BYTES, _SAMPLED_ROWS, _SAMPLED_ROWS_S = 30_000 * 8192, 30_000, 200_000
_LEAST_S, _CHILD_S = 0.05, 0.002


def _around(seconds: float, doubt: float) -> Remaining:
    return Remaining(seconds / doubt, seconds, seconds * doubt)


def as_before(seconds: float) -> Remaining:
    return _around(seconds, 2)


def _sampling_s(table: Table) -> float:
    read_s = min(table.size_bytes or 0, _SAMPLED_BYTES) / _READ_BYTES_S
    return read_s + min(table.rows or 0, _SAMPLED_ROWS) / _SAMPLED_ROWS_S


def analyze_children(children: Iterable[Table]) -> Remaining:
    return _around(sum(_CHILD_S + _sampling_s(child) for child in children), 5)


def analyze(table: Table, children: Iterable[Table]) -> Remaining:
    return _around(_LEAST_S + _sampling_s(table) + analyze_children(children).likely, 5)


def reindex(table: Table) -> Remaining:
    """Of one index. It reads the heap twice."""
    return _around(_LEAST_S + 2 * (table.size_bytes or 0) / _READ_BYTES_S + (table.rows or 0) / _INDEXED_ROWS_S, 5)


def rewrite(table: Table) -> Remaining:
    indexes_s = len(table.indexes) * (table.rows or 0) / _INDEXED_ROWS_S
    return _around(_LEAST_S + (table.size_bytes or 0) / _REWRITTEN_BYTES_S + indexes_s, 5)
