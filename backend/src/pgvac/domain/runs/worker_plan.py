"""How many workers a vacuum of a table would get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import CATALOG
from pgvac.domain.settings.reloptions import OWN_SOURCES, Settings
from pgvac.domain.tables.tables import DatabaseReading, Table

SETTING = "autovacuum_max_parallel_workers"
RELOPTION = "autovacuum_parallel_workers"
HEAP_SETTING = "pgvac.parallel_heap"
# BRIN has nothing to do in this phase. An extension's index type may or may not take a worker.
_PARALLEL_METHODS = ("btree", "hash", "gin", "gist", "spgist", "bloom")
_CLAIM_PAGES = 256


@dataclass(frozen=True)
class Cap:
    """One of the things that bound the number of workers."""

    name: str
    """`indexes`, or the name of a setting or reloption."""
    workers: int


@dataclass(frozen=True)
class HeapPlan:
    """For a phase that has to process every page. One that can skip most of them gets fewer."""

    enabled: bool
    launched: int
    """Once enabled."""
    limit: str
    """`size`, or the name of a setting or reloption."""


@dataclass(frozen=True)
class WorkerPlan:
    """For vacuuming the indexes, by their sizes as of the last vacuum or ANALYZE, on a server with no other workers."""

    planned: int
    launched: int
    caps: list[Cap]
    """Tightest first."""
    large_indexes: int
    min_index_bytes: int
    other_methods: list[str]
    """Index types from extensions, which are not counted and may add workers."""
    heap: HeapPlan | None
    """None where the server cannot share the heap phases, or the console's role hides a setting that decides it."""


def _server_value(settings: Settings, name: str) -> int | None:
    setting = settings.get(name)
    return None if setting is None or setting.source in OWN_SOURCES else int(setting.text)


def _heap_workers(pages: int, min_pages: int, asked: int) -> int:
    # One worker at the threshold, and another each time that the size triples.
    by_size = sum(max(min_pages, 1) * 3**step <= pages for step in range(21))
    return min(asked if by_size and asked > 0 else by_size, max(pages - 1, 0) // _CLAIM_PAGES)


def plan_job_workers(table: Table, options: VacuumOptions, reading: DatabaseReading) -> tuple[int, int]:
    """For the indexes and for the heap of a manual VACUUM, on a server with no other workers."""

    def setting(name: str) -> int:
        return int(reading.settings[name].text)

    allowed = options.max_parallel_maintenance_workers
    most = min(
        setting("max_parallel_maintenance_workers") if allowed is None else allowed,
        setting("max_parallel_workers"),
        *([] if options.parallel is None else [options.parallel]),
    )
    min_bytes = setting("min_parallel_index_scan_size") * reading.block_size
    sharing = sum(i.method in _PARALLEL_METHODS and (i.size_bytes or 0) >= min_bytes for i in table.indexes)
    pages = (table.size_bytes or 0) // reading.block_size
    heap = _heap_workers(pages, setting("min_parallel_table_scan_size"), options.parallel or 0)
    return min(max(sharing - 1, 0), most), min(heap, most) if options.parallel_heap else 0


def _plan_heap(table: Table, asked: int, caps: Sequence[Cap], reading: DatabaseReading) -> HeapPlan | None:
    switch = reading.settings.get(HEAP_SETTING)
    min_pages = _server_value(reading.settings, "min_parallel_table_scan_size")
    if switch is None or switch.source in OWN_SOURCES or min_pages is None or table.size_bytes is None:
        return None
    wanted = _heap_workers(table.size_bytes // reading.block_size, min_pages, asked)
    tightest = min([*caps, Cap("size", wanted)], key=lambda cap: cap.workers)
    return HeapPlan(switch.text == "on", tightest.workers, tightest.name)


def plan_workers(table: Table, options: Mapping[str, str], reading: DatabaseReading) -> WorkerPlan | None:
    """None where autovacuum cannot be parallel, or the console's role hides a setting that decides it."""
    settings = reading.settings
    min_pages, pool = (_server_value(settings, n) for n in ("min_parallel_index_scan_size", "max_parallel_workers"))
    if SETTING not in settings or table.kind == "partitioned" or table.persistence == "temporary":
        return None
    if min_pages is None or pool is None:
        return None
    min_bytes = min_pages * reading.block_size
    large = [index for index in table.indexes if (index.size_bytes or 0) >= min_bytes]
    sharing = sum(index.method in _PARALLEL_METHODS for index in large)
    own = reloptions.parse(CATALOG[RELOPTION], options.get(RELOPTION, "-1"))
    asked = own if isinstance(own, int) else -1
    allowing = [Cap(SETTING, int(settings[SETTING].text)), *([Cap(RELOPTION, asked)] if asked >= 0 else [])]
    # The leader takes an index itself.
    planning = [Cap("indexes", max(sharing - 1, 0)), *allowing]
    if reloptions.effective("vacuum_index_cleanup", options, settings).value == "off":
        planning.append(Cap("vacuum_index_cleanup", 0))
    # The logical replication launcher holds a slot, unless it is turned off.
    slots = int(settings["max_worker_processes"].text) - (settings["max_logical_replication_workers"].text != "0")
    launching = [Cap("max_parallel_workers", pool), Cap("max_worker_processes", max(slots, 0))]
    caps = sorted(planning + launching, key=lambda cap: cap.workers)
    return WorkerPlan(
        planned=min(cap.workers for cap in planning),
        launched=caps[0].workers,
        caps=caps,
        large_indexes=sharing,
        min_index_bytes=min_bytes,
        other_methods=sorted({index.method for index in large} - {*_PARALLEL_METHODS, "brin"}),
        heap=_plan_heap(table, asked, allowing + launching, reading),
    )
