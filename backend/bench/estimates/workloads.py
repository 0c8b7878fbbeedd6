"""Runs a group's vacuums on a real server, and returns their traces."""

import contextlib
import itertools
import math
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import psycopg
from pydantic import TypeAdapter

from bench.console import console, until
from bench.estimates.cases import Case, Vacuum
from bench.estimates.recorder import recording
from bench.estimates.scores import EstimatedRun
from bench.estimates.traces import Trace
from pgvac.demo.cluster import Cluster
from pgvac.demo.setup import SERVER_SETTINGS
from pgvac.domain import statements
from pgvac.domain.jobs.options import session_settings
from pgvac.domain.runs.estimate.accuracy import MIN_SCORED_S
from pgvac.domain.runs.estimate.forecast import Estimate
from pgvac.domain.vacuum_options import VacuumOptions

_SETTINGS = {
    "autovacuum_naptime": "1s",
    # A throttled ANALYZE would hold back the xmin horizon, and renew the statistics that a case wants stale.
    "autovacuum_analyze_threshold": 2_000_000_000,
    "max_wal_size": "30GB",
    "wal_level": "minimal",
    "max_wal_senders": 0,
}
# A table rests this long before a checkpoint, since the server gives that one's time only to the second.
_REST_S = 3.0
_WRITE_PERIOD_S = 0.1
_NEIGHBOUR_PERIOD_S = 5.0
_ESTIMATES = TypeAdapter(list[Estimate])


class _Work(NamedTuple):
    """What a vacuum did in a rehearsal."""

    cost_units: int
    dead_pages: int


def pgvector_settings(prefix: Path) -> dict[str, str]:
    """Lets any build of PostgreSQL 18 load the pgvector that is installed under that prefix."""
    return {"extension_control_path": f"$system:{prefix}/share", "dynamic_library_path": f"$libdir:{prefix}/lib"}


def _sql(cluster: Cluster, *script: str) -> str:
    """Returns the server's messages. Counters are flushed after each statement, as time would do between them."""
    messages: list[str] = []
    with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
        conn.add_notice_handler(lambda notice: messages.append(notice.message_primary or ""))
        for statement in script:
            conn.execute(statement.encode())
            conn.execute("SELECT pg_stat_force_next_flush()")
    return "\n".join(messages)


def _load(cluster: Cluster, case: Case) -> None:
    _sql(cluster, "DROP TABLE IF EXISTS t", "SET maintenance_work_mem = '1GB'", *case.load)


def _rehearse(cluster: Cluster, case: Case) -> list[_Work]:
    """Runs the case without a delay. Its cost depends too much on the cache to choose a delay in any other way."""
    _load(cluster, case)
    works = []
    for vacuum in case.vacuums:
        output = _sql(cluster, *vacuum.churn, "VACUUM (VERBOSE, PARALLEL 0, PROCESS_TOAST false) t")
        [(hits, reads, dirtied)] = re.findall(r"(\d+) hits, (\d+) reads, (\d+) dirtied", output)
        dead_pages = re.findall(r"(\d+) pages from table", output) or [0]
        works.append(_Work(int(hits) + 2 * int(reads) + 20 * int(dirtied), int(dead_pages[0])))
    return works


def _options(vacuum: Vacuum, work: _Work, patched: bool) -> VacuumOptions:
    delay_ms, limit = 0.0, 200
    if vacuum.throttled_s:
        overlap = 1 if vacuum.started_by == "autovacuum" else 1 + vacuum.workers / 4
        ms_per_unit = 1000 * vacuum.throttled_s * overlap / (work.cost_units * vacuum.passes**0.3)
        limit = max(round(4 / ms_per_unit), 10)
        delay_ms = min(round(ms_per_unit * limit, 1), 100)
    # With less, a stock server's dead-row memory is full while nearly empty, and every few pages take a pass.
    min_kb = 64 if patched else 1100 if vacuum.workers else 200
    memory_kb = max(math.ceil(work.dead_pages * (11 if patched else 40) / 1024 / vacuum.passes), min_kb)
    return VacuumOptions(
        parallel=vacuum.workers,
        parallel_heap=patched and vacuum.workers > 0,
        cost_delay_ms=delay_ms,
        cost_limit=limit,
        maintenance_work_mem_kb=memory_kb if vacuum.passes > 1 else 262_144,
    )


@contextlib.contextmanager
def _repeating(cluster: Cluster, script: Sequence[str], period_s: float) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
            while script and not stopped.wait(period_s):
                for statement in script:
                    conn.execute(statement.encode())

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stopped.set()
            repeating.result()


