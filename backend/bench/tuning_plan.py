"""Does the tuning plan halve the peak of dead rows, and do its figures come true?

A mixed estate falls behind on the default thresholds and a tight cost budget. The plan is then applied through the
API, and the same load goes on. The benchmark reads the peaks from the server itself, and not from pgvac.
"""

import argparse
import contextlib
import random
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import psycopg

from bench.console import all_swept, console, until
from bench.measures import p95, say
from pgvac.demo.cluster import Cluster

MAX_PEAK_FRACTION, MAX_ERROR_FACTOR = 0.5, 1.5
TICK_S, SAMPLE_S, SWEEP_S = 0.25, 0.25, 2
TENANTS, PARTITIONS, SMALL_TABLES = 6, 4, 2
SETTINGS = {"fsync": "off", "autovacuum_naptime": "2s", "shared_buffers": "512MB", "max_wal_size": "8GB"}
_COLUMNS = "(id int, indexed int, body text)"
_PEAKS = "SELECT schemaname || '.' || relname, n_dead_tup FROM pg_stat_user_tables"


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    rows_per_second: float
    insert_only: bool = False
    partition_of: str | None = None


def estate(size: float, seconds: float) -> list[Table]:
    """At the default scale factor, each table becomes due several times in a phase of that length."""

    def table(name: str, rows: int, vacuums: float, **kind: Any) -> Table:
        return Table(name, round(rows * size), rows * size * 0.2 * vacuums / seconds, **kind)

    return [
        table("public.orders", 1_000_000, 3),
        *(table(f"public.sessions_{n}", 20_000, 20) for n in range(SMALL_TABLES)),
        *(table(f"public.events_{n}", 200_000, 4 + n / 2, partition_of="public.events") for n in range(PARTITIONS)),
        *(table(f"tenant_{n}.accounts", 150_000, 4 + n / 3) for n in range(TENANTS)),
        table("public.clicks", 2_000_000, 1.5, insert_only=True),
    ]


def create(conn: psycopg.Connection, tables: list[Table]) -> None:
    conn.execute(f"CREATE TABLE events {_COLUMNS} PARTITION BY LIST (body)".encode())
    for table in tables:
        conn.execute(f"CREATE SCHEMA IF NOT EXISTS {table.name.partition('.')[0]}".encode())
        body = table.name.ljust(40, ".")
        shape = f"PARTITION OF {table.partition_of} FOR VALUES IN ('{body}')" if table.partition_of else _COLUMNS
        conn.execute(f"CREATE TABLE {table.name} {shape}".encode())
        # Updates scatter the rows. If they began in order, reads would get slower with or without the plan.
        rows = f"SELECT n, n, '{body}' FROM generate_series(1, {table.rows}) n ORDER BY hashint4(n)"
        conn.execute(f"INSERT INTO {table.name} {rows}".encode())
        for column in () if table.insert_only else ("id", "indexed"):
            conn.execute(f"CREATE INDEX ON {table.name} ({column})".encode())
    conn.execute("SELECT pg_stat_force_next_flush()")
    conn.execute("VACUUM ANALYZE")


@dataclass
class Phase:
    started_at: float = field(default_factory=time.monotonic)
    latencies_s: list[float] = field(default_factory=list)
    rows: int = 0
    reads: int = 0
    peaks: dict[str, int] = field(default_factory=dict)
    peak_at_once: int = 0
    seconds: float = 0


class Application:
    """Writes at a fixed rate. Unless it is paced, it also reads as fast as it can, which shows its throughput."""

    def __init__(self, dsn: str, tables: list[Table], seed: int, paced: bool) -> None:
        self.phase, self._dsn, self._tables, self._seed = Phase(), dsn, tables, seed
        self._stopped = threading.Event()
        work = [self._write, self._watch] if paced else [self._write, self._watch, self._read]
        self._threads = [threading.Thread(target=target) for target in work]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        for thread in self._threads:
            thread.start()
        try:
            yield
        finally:
            self._stopped.set()
            for thread in self._threads:
                thread.join()

    def _write(self) -> None:
        rng, owed = random.Random(self._seed), dict.fromkeys(self._tables, 0.0)
        with psycopg.connect(self._dsn, autocommit=True) as conn:
            conn.execute("SET enable_seqscan = off")
            next_tick = time.monotonic()
            while not self._stopped.wait(max((next_tick := next_tick + TICK_S) - time.monotonic(), 0)):
                for table in self._tables:
                    rows, owed[table] = divmod(owed[table] + table.rows_per_second * TICK_S, 1)
                    if table.insert_only:
                        statement = f"INSERT INTO {table.name} SELECT n, n, repeat('.', 40) FROM unnest(%s::int[]) n"
                    else:
                        statement = f"UPDATE {table.name} SET indexed = indexed + 1 WHERE id = ANY (%s::int[])"
                    began = time.monotonic()
                    conn.execute(statement.encode(), [rng.sample(range(1, table.rows + 1), int(rows))])
                    self.phase.latencies_s.append(time.monotonic() - began)
                    self.phase.rows += int(rows)

    def _read(self) -> None:
        rng, indexed = random.Random(self._seed), [table for table in self._tables if not table.insert_only]
        with psycopg.connect(self._dsn, autocommit=True) as conn:
            while not self._stopped.is_set():
                table = rng.choice(indexed)
                first = rng.randrange(table.rows)
                statement = f"SELECT sum(indexed) FROM {table.name} WHERE id BETWEEN %s AND %s"
                conn.execute(statement.encode(), [first, first + 500])
                self.phase.reads += 1

    def _watch(self) -> None:
        with psycopg.connect(self._dsn, autocommit=True) as conn:
            while not self._stopped.wait(SAMPLE_S):
                phase, dead = self.phase, dict[str, int](conn.execute(_PEAKS).fetchall())
                phase.peak_at_once = max(phase.peak_at_once, sum(dead.values()))
                phase.peaks = {name: max(rows, phase.peaks.get(name, 0)) for name, rows in dead.items()}

    def measure(self, client: httpx2.Client, base: str, seconds: float) -> Phase:
        """Sweeps are asked for, since the benchmark's cycles are far shorter than a real server's."""
        self.phase = phase = Phase()
        while (left_s := phase.started_at + seconds - time.monotonic()) > 0:
            time.sleep(min(left_s, SWEEP_S))
            client.post(f"{base}/refresh").raise_for_status()
        phase.seconds, self.phase = time.monotonic() - phase.started_at, Phase()
        return phase


