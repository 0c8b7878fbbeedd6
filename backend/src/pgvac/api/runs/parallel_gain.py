"""Predicts what parallel autovacuum would do for a table."""

from dataclasses import dataclass

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.domain.problems import Reason
from pgvac.domain.runs.parallel_gain import ParallelGain, parallel_gain
from pgvac.domain.runs.worker_plan import MAX_WORKERS_SETTING, WorkerPlan, plan_workers
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.store.runs import runs
from pgvac.store.tables import tables

router = APIRouter(tags=["tables"])
_RUNS_TO_LOOK_THROUGH = 20


@dataclass(frozen=True)
class Parallelism:
    plan: WorkerPlan | None
    why_no_plan: Reason | None
    gain: ParallelGain | None
    """The gain with as many workers as the indexes could use. It is null until an index pass has been recorded."""


def _why_no_plan(table: Table, reading: DatabaseReading) -> Reason:
    if MAX_WORKERS_SETTING not in reading.settings:
        return Reason(
            "Autovacuum cannot use parallel workers on this server.",
            "That needs a patched server or PostgreSQL 19. A vacuum job can use them.",
        )
    if table.autovacuum_off and (table.kind == "partitioned" or table.persistence == "temporary"):
        return table.autovacuum_off
    return Reason(
        "The number of parallel workers cannot be predicted.",
        "The monitoring role has its own min_parallel_index_scan_size or max_parallel_workers,"
        " which hides the server's value.",
    )


@router.get("/servers/{server_id}/tables/{table_id}/parallelism")
async def read_parallelism(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> Parallelism:
    table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    if (plan := plan_workers(table, table.reloptions, database.reading)) is None:
        return Parallelism(None, _why_no_plan(table, database.reading), None)
    succeeded = runs.RunCriteria(["vacuum"], table_id, outcome="succeeded")
    latest, _total = await console.store.read(runs.list_ended, server.id, succeeded, _RUNS_TO_LOOK_THROUGH, 0)
    workers = plan.large_indexes - 1
    heap_workers = workers if plan.heap and plan.heap.enabled else 0
    return Parallelism(plan, None, parallel_gain(latest, workers, heap_workers) if workers > 0 else None)
