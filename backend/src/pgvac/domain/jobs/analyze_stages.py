"""Plans the ANALYZE of a whole database in stages.

The early stages give the planner something to go by quickly, by sampling few rows. They take only the tables that are
known to have no statistics, since coarse statistics would be worse than any that a table has. The last stage analyzes
every table in full, which also restores the row counters that autovacuum goes by.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pgvac.domain.jobs.jobs import AnalyzeBatch
from pgvac.domain.tables.tables import TableRef

COARSE_TARGETS = (1, 10)
MAX_BATCH_TABLES = 100
# The deadline and the lag limit are checked between steps, so a batch is kept short.
_MAX_BATCH_S = 10.0
SMALL_TABLE_BYTES = 256 * 1024
"""A full ANALYZE of a table this small takes hardly longer than a coarse one."""
# ANALYZE samples 300 rows, from as many pages, for each unit of the statistics target.
_ROWS_PER_TARGET, _PAGE_BYTES, _TYPICAL_ROW_BYTES = 300, 8192, 100
_STATEMENT_S, _BYTES_READ_PER_S, _ROWS_ANALYZED_PER_S = 0.003, 300e6, 200_000


@dataclass(frozen=True, kw_only=True)
class AnalyzableTable:
    """A table as the action role finds it in the catalog."""

    oid: int
    ref: TableRef
    raw_name: tuple[bytes, bytes]
    """The schema and name exactly as the catalog has them, which need not be valid text."""
    system: bool
    partitioned: bool
    parent_oid: int | None
    """Only a partition has one."""
    reaches_children: bool
    """Its ANALYZE cannot be kept from its children: a hypertable, or a partitioned table before PostgreSQL 18."""
    permitted: bool
    statistics_visible: bool
    """pg_stats hides a table from a role that may not select from it, or that its row security applies to."""
    has_statistics: bool
    """It is False where they are not visible."""
    has_extended_statistics: bool
    """CREATE STATISTICS has defined some. pg_upgrade does not carry those over."""
    size_bytes: int | None

    @property
    def lacks_statistics(self) -> bool:
        return self.statistics_visible and not self.has_statistics

    @property
    def label(self) -> str:
        return f"{self.ref.schema}.{self.ref.name}"


@dataclass(frozen=True)
class PlannedBatch:
    batch: AnalyzeBatch
    predicted_seconds: float


def may_analyze_coarsely(table: AnalyzableTable, target: int, stored_entries: int | None) -> bool:
    """Decides just before the statement, since autovacuum may have analyzed the table after the job was planned.

    `stored_entries` is the most common values or histogram buckets that any column has, or None without statistics.
    """
    if not table.statistics_visible or table.reaches_children:
        return False
    return stored_entries is None or stored_entries <= COARSE_TARGETS[0] < target


def _seconds(size_bytes: int, target: int) -> float:
    sample = _ROWS_PER_TARGET * target
    read_s = min(size_bytes, sample * _PAGE_BYTES) / _BYTES_READ_PER_S
    return _STATEMENT_S + read_s + min(size_bytes / _TYPICAL_ROW_BYTES, sample) / _ROWS_ANALYZED_PER_S


class StagePlanner:
    def __init__(self, tables: Sequence[AnalyzableTable], coarse_oids: Collection[int], full_target: int) -> None:
        """`coarse_oids` are the tables that an earlier job left with coarse statistics."""
        # A catalog that the role may not analyze, such as a shared one, is no shortcoming of the job.
        self._tables = [table for table in tables if table.permitted or not table.system]
        self._by_oid = {table.oid: table for table in self._tables}
        self._coarse_oids = coarse_oids
        self._full_target = full_target
        sizes = [table.size_bytes for table in self._tables if table.size_bytes is not None and not table.system]
        self._typical_bytes = sum(sizes) // len(sizes) if sizes else 0
        self._leaves: dict[int, list[AnalyzableTable]] = {table.oid: [] for table in self._tables}
        for table in self._tables:
            if not table.partitioned:
                for ancestor in self._ancestors(table):
                    self._leaves[ancestor.oid].append(table)

    def _ancestors(self, table: AnalyzableTable) -> Iterator[AnalyzableTable]:
        while table.parent_oid is not None and table.parent_oid in self._by_oid:
            yield (table := self._by_oid[table.parent_oid])

    def _is_covered(self, table: AnalyzableTable) -> bool:
        """Whether the statement of a table above it analyzes it too."""
        return table.permitted and any(above.permitted and above.reaches_children for above in self._ancestors(table))

    def _covered_by(self, table: AnalyzableTable) -> list[AnalyzableTable]:
        covers = table.permitted and table.reaches_children
        return [leaf for leaf in self._leaves[table.oid] if leaf.permitted] if covers else []

    def _size(self, table: AnalyzableTable) -> int:
        if table.partitioned:
            return sum(map(self._size, self._leaves[table.oid]))
        return self._typical_bytes if table.size_bytes is None else table.size_bytes

    def _is_small(self, table: AnalyzableTable) -> bool:
        return not table.partitioned and table.size_bytes is not None and table.size_bytes <= SMALL_TABLE_BYTES

    def _urgency(self, table: AnalyzableTable) -> tuple[bool, bool, bool, bool, int]:
        """The tables that the planner knows least about come first, and among those the smallest."""
        is_coarse = table.oid in self._coarse_oids
        return (
            not table.permitted,
            not is_coarse,
            table.has_statistics,
            not table.has_extended_statistics,
            self._size(table),
        )

    def _batches(self, stage: int, target: int | None, tables: Sequence[AnalyzableTable]) -> Iterator[PlannedBatch]:
        refs: list[TableRef] = []
        table_count, seconds = 0, 0.0
        for position, table in enumerate(tables, 1):
            analyzed = [table, *self._covered_by(table)]
            refs.append(table.ref)
            table_count += len(analyzed)
            if table.permitted:
                seconds += sum(_seconds(self._size(each), target or self._full_target) for each in analyzed)
            if len(refs) == MAX_BATCH_TABLES or seconds >= _MAX_BATCH_S or position == len(tables):
                yield PlannedBatch(AnalyzeBatch(stage, target, tuple(refs), table_count), seconds)
                refs, table_count, seconds = [], 0, 0.0

    def plan(self) -> list[PlannedBatch]:
        tables = sorted(self._tables, key=self._urgency)
        alone = [table for table in tables if table.permitted and not table.reaches_children]
        # A small table that its parent's statement analyzes would be counted twice, so it goes through the stages.
        small = [t for t in alone if t.lacks_statistics and self._is_small(t) and not self._is_covered(t)]
        small_oids = {table.oid for table in small}
        batches: list[PlannedBatch] = []
        stage = 0
        for target in COARSE_TARGETS:
            improves = self._coarse_oids if target > COARSE_TARGETS[0] else ()
            wanting = (table for table in alone if table.lacks_statistics or table.oid in improves)
            coarse = [table for table in wanting if table.oid not in small_oids and target < self._full_target]
            if coarse:
                stage += 1
                batches += self._batches(stage, target, coarse)
                batches += self._batches(stage, None, small if stage == 1 else ())
        remaining = [t for t in tables if not self._is_covered(t) and not (stage and t.oid in small_oids)]
        return [*batches, *self._batches(stage + 1, None, remaining)]
