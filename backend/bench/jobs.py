"""Measures how long pgvac takes to plan a window, and to analyze a database of many tables in stages.

The stored runs are copies of a real vacuum's log entry, imported under the names of the window's tables.
"""

import argparse
import contextlib
import statistics
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import psycopg

from bench.console import all_swept, console, until
from bench.measures import say, timed
from pgvac.demo.cluster import Cluster

SETTINGS = {"fsync": "off", "autovacuum": "off", "log_timezone": "UTC"}
WINDOW = {"name": "w", "cron": "0 3 * * *", "minutes": 600, "choose": "dead_rows"}
MAX_PLANNING_S = 1.0
_REPEATS = 5


def create_partitions(conn: psycopg.Connection, parent: str, count: int) -> None:
    conn.execute(f"CREATE TABLE {parent} (n int, body text) PARTITION BY LIST (n)".encode())
    for n in range(count):
        conn.execute(f"CREATE TABLE part_{parent}_{n} PARTITION OF {parent} FOR VALUES IN ({n})".encode())
        conn.execute(f"INSERT INTO part_{parent}_{n} SELECT {n} FROM generate_series(1, 60)".encode())
        conn.execute(f"DELETE FROM part_{parent}_{n}".encode())


def log_of_vacuums(conn: psycopg.Connection, table_count: int, run_count: int) -> bytes:
    messages: list[str] = []
    conn.add_notice_handler(lambda notice: messages.append(notice.message_primary or ""))
    conn.execute("CREATE TABLE model (n int)")
    conn.execute("VACUUM VERBOSE model")
    summary = messages[-1].rstrip().replace("\n", "\n\t")
    began = datetime.now(UTC) - timedelta(minutes=run_count)
    return "".join(
        f"{began + timedelta(minutes=n):%F %T}.500 UTC [1] INFO:  "
        f"{summary.replace('model', f'part_few_{n % table_count}')}\n"
        for n in range(run_count)
    ).encode()


def planning_seconds(api: httpx2.Client, base: str, parent: str, table_count: int) -> float:
    def preview() -> None:
        plan = api.post(f"{base}/windows/preview", json=WINDOW | {"selection": {"pattern": parent}}).json()
        assert plan["chosen_count"] == table_count, plan

    return statistics.median(timed(preview) for _ in range(_REPEATS))


def analyze_in_stages(api: httpx2.Client, base: str, cluster: Cluster, table_count: int) -> None:
    with psycopg.connect(cluster.dsn("restored"), autocommit=True) as conn:
        for n in range(table_count):
            conn.execute(f"CREATE TABLE t{n} AS SELECT n, n::text AS body FROM generate_series(1, 100) n".encode())
    request = {"kind": "analyze_in_stages", "database": "restored"}
    preview_s = timed(lambda: api.post(f"{base}/jobs/preview", json=request).raise_for_status())
    path = f"/jobs/{api.post(f'{base}/jobs', json=request).json()['id']}"
    job_s = timed(lambda: until(lambda: api.get(path).json()["ended_at"], timeout_s=3600, pause_s=1))
    job = api.get(path).json()
    assert (job["state"], job["effect"]["tables_analyzed"] >= table_count) == ("succeeded", True), job
    say(f"ANALYZE in stages, {table_count:,} tables", f"preview {preview_s:.1f} s, job {job_s:.0f} s")
    vacuumdb_s = timed(lambda: cluster.run("vacuumdb", "--analyze-in-stages", "--dbname", cluster.dsn("restored")))
    say("vacuumdb --analyze-in-stages", f"{vacuumdb_s:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--runs", type=int, default=40_000)
    parser.add_argument("--partitions", type=int, default=5000)
    parser.add_argument("--analyzed-tables", type=int, default=50_000)
    args = parser.parse_args()
    with contextlib.closing(Cluster(args.stock)) as cluster:
        cluster.create(SETTINGS)
        cluster.start()
        with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
            conn.execute("CREATE DATABASE restored")
            create_partitions(conn, "few", args.tables)
            create_partitions(conn, "many", args.partitions)
            log = log_of_vacuums(conn, args.tables, args.runs)
        with console(cluster.dsn(), "--allow-actions") as (_, api):
            base = f"/servers/{api.get('/servers').json()['items'][0]['id']}"
            until(lambda: all_swept(api.get(base).json()), pause_s=0.2)
            api.post(f"{base}/logs", content=log).raise_for_status()
            assert api.get(f"{base}/runs", params={"limit": 1}).json()["total"] >= args.runs
            few_s = planning_seconds(api, base, "few", args.tables)
            say(f"window, {args.tables:,} tables, {args.runs:,} runs", f"planned in {few_s:.2f} s")
            many_s = planning_seconds(api, base, "many", args.partitions)
            say(f"window, {args.partitions:,} partitions", f"planned in {many_s:.2f} s")
            analyze_in_stages(api, base, cluster, args.analyzed_tables)
    if few_s > MAX_PLANNING_S:
        sys.exit(f"Planning the first window took over {MAX_PLANNING_S:g} s.")


if __name__ == "__main__":
    main()
