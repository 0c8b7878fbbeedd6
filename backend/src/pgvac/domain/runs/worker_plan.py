"""Predicts how many parallel workers a vacuum of a table would get, by the rules that the server applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgvac.domain.settings import reloptions
from pgvac.domain.settings.catalog import RELOPTIONS
from pgvac.domain.settings.server_settings import OWN_SOURCES, Settings
from pgvac.domain.settings.values import parse_value
from pgvac.domain.tables.tables import DatabaseReading, Index, Table
from pgvac.domain.vacuum_options import VacuumOptions

MAX_WORKERS_SETTING = "autovacuum_max_parallel_workers"
WORKERS_RELOPTION = "autovacuum_parallel_workers"
HEAP_SETTING = "pgvac.parallel_heap"
# BRIN has no work in an index pass. The last two are pgvector's. Another extension's method may or may not use a
# worker, which no catalog says.
_PARALLEL_METHODS = ("btree", "hash", "gin", "gist", "spgist", "bloom", "hnsw", "ivfflat")
# A heap worker claims this many pages at a time.
_CLAIM_PAGES = 256


@dataclass(frozen=True)
class WorkerLimit:
    """One limit on the number of parallel workers."""

    name: str
    """This is `indexes`, or the name of a setting or storage parameter."""
    workers: int


@dataclass(frozen=True)
class HeapPlan:
    """The workers for a heap phase that must process every page. A phase that can skip most pages gets fewer."""

    enabled: bool
    launched: int
    """This many would be launched if pgvac.parallel_heap were on."""
    limit: str
    """The tightest limit: `size`, or the name of a setting or storage parameter."""


@dataclass(frozen=True)
class WorkerPlan:
    """The workers for an autovacuum's index passes, if no other workers are running on the server.

    Index sizes are those of the last vacuum or ANALYZE.
    """

    planned: int
    launched: int
    caps: list[WorkerLimit]
    """The tightest limit comes first."""
    large_indexes: int
    """This many indexes are large enough for a worker, and of a method that can use one."""
    min_index_bytes: int
    other_methods: list[str]
    """These index methods come from extensions. They are not counted, and may add workers."""
    heap: HeapPlan | None
    """This is null on a stock server, or if the monitoring role's own value hides a setting that decides it."""


def _server_value(settings: Settings, name: str) -> int | None:
    setting = settings.get(name)
    return None if setting is None or setting.source in OWN_SOURCES else int(setting.text)


def _heap_workers(pages: int, min_pages: int, requested: int) -> int:
    # A table gets one worker at the minimum size, and another each time that its size triples.
    by_size = sum(max(min_pages, 1) * 3**step <= pages for step in range(21))
    return min(requested if by_size and requested > 0 else by_size, max(pages - 1, 0) // _CLAIM_PAGES)


def count_parallel_indexes(indexes: Sequence[Index], min_bytes: int) -> int:
    """Counts the indexes that a worker can take. An index of unknown size counts as too small."""
    return sum(index.method in _PARALLEL_METHODS and (index.size_bytes or 0) >= min_bytes for index in indexes)


def _free_worker_processes(settings: Settings) -> int:
    # The logical replication launcher takes one worker process, unless it is turned off.
    launchers = 0 if settings["max_logical_replication_workers"].text == "0" else 1
    return max(int(settings["max_worker_processes"].text) - launchers, 0)


def plan_job_workers(table: Table, options: VacuumOptions, reading: DatabaseReading) -> tuple[int, int]:
    """Returns the index workers and the heap workers of a manual VACUUM, if no other workers are running."""

    def setting(name: str) -> int:
        return int(reading.settings[name].text)

    job_limit = options.max_parallel_maintenance_workers
    max_workers = min(
        setting("max_parallel_maintenance_workers") if job_limit is None else job_limit,
        setting("max_parallel_workers"),
        _free_worker_processes(reading.settings),
        *([] if options.parallel is None else [options.parallel]),
    )
    min_bytes = setting("min_parallel_index_scan_size") * reading.block_size
    parallel_indexes = count_parallel_indexes(table.indexes, min_bytes)
    pages = (table.size_bytes or 0) // reading.block_size
    heap = _heap_workers(pages, setting("min_parallel_table_scan_size"), options.parallel or 0)
    return min(max(parallel_indexes - 1, 0), max_workers), min(heap, max_workers) if options.parallel_heap else 0


def _plan_heap(table: Table, requested: int, caps: Sequence[WorkerLimit], reading: DatabaseReading) -> HeapPlan | None:
    parallel_heap = reading.settings.get(HEAP_SETTING)
    min_pages = _server_value(reading.settings, "min_parallel_table_scan_size")
    if parallel_heap is None or parallel_heap.source in OWN_SOURCES or min_pages is None or table.size_bytes is None:
        return None
    by_size = _heap_workers(table.size_bytes // reading.block_size, min_pages, requested)
    tightest = min([*caps, WorkerLimit("size", by_size)], key=lambda limit: limit.workers)
    return HeapPlan(parallel_heap.text == "on", tightest.workers, tightest.name)


def plan_workers(table: Table, options: Mapping[str, str], reading: DatabaseReading) -> WorkerPlan | None:
    """Returns None if autovacuum cannot be parallel, or if the monitoring role's own value hides a setting."""
    settings = reading.settings
    min_pages = _server_value(settings, "min_parallel_index_scan_size")
    max_parallel_workers = _server_value(settings, "max_parallel_workers")
    if MAX_WORKERS_SETTING not in settings or table.kind == "partitioned" or table.persistence == "temporary":
        return None
    if min_pages is None or max_parallel_workers is None:
        return None
    min_bytes = min_pages * reading.block_size
    large = [index for index in table.indexes if (index.size_bytes or 0) >= min_bytes]
    parallel_indexes = count_parallel_indexes(table.indexes, min_bytes)
    reloption = parse_value(RELOPTIONS[WORKERS_RELOPTION], options.get(WORKERS_RELOPTION, "-1"))
    requested = reloption if isinstance(reloption, int) else -1
    configured = [
        WorkerLimit(MAX_WORKERS_SETTING, int(settings[MAX_WORKERS_SETTING].text)),
        *([WorkerLimit(WORKERS_RELOPTION, requested)] if requested >= 0 else []),
    ]
    # The leader takes an index itself.
    plan_limits = [WorkerLimit("indexes", max(parallel_indexes - 1, 0)), *configured]
    if reloptions.effective("vacuum_index_cleanup", options, settings).value == "off":
        plan_limits.append(WorkerLimit("vacuum_index_cleanup", 0))
    launch_limits = [
        WorkerLimit("max_parallel_workers", max_parallel_workers),
        WorkerLimit("max_worker_processes", _free_worker_processes(settings)),
    ]
    caps = sorted(plan_limits + launch_limits, key=lambda limit: limit.workers)
    return WorkerPlan(
        planned=min(limit.workers for limit in plan_limits),
        launched=caps[0].workers,
        caps=caps,
        large_indexes=parallel_indexes,
        min_index_bytes=min_bytes,
        other_methods=sorted({index.method for index in large} - {*_PARALLEL_METHODS, "brin"}),
        heap=_plan_heap(table, requested, configured + launch_limits, reading),
    )
