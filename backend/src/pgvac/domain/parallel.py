"""How many workers autovacuum would plan for a table, and how much time they could save it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain import reloptions
from pgvac.domain.lanes import Span
from pgvac.domain.progress import WAITING
from pgvac.domain.reloption_catalog import CATALOG
from pgvac.domain.reloptions import OWN_SOURCES, Settings
from pgvac.domain.runs import Run
from pgvac.domain.tables import Reading, Table

SETTING = "autovacuum_max_parallel_workers"
RELOPTION = "autovacuum_parallel_workers"
HEAP_SETTING = "pgvac.parallel_heap"
# BRIN has nothing to do in this phase. An extension's index type may or may not take a worker.
_PARALLEL_METHODS = ("btree", "hash", "gin", "gist", "spgist", "bloom")
_CLAIM_PAGES = 256
_HEAP_PHASES = ("scanning heap", "vacuuming heap")
_INDEX_PHASES = ("vacuuming indexes", "cleaning up indexes")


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


@dataclass(frozen=True)
class Gain:
    """The most that workers could have saved one measured run."""

    run_id: str
    ended_at: datetime
    workers_launched: int
    workers: int
    asleep_share: float
    """Of the time spent on indexes."""
    at_most: float
    """Its time, divided by the least time with `workers`."""
    bound_by: Literal["cost_limit", "heap", "largest_index", "workers"]


def _server_value(settings: Settings, name: str) -> int | None:
    setting = settings.get(name)
    return None if setting is None or setting.source in OWN_SOURCES else int(setting.text)


def _plan_heap(table: Table, asked: int, caps: Sequence[Cap], reading: Reading) -> HeapPlan | None:
    switch = reading.settings.get(HEAP_SETTING)
    min_pages = _server_value(reading.settings, "min_parallel_table_scan_size")
    if switch is None or switch.source in OWN_SOURCES or min_pages is None or table.size_bytes is None:
        return None
    pages = table.size_bytes // reading.block_size
    # One worker at the threshold, and another each time that the size triples.
    by_size = sum(max(min_pages, 1) * 3**step <= pages for step in range(21))
    wanted = min(asked if by_size and asked > 0 else by_size, max(pages - 1, 0) // _CLAIM_PAGES)
    tightest = min([*caps, Cap("size", wanted)], key=lambda cap: cap.workers)
    return HeapPlan(switch.text == "on", tightest.workers, tightest.name)


def plan_workers(table: Table, options: Mapping[str, str], reading: Reading) -> WorkerPlan | None:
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


def _is_typical(run: Run) -> bool:
    record = run.record
    whole = bool(record and record.outcome == "succeeded" and record.index_passes and not record.cost_overridden)
    return whole and run.lanes_exact and run.progress.started_by != "manual"


def _seconds_in(phases: Sequence[str], leader: Sequence[Span]) -> float:
    """A wait for workers belongs to the phase before it."""
    total_s, phase = 0.0, None
    for span in leader:
        phase = phase if span.phase == WAITING else span.phase
        total_s += span.seconds if phase in phases else 0
    return total_s


def _heap_saving_s(run: Run, workers: int) -> float:
    spans = [span for lane in run.lanes for span in lane.spans if span.phase in _HEAP_PHASES]
    if not workers or not (total_s := sum(span.seconds for span in spans)):
        return 0
    phase_s = _seconds_in(_HEAP_PHASES, run.lanes[0].spans)
    asleep_s = min(sum(span.delay_ms or 0 for span in spans) / 1000, total_s)
    return max(phase_s - max(asleep_s / total_s * phase_s, (total_s - asleep_s) / (workers + 1)), 0)


def gain_of(newest_first: Sequence[Run], workers: int, heap_workers: int) -> Gain | None:
    """Workers share out the work. They cannot split an index, or outrun the cost limit."""
    run = next(filter(_is_typical, newest_first), None)
    if run is None or run.record is None or run.ended_at is None:
        return None
    elapsed_s = (run.ended_at - run.started_at).total_seconds()
    phase_s = _seconds_in(_INDEX_PHASES, run.lanes[0].spans)
    on_indexes = [span for lane in run.lanes for span in lane.spans if span.index_oid]
    if not (total_s := sum(span.seconds for span in on_indexes)):
        return None
    awake_s: dict[int | None, float] = defaultdict(float)
    for span in on_indexes:
        awake_s[span.index_oid] += max(span.seconds - (span.delay_ms or 0) / 1000, 0)
    asleep_share = min(sum(span.delay_ms or 0 for span in on_indexes) / 1000 / total_s, 1.0)
    floors: dict[Literal["cost_limit", "heap", "largest_index", "workers"], float] = {
        "cost_limit": asleep_share * phase_s,
        "largest_index": max(awake_s.values()),
        "workers": sum(awake_s.values()) / (workers + 1),
    }
    bound_by = max(floors, key=lambda name: floors[name])
    rest_s = max(elapsed_s - phase_s - _heap_saving_s(run, heap_workers), 0)
    least_s = min(floors[bound_by], phase_s)
    throttled = asleep_share > 0.5
    return Gain(
        run_id=run.id,
        ended_at=run.ended_at,
        workers_launched=run.record.workers_launched or 0,
        workers=workers,
        asleep_share=asleep_share,
        at_most=max(elapsed_s / (rest_s + least_s), 1.0),
        bound_by="cost_limit" if throttled else "heap" if rest_s > least_s else bound_by,
    )
