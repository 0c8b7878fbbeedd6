"""How much of a core does a server spend on being monitored?

It adds up the CPU time of the postmaster, of the collector's permanent backend, and of the backends
that came and went. With autovacuum off and a vacuum that outlasts the window, those are all the console's.
"""

import argparse
import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg

from bench.console import console, until
from bench.measures import cpu_seconds
from pgvac.demo.cluster import Cluster


def wait_for(conn: psycopg.Connection, query: bytes) -> int:
    return int(until(lambda: conn.execute(query).fetchone(), timeout_s=60, pause_s=0.1)[0])


def load(cluster: Cluster, tables: int) -> None:
    with psycopg.connect(cluster.dsn(), autocommit=True) as admin:
        admin.execute("CREATE ROLE watcher LOGIN PASSWORD 'watcher' IN ROLE pg_monitor")
        admin.execute("CREATE DATABASE app")
        if admin.execute("SELECT FROM pg_available_extensions WHERE name = 'pgvac'").fetchall():
            admin.execute("CREATE EXTENSION pgvac")
    with psycopg.connect(cluster.dsn("app"), autocommit=True) as conn:
        for n in range(tables):
            conn.execute(f"CREATE TABLE t{n} (id int PRIMARY KEY); INSERT INTO t{n} VALUES (1)".encode())
        conn.execute("CREATE TABLE slow AS SELECT n AS a, n AS b, n AS c FROM generate_series(1, 2000000) n")
        for column in "abc":
            conn.execute(f"CREATE INDEX ON slow ({column})".encode())
        conn.execute("VACUUM ANALYZE")
        conn.execute("DELETE FROM slow WHERE a < 200")
        conn.execute("CHECKPOINT")


def measure(bindir: Path, tables: int, connections: int, seconds: int) -> Iterator[tuple[str, float, float]]:
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(contextlib.closing(Cluster(bindir)))
        settings = {"autovacuum": "off", "fsync": "off", "listen_addresses": "127.0.0.1"}
        cluster.create(settings | {"max_connections": connections + 20})
        cluster.start()
        load(cluster, tables)
        postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
        admin, vacuum, *_idle = (
            stack.enter_context(contextlib.closing(psycopg.connect(cluster.dsn("app"), autocommit=True)))
            for _ in range(connections + 2)
        )
        stack.enter_context(
            console(f"host=127.0.0.1 port={cluster.port} user=watcher password=watcher dbname=postgres")
        )
        collector_pid = wait_for(
            admin,
            b"SELECT pid FROM pg_stat_activity WHERE usename = 'watcher' AND backend_start < now() - interval '5s'",
        )

        def window(label: str) -> tuple[str, float, float]:
            sampling, sweeping = cpu_seconds(collector_pid), cpu_seconds(postmaster)
            time.sleep(seconds)
            return (
                label,
                (cpu_seconds(collector_pid) - sampling) / seconds,
                (cpu_seconds(postmaster) - sweeping) / seconds,
            )

        yield window("idle")
        vacuum.execute("SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1")
        vacuum.pgconn.send_query(b"VACUUM (PARALLEL 2, INDEX_CLEANUP ON) slow")
        has_workers = b"SELECT 1 FROM pg_stat_activity WHERE backend_type = 'parallel worker' HAVING count(*) = 2"
        wait_for(admin, has_workers)
        busy = window("parallel vacuum")
        wait_for(admin, has_workers)
        yield busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patched", type=Path, required=True)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--connections", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    print(f"{arguments.tables} tables, {arguments.connections} other connections, {arguments.seconds} s; % of one core")
    print(f"{'server':8} {'state':16} {'sampling':>9} {'sweeps':>9} {'total':>9}")
    for name in ("patched", "stock"):
        for state, sampling, sweeps in measure(
            getattr(arguments, name), arguments.tables, arguments.connections, arguments.seconds
        ):
            print(f"{name:8} {state:16} {sampling:9.2%} {sweeps:9.2%} {sampling + sweeps:9.2%}", flush=True)


if __name__ == "__main__":
    main()