def report(label: str, phase: Phase) -> None:
    print(label)
    say("peak dead rows, sum of tables", f"{sum(phase.peaks.values()):,}")
    say("peak dead rows, at one moment", f"{phase.peak_at_once:,}")
    say(
        "rows written",
        f"{phase.rows / phase.seconds:,.0f} a second, p95 {p95(phase.latencies_s) * 1000:.1f} ms a statement",
    )
    if phase.reads:
        say("range reads", f"{phase.reads / phase.seconds:,.0f} a second")


def apply_plan(client: httpx2.Client, base: str, keep_settings: bool) -> None:
    plan = client.get(f"{base}/tuning-plan").raise_for_status().json()
    print(plan["summary"], *plan["evidence"])
    for step in plan["steps"]:
        print(f"  {step['title']}: {step['display_after']}")
    path, choices = f"{base}/tuning-plan/applications", {"cancel_autovacuum": True}
    steps = [step["id"] for step in plan["steps"] if not step["settings"]] if keep_settings else None
    preview = client.post(f"{path}/preview", json=choices | {"steps": steps}).raise_for_status().json()
    rows = client.post(path, json=choices | {"seen": preview["seen"]}).raise_for_status().json()["items"]
    if failed := [row for row in rows if row["state"] != "applied"]:
        sys.exit(f"{len(failed)} changes failed: {failed[0]['error']}")


def compare(client: httpx2.Client, base: str) -> list[str]:
    """Prints each predicted figure against the actual one, and returns the labels of those that missed."""
    outcome = client.get(f"{base}/tuning-plan/applications").json()["items"][0]["outcome"]
    churn = "an unknown part" if outcome["churn_ratio"] is None else f"{outcome['churn_ratio']:.0%}"
    print(f"Predicted and actual, at {churn} of the churn that the plan assumed")
    missed = []
    for figure in outcome["figures"]:
        predicted, actual = figure["with_plan"], figure["actual"]
        ratio = actual / predicted if actual else None
        before = f"{figure['without_plan']:,.1f} modelled, {figure['measured'] or 0:,.1f} measured"
        result = f"{actual:,.1f}, {ratio:.2f} times that" if ratio else "not measured"
        print(f"  {figure['label']}: predicted {predicted:,.1f}, actual {result} (before: {before})")
        if not ratio or not 1 / MAX_ERROR_FACTOR <= ratio <= MAX_ERROR_FACTOR:
            missed.append(figure["label"])
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True, help="the bin folder of any server")
    parser.add_argument("--size", type=float, default=1, help="1 is 4.7 million rows")
    parser.add_argument("--seconds", type=float, default=300, help="the length of each of the two measured phases")
    parser.add_argument("--paced", action="store_true", help="leave out the reader that runs at full speed")
    parser.add_argument("--cost-limit", type=int, help="by default, it is one under which this size falls behind")
    parser.add_argument("--keep-settings", action="store_true", help="apply only the reloptions")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    tables = estate(args.size, args.seconds)
    # The budget follows the estate's demand, so that every size falls behind alike.
    limit = args.cost_limit or max(round(20 * args.size * 300 / args.seconds), 6)
    budget = {"autovacuum_vacuum_cost_limit": limit, "autovacuum_vacuum_cost_delay": "20ms"}
    with contextlib.closing(Cluster(args.stock)) as cluster:
        cluster.create(SETTINGS | budget)
        cluster.start()
        with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
            create(conn, tables)
            conn.execute("CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
        application = Application(cluster.dsn(), tables, args.seed, args.paced)
        roles = cluster.dsn(user="watcher"), "--action-dsn", cluster.dsn(), "--allow-actions"
        with application.running(), console(*roles) as (_pid, client):
            base = f"/servers/{client.get('/servers').json()['items'][0]['id']}"
            until(lambda: all_swept(client.get(base).json()), pause_s=0.2)
            # Every table starts clean, and the plan starts from a backlog. Neither is what the settings lead to.
            application.measure(client, base, args.seconds / 4)
            before = application.measure(client, base, args.seconds)
            report(f"Before: the default thresholds, a cost limit of {limit} and a delay of 20 ms", before)
            apply_plan(client, base, args.keep_settings)
            application.measure(client, base, args.seconds / 8)
            after = application.measure(client, base, args.seconds)
            report("After the plan", after)
            missed = compare(client, base)
    fraction = max(sum(after.peaks.values()) / sum(before.peaks.values()), after.peak_at_once / before.peak_at_once)
    print(f"The peak of dead rows fell to at most {fraction:.0%} of what it was.")
    if fraction > MAX_PEAK_FRACTION:
        sys.exit("The plan did not halve the peak of dead rows.")
    if missed:
        sys.exit(f"Off by more than a factor of {MAX_ERROR_FACTOR}: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