def _autovacuum(cluster: Cluster, options: VacuumOptions, patched: bool) -> None:
    settings = {
        "autovacuum_work_mem": options.maintenance_work_mem_kb,
        "autovacuum_vacuum_cost_delay": options.cost_delay_ms,
        "autovacuum_vacuum_cost_limit": options.cost_limit,
    } | ({"autovacuum_max_parallel_workers": options.parallel, "pgvac.parallel_heap": 1} if patched else {})
    _sql(
        cluster, *(f"ALTER SYSTEM SET {name} = {value}" for name, value in settings.items()), "SELECT pg_reload_conf()"
    )
    with psycopg.connect(cluster.dsn(), autocommit=True) as conn:

        def count() -> Any:
            return conn.execute("SELECT pg_stat_get_autovacuum_count('t'::regclass)").fetchone()

        before = count()
        conn.execute("ALTER TABLE t SET (autovacuum_enabled = true, autovacuum_vacuum_scale_factor = 0)")
        until(lambda: count() != before, pause_s=0.1)
        conn.execute("ALTER TABLE t SET (autovacuum_enabled = false)")


def _record_vacuum(cluster: Cluster, case: Case, vacuum: Vacuum, options: VacuumOptions, patched: bool) -> list[Trace]:
    time.sleep(_REST_S if "CHECKPOINT" in vacuum.churn else 0)
    _sql(cluster, *vacuum.churn)
    neighbour = ["UPDATE neighbour SET n = n + 1"] if case.crowded else []
    with (
        recording(cluster) as recorded,
        _repeating(cluster, case.writes, _WRITE_PERIOD_S),
        _repeating(cluster, neighbour, _NEIGHBOUR_PERIOD_S),
    ):
        if vacuum.started_by == "autovacuum":
            _autovacuum(cluster, options, patched)
        else:
            command = statements.vacuum(replace(options, process_toast=False, skip_database_stats=True), "t")
            _sql(cluster, *statements.set_session(session_settings(options)), command)
    job = options if vacuum.started_by == "job" else None
    return [replace(trace, job=job) for trace in recorded if trace.table.name == "t"][:1]


def record_cases(bindir: Path, patched: bool, cases: Sequence[Case], pgvector: Path | None) -> list[Trace]:
    recorded: list[Trace] = []
    with contextlib.closing(Cluster(bindir)) as cluster:
        cluster.create(_SETTINGS | (pgvector_settings(pgvector) if pgvector else {}))
        cluster.start()
        for case in cases:
            _sql(cluster, "ALTER SYSTEM RESET ALL", f"ALTER SYSTEM SET shared_buffers = '{case.shared_buffers}'")
            cluster.stop()
            cluster.start()
            if case.crowded:
                _sql(cluster, "CREATE TABLE neighbour WITH (fillfactor = 10) AS SELECT generate_series(1, 3000) AS n")
            throttled = any(vacuum.throttled_s for vacuum in case.vacuums)
            works = _rehearse(cluster, case) if throttled else itertools.repeat(_Work(0, 300_000))
            _load(cluster, case)
            for vacuum, work in zip(case.vacuums, works, strict=False):
                options = _options(vacuum, work, patched)
                name = f"{case.name}-{case.shared_buffers}-{vacuum.started_by}-{vacuum.workers}w"
                recorded += (replace(t, name=name) for t in _record_vacuum(cluster, case, vacuum, options, patched))
    return recorded


def _served(client: httpx2.Client) -> Iterator[EstimatedRun]:
    def get(path: str, **params: float) -> Any:
        return client.get(path, params=params).raise_for_status().json()

    [server] = get("/servers")["items"]
    runs = f"/servers/{server['id']}/runs"
    for run in get(runs, limit=1000, min_seconds=MIN_SCORED_S)["items"]:
        yield EstimatedRun(_ESTIMATES.validate_python(get(f"{runs}/{run['id']}/analysis")["estimates"]), run["seconds"])


def record_demo(bindir: Path, seconds: float) -> tuple[list[Trace], list[EstimatedRun]]:
    """Runs `pgvac demo` itself. Also returns the estimates that its own console showed."""
    with contextlib.closing(Cluster(bindir)) as cluster:
        cluster.create(SERVER_SETTINGS | {"fsync": "off"})
        cluster.start()
        with console("--postgres", cluster.dsn(), command="demo") as (_, client), recording(cluster) as recorded:
            # The console answers once the demo's tables are loaded.
            client.get("/servers").raise_for_status()
            time.sleep(seconds)
            served = list(_served(client))
    return recorded, served
