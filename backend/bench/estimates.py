"""Measures how accurate the estimates of a vacuum's end are.

It runs real vacuums on stock and patched binaries, samples them as the console does, and scores the estimator on those
traces with no earlier runs. Without --stock and --patched, it scores the traces in --traces.
"""

import argparse
import asyncio
import contextlib
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import psycopg

from bench import traces
from bench.traces import Trace
from bench.vacuum_cases import Case, cases
from pgvac.demo.cluster import Cluster
from pgvac.domain import statements
from pgvac.domain.jobs.options import session_settings
from pgvac.domain.runs.estimate.accuracy import MIN_SCORED_S, accuracy_of, error_at, score_of
from pgvac.domain.runs.estimate.forecast import Estimate, predict
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.progress import ProgressSample
from pgvac.domain.tables.sweep import tables_of
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.loops.runs.collector import BUSY_PERIOD_S
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.runs.progress import read_progress
from pgvac.monitored.probes.servers.capabilities import read_capabilities
from pgvac.monitored.probes.tables.tables import begin_sweep, read_rows

SETTINGS = {"max_wal_size": "30GB", "autovacuum_naptime": "1s", "wal_level": "minimal", "max_wal_senders": 0}
# These are the highest median errors allowed at a quarter and at half of a run.
TARGETS = {"patched": (0.2, 0.1), "stock": (0.3, 0.2)}


def sql(cluster: Cluster, database: str, *script: str) -> tuple[int, ...]:
    with psycopg.connect(cluster.dsn(database), autocommit=True) as conn:
        for statement in script:
            cursor = conn.execute(statement.encode())
        return (cursor.description and cursor.fetchone()) or ()


def prepare(cluster: Cluster, case: Case, patched: bool) -> VacuumOptions:
    sql(cluster, "postgres", "DROP DATABASE IF EXISTS copy", "CREATE DATABASE copy TEMPLATE source STRATEGY file_copy")
    sizes = "SELECT pg_relation_size('t') / 8192, pg_indexes_size('t') / 8192, relpages - relallvisible FROM pg_class"
    # A copy has no counters. ANALYZE estimates the dead rows, as it does on a live table.
    pages, index_pages, dead_pages = sql(cluster, "copy", "ANALYZE t", f"{sizes} WHERE oid = 't'::regclass")
    options = case.options(pages, index_pages, dead_pages, patched)
    if case.started_by == "autovacuum":
        settings = {"autovacuum_work_mem": options.maintenance_work_mem_kb}
        if patched:
            settings |= {"autovacuum_max_parallel_workers": case.workers, "pgvac.parallel_heap": 1}
        cost = f"autovacuum_vacuum_cost_delay = {options.cost_delay_ms}"
        cost += f", autovacuum_vacuum_cost_limit = {options.cost_limit}"
        sql(
            cluster,
            "copy",
            *(f"ALTER SYSTEM SET {name} = {value}" for name, value in settings.items()),
            "SELECT pg_reload_conf()",
            f"ALTER TABLE t SET ({cost}, autovacuum_vacuum_scale_factor = 0)",
        )
    return options


async def record(cluster: Cluster, name: str, case: Case, options: VacuumOptions) -> Trace:
    automatic = case.started_by == "autovacuum"
    script = statements.set_session(session_settings(options))
    script.append(statements.vacuum(replace(options, process_toast=False, skip_database_stats=True), "t"))
    async with connect(cluster.dsn("copy")) as session:
        capabilities = await read_capabilities(session)
        [database] = await session.fetch("SELECT oid FROM pg_database WHERE datname = 'copy'")
        sweep = await begin_sweep(session, database["oid"], capabilities.started_at)
        [relation] = await session.fetch("SELECT 'public.t'::regclass::oid AS oid")
        [(table, _)] = tables_of(sweep, await read_rows(session, sweep, [relation["oid"]]))
        start = ["ALTER TABLE t RESET (autovacuum_enabled)"] if automatic else script
        running = asyncio.create_task(asyncio.to_thread(sql, cluster, "copy", *start))
        samples: list[ProgressSample] = []
        while True:
            began = time.monotonic()
            sample = await read_progress(session, capabilities)
            if of_table := tuple(p for p in sample.running if p.table == table.key and p.kind == "vacuum"):
                samples.append(replace(sample, running=of_table))
            elif samples or (running.done() and not automatic):
                break
            await asyncio.sleep(began + BUSY_PERIOD_S - time.monotonic())
        await running
        last = f"pg_stat_get_last_{'auto' if automatic else ''}vacuum_time({table.key.oid})"
        [end] = await session.fetch(f"SELECT {last} AS at")
    first = samples[0].running[0] if samples else None
    started_at: datetime = (first.started_at or first.statement_started_at) if first else datetime.now(UTC)
    job = options if case.started_by == "job" else None
    return Trace(
        name, table, sweep.reading, capabilities, automatic, job, samples, (end["at"] - started_at).total_seconds()
    )


