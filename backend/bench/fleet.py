"""Many servers, many databases, and the takeover from a console that dies."""

import argparse
import contextlib
import os
import signal
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx2
import psycopg
from cryptography.fernet import Fernet
from psycopg.conninfo import make_conninfo

from bench import many_tables
from bench.console import all_swept, console, until
from bench.measures import cpu_seconds, memory_mb, say
from pgvac.demo.cluster import Cluster


def _age_s(at: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()


def _servers(api: httpx2.Client) -> list[dict[str, Any]]:
    servers: list[dict[str, Any]] = api.get("/servers").json()["items"]
    return servers


def _register(api: httpx2.Client, cluster: Cluster, times: int) -> None:
    """Uses another role each time, since pgvac refuses to add the same connection twice."""
    with psycopg.connect(cluster.dsn(), autocommit=True) as admin:
        for number in range(times):
            role = f"watcher{number}"
            admin.execute(f"DROP ROLE IF EXISTS {role}".encode())
            admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'watcher' IN ROLE watcher".encode())
            dsn = make_conninfo(many_tables.watcher_dsn(cluster), user=role)
            api.post("/servers", json={"dsn": dsn}).raise_for_status()


@contextlib.contextmanager
def _frozen(cluster: Cluster) -> Iterator[None]:
    """Stops every process of the server. The kernel still accepts connections to it."""
    postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    pids = [postmaster]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == postmaster:
                pids.append(int(stat.parent.name))
                os.kill(pids[-1], signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def many_servers(clusters: list[Cluster], seconds: int) -> None:
    print(
        f"{len(clusters) * 10} servers: {len(clusters)} clusters of 100 tables, each registered ten times", flush=True
    )
    with console() as (pid, api):
        began = time.monotonic()
        for cluster in clusters:
            _register(api, cluster, 10)
        until(lambda: all(s["findings"] and all_swept(s) for s in _servers(api)), timeout_s=150, pause_s=1)
        say("all read and diagnosed after", f"{time.monotonic() - began:.0f} s")
        for hung in (None, clusters[0]):
            with _frozen(hung) if hung else contextlib.nullcontext():
                began, used_s, stale, status_age_s, sweep_age_s = time.monotonic(), cpu_seconds(pid), set(), 0.0, 0.0
                while time.monotonic() - began < seconds:
                    others = [s for s in _servers(api) if not (hung and s["address"].endswith(f":{hung.port}"))]
                    stale |= {s["id"] for s in others if s["state"] != "up"}
                    status_age_s = max(status_age_s, *(_age_s(s["checked_at"]) for s in others))
                    sweep_age_s = max(sweep_age_s, *(_age_s(d["swept_at"]) for s in others for d in s["databases"]))
                    time.sleep(1)
                used = (
                    f"{(cpu_seconds(pid) - used_s) / (time.monotonic() - began):.0%} of a core, {memory_mb(pid):.0f} MB"
                )
                ages = f"oldest status {status_age_s:.1f} s, oldest sweep {sweep_age_s:.0f} s"
                say("with ten hung" if hung else "all well", f"{len(stale)} ever stale, {ages}; console {used}")


def many_databases(cluster: Cluster, count: int) -> None:
    print(f"{count} databases of 100 tables on one server, and the first of them locked", flush=True)
    with psycopg.connect(cluster.dsn(), autocommit=True) as admin:
        for n in range(count - 2):
            admin.execute(f"CREATE DATABASE d{n} TEMPLATE app STRATEGY file_copy".encode())
    for locked in (False, True):
        with psycopg.connect(cluster.dsn("app")) as holder, console() as (pid, api):
            if locked:
                holder.execute("LOCK pg_class")
            api.get("/servers")
            began = time.monotonic()
            _register(api, cluster, 1)
            wanted = count - locked
            while sum(bool(d["swept_at"]) for d in _servers(api)[0]["databases"]) < wanted:
                time.sleep(0.5)
            figures = f"{wanted} read after {time.monotonic() - began:.1f} s, {memory_mb(pid):.0f} MB"
            say("one locked" if locked else "all well", f"{figures}, the server is {_servers(api)[0]['state']}")


def takeover(store: Cluster, cluster: Cluster, rounds: int) -> None:
    print("3 consoles with a PostgreSQL store and 9 servers", flush=True)
    os.environ["PGVAC_SECRET_KEY"] = Fernet.generate_key().decode()
    url = f"postgresql://postgres@/postgres?host={store.folder}&port={store.port}"
    servers_per_console = b"SELECT count(*) FROM servers WHERE lease_owner IS NOT NULL GROUP BY lease_owner"
    times = []
    with (
        console("--store", url) as (_, api),
        console("--store", url),
        psycopg.connect(store.dsn(), autocommit=True) as conn,
    ):
        _register(api, cluster, 9)
        for number in range(rounds):
            with console("--store", url) as (pid, _):
                until(lambda: conn.execute(servers_per_console).fetchall() == [(3,)] * 3)
                time.sleep(2 + 2 * number / rounds)  # Each kill falls elsewhere between two renewals.
                os.kill(pid, signal.SIGKILL)
                killed_at = datetime.now(UTC)
                while any(datetime.fromisoformat(s["checked_at"]) < killed_at for s in _servers(api)):
                    time.sleep(0.05)
                times.append(_age_s(killed_at.isoformat()))
    say("all monitored again after a kill", f"{min(times):.1f} to {max(times):.1f} s, of {rounds}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        clusters = [
            stack.enter_context(many_tables.server(arguments.stock, 100, shared_buffers="32MB")) for _ in range(10)
        ]
        many_servers(clusters, arguments.seconds)
        many_databases(clusters[1], 200)
        takeover(clusters[2], clusters[3], 5)


if __name__ == "__main__":
    main()
