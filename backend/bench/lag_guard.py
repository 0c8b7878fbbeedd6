"""Measures whether a job with a lag limit keeps a real standby under that limit.

The standby gets a tenth of the CPU time, as a standby on weaker hardware would. The lag is sampled here, apart from the
console's own readings. Each job freezes an equal table, just after a checkpoint.
"""

import argparse
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2
import psycopg

from bench.console import all_swept, console, until
from pgvac.demo.cluster import Cluster

LAG = "SELECT coalesce(max(pg_current_wal_insert_lsn() - replay_lsn), -1)::int8 FROM pg_stat_replication"
SETTINGS = {"fsync": "off", "autovacuum": "off", "max_wal_size": "10GB", "wal_keep_size": "4GB"}
RUN_S, PAUSE_S, SAMPLE_S = 0.01, 0.09, 0.02
MB = 1 << 20


def fetch_int(conn: psycopg.Connection, query: str) -> int:
    [(number,)] = conn.execute(query.encode()).fetchall()
    return int(number)


@contextlib.contextmanager
def starved(pid: int) -> Iterator[None]:
    done = threading.Event()

    def starve() -> None:
        while not done.wait(RUN_S):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(PAUSE_S)
            os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=starve)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def run_job(
    conn: psycopg.Connection, client: httpx2.Client, startup_pid: int, rows: int, limit: int | None
) -> tuple[int, float]:
    """Returns the highest lag in bytes, and the job's duration in seconds."""
    conn.execute("DROP TABLE IF EXISTS t")
    conn.execute(f"CREATE TABLE t AS SELECT n, repeat('x', 100) AS filler FROM generate_series(1, {rows}) n".encode())
    conn.execute("CREATE INDEX ON t (n); DELETE FROM t WHERE n % 10 = 0; ANALYZE t")
    conn.execute("CHECKPOINT")
    while not 0 <= fetch_int(conn, LAG) < MB / 10:
        time.sleep(0.1)
    base = f"/servers/{client.get('/servers').json()['items'][0]['id']}"
    until(lambda: all_swept(client.get(base).json()))
    client.post(f"{base}/refresh").raise_for_status()
    [table] = client.get(f"{base}/tables", params={"search": "public.t"}).json()["items"]
    body = {
        "kind": "vacuum",
        "tables": [table["id"]],
        "options": {"freeze": True},
        "lag_limit": limit and {"max_bytes": limit},
    }
    max_lag, began = 0, time.monotonic()
    with starved(startup_pid):
        job = client.post(f"{base}/jobs", json=body).raise_for_status().json()
        while not job["ended_at"]:
            for _ in range(10):
                max_lag = max(max_lag, fetch_int(conn, LAG))
                time.sleep(SAMPLE_S)
            job = client.get(f"/jobs/{job['id']}").json()
    if job["state"] != "succeeded":
        sys.exit(f"The job ended {job['state']}: {job['reason']}")
    return max_lag, time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patched", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--limit-mb", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    limit, passed = args.limit_mb * MB, True
    with contextlib.closing(Cluster(args.patched)) as primary, contextlib.closing(Cluster(args.patched)) as standby:
        primary.create(SETTINGS)
        primary.start()
        with psycopg.connect(primary.dsn(), autocommit=True) as conn:
            conn.execute("CREATE EXTENSION pgvac")
            standby.run("pg_basebackup", "-d", primary.dsn(), "-D", str(standby.data), "-R", "-N", "-c", "fast")
            standby.start()
            with psycopg.connect(standby.dsn(), autocommit=True) as standby_conn:
                startup_pid = fetch_int(standby_conn, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'startup'")
            with console(primary.dsn(), "--allow-actions") as (_, client):
                for _ in range(args.rounds):
                    for job_limit in (None, limit):
                        max_lag, seconds = run_job(conn, client, startup_pid, args.rows, job_limit)
                        label = "guarded" if job_limit else "unguarded"
                        print(f"{label:10} max lag {max_lag / MB:6.1f} MB in {seconds:5.1f} s")
                        passed &= (max_lag < limit) == bool(job_limit)
    sys.exit(0 if passed else f"The guarded job must stay under {args.limit_mb} MB, and the other exceed it.")


if __name__ == "__main__":
    main()