def record_all(bindirs: dict[str, Path], seed: int, each: int, folder: Path) -> None:
    with contextlib.closing(Cluster(bindirs["stock"])) as cluster:
        cluster.create(SETTINGS)
        for workload, workload_cases in cases(seed, each):
            for flavour, bindir in bindirs.items():
                cluster.bindir = bindir
                cluster.start()
                if flavour == "stock":
                    sql(cluster, "postgres", "DROP DATABASE IF EXISTS source", "CREATE DATABASE source")
                    sql(cluster, "source", "SET maintenance_work_mem = '1GB'", *workload.statements)
                for number, case in enumerate(workload_cases):
                    options = prepare(cluster, case, flavour == "patched")
                    trace = asyncio.run(record(cluster, f"{flavour}-{seed}-{number}-{case.name}", case, options))
                    print(f"{trace.name}: {trace.seconds:.1f} s", file=sys.stderr)
                    traces.save(trace, folder)
                sql(cluster, "postgres", "DROP DATABASE copy WITH (FORCE)", "ALTER SYSTEM RESET ALL")
                cluster.stop()


def estimates_of(trace: Trace) -> list[Estimate]:
    forecasts = ((run.seconds, run.forecast) for run in trace.replay())
    return [Estimate(seconds, f.outlook.remaining, f.share) for seconds, f in forecasts if f and f.outlook]


def naive_error(trace: Trace, fraction: float) -> float:
    """The naive estimate divides the elapsed time by the fraction of the heap that has been scanned."""
    *_, run = (run for run in trace.replay() if run.seconds <= trace.seconds * fraction)
    counters = run.progress.counters
    return run.seconds * (counters.heap_blocks_total or 1) / (counters.heap_blocks_scanned or 1) / trace.seconds - 1


def report(flavour: str, all_traces: list[Trace]) -> bool:
    long = [trace for trace in all_traces if trace.seconds >= MIN_SCORED_S]
    runs = [(estimates_of(trace), trace.seconds) for trace in long]
    for trace, run in zip(long, runs, strict=True):
        errors = " ".join(f"{error_at(*run, fraction) or 0:+5.0%}" for fraction in (0.25, 0.5, 0.75))
        inside = accuracy_of([score_of(*run)]).inside_share
        print(f"  {trace.name:52} {trace.seconds:5.1f} s  {errors}  inside {inside:4.0%}")
    accuracy = accuracy_of(score_of(*run) for run in runs)
    print(f"{flavour}: {len(long)} runs; {len(all_traces) - len(long)} more took under {MIN_SCORED_S:.0f} s")
    passes = [trace.samples[-1].running[0].counters.index_passes or 0 for trace in long]
    parallel = sum(any(sample.running[0].workers for sample in trace.samples) for trace in long)
    throttled = sum(trace.name.endswith("throttled") for trace in long)
    print(
        f"  {throttled} throttled, {parallel} with workers, {sum(n > 1 for n in passes)} with 2 to {max(passes)} passes"
    )
    for error in accuracy.errors:
        naive = median(naive_error(trace, error.share) for trace in long)
        print(f"  median error at {error.share:.0%} of the run: {error.median_error:.1%}; naive: {naive:+.0%}")
    print(f"  inside the range: {accuracy.inside_share:.1%}; its median width: {accuracy.median_width:.1%}")
    known = [trace for trace in long if trace.job or trace.automatic]
    error_before_start = median(
        abs(predict(trace.inputs(), Precedent()).remaining.likely / trace.seconds - 1) for trace in known
    )
    print(f"  median error before the start, over {len(known)} jobs and autovacuums: {error_before_start:.1%}")
    on_target = all((e.median_error or 0) <= limit for e, limit in zip(accuracy.errors, TARGETS[flavour], strict=False))
    return on_target and (accuracy.inside_share or 0) >= 0.8 and (accuracy.median_width or 1) < 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path)
    parser.add_argument("--patched", type=Path)
    parser.add_argument("--seed", type=int, default=2, help="the estimator was tuned on seed 1")
    parser.add_argument("--each", type=int, default=4, help="runs of each of eight tables, on each server")
    parser.add_argument("--traces", type=Path, help="the folder in which the traces are kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.traces or Path(scratch)
        folder.mkdir(exist_ok=True)
        if arguments.stock and arguments.patched:
            record_all({"stock": arguments.stock, "patched": arguments.patched}, arguments.seed, arguments.each, folder)
        all_traces = traces.load(folder)
    met = [report(flavour, [trace for trace in all_traces if trace.name.startswith(flavour)]) for flavour in TARGETS]
    sys.exit(None if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
