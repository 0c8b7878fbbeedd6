"""How many workers autovacuum would plan for a table, and how much time they could save it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain import reloptions
from pgvac.domain.progress import WAITING
from pgvac.domain.reloption_catalog import CATALOG
from pgvac.domain.reloptions import OWN_SOURCES, Settings
from pgvac.domain.runs import Run
from pgvac.domain.tables import Reading, Table

SETTING = "autovacuum_max_parallel_workers"
RELOPTION = "autovacuum_parallel_workers"
# BRIN has nothing to do in this phase. An extension's index type may or may not take a worker.
_PARALLEL_METHODS = ("btree", "hash", "gin", "gist", "spgist", "bloom")
_LEAST_MEMORY_KB = 1024
_INDEX_PHASES = ("vacuuming indexes", "cleaning up indexes", WAITING)


@dataclass(frozen=True)
class Cap:
    """One of the things that bound the number of workers."""

    name: str
    """`indexes`, or the name of a setting or reloption."""
    workers: int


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
    # The leader takes an index itself.
    planning = [Cap("indexes", max(sharing - 1, 0)), Cap(SETTING, int(settings[SETTING].text))]
    own = reloptions.parse(CATALOG[RELOPTION], options.get(RELOPTION, "-1"))
    if isinstance(own, int) and own >= 0:
        planning.append(Cap(RELOPTION, own))
    if reloptions.effective("vacuum_index_cleanup", options, settings).value == "off":
        planning.append(Cap("vacuum_index_cleanup", 0))
    memory = "maintenance_work_mem" if settings["autovacuum_work_mem"].text == "-1" else "autovacuum_work_mem"
    if (_server_value(settings, memory) or _LEAST_MEMORY_KB) < _LEAST_MEMORY_KB:
        planning.append(Cap(memory, 0))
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
    )


def _is_typical(run: Run) -> bool:
    record = run.record
    whole = bool(record and record.outcome == "succeeded" and record.index_passes and not record.cost_overridden)
    return whole and run.lanes_exact and run.progress.started_by != "manual"


def gain_of(newest_first: Sequence[Run], workers: int) -> Gain | None:
    """Workers share out the work on indexes. They cannot shorten the rest, split an index, or outrun the cost limit."""
    run = next(filter(_is_typical, newest_first), None)
    if run is None or run.record is None or run.ended_at is None:
        return None
    elapsed_s = (run.ended_at - run.started_at).total_seconds()
    phase_s = sum(span.seconds for span in run.lanes[0].spans if span.phase in _INDEX_PHASES)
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
    rest_s, least_s = max(elapsed_s - phase_s, 0), min(floors[bound_by], phase_s)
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
