"""Does the simulator predict how often autovacuum runs?

Twin tables get the same statements. One keeps the default settings, and the console records its churn. That is
replayed under the settings of the other, whose real autovacuums are counted.
"""

import argparse
import contextlib
import math
import random
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psycopg

from bench.console import all_swept, console, until
from pgvac.demo.cluster import Cluster

SETTINGS = {"fsync": "off", "autovacuum_naptime": "1s", "autovacuum_max_workers": 6, "shared_buffers": "512MB"}
ROWS, TICK_S, MAX_ERROR = 300_000, 0.2, 0.15
SIDES = ("recorded", "real")


@dataclass(frozen=True)
class Workload:
    name: str
    statement: str
    rows_per_second: int
    settings: dict[str, float]
    fillfactor: int = 100


_SCATTERED = "id IN (SELECT 1 + (n::int8 * 7919 + {seed}) % " + str(ROWS) + " FROM generate_series(1, {rows}) n)"
_APPEND = "INSERT INTO {table} SELECT n, n, n FROM generate_series(1, {rows}) n"
_FEW_DEAD = {"autovacuum_vacuum_scale_factor": 0.03, "autovacuum_vacuum_threshold": 1000}
_FEW_INSERTS = {"autovacuum_vacuum_insert_scale_factor": 0.1, "autovacuum_vacuum_insert_threshold": 10_000}
WORKLOADS = (
    Workload("update", "UPDATE {table} SET indexed = indexed + 1 WHERE " + _SCATTERED, 1500, _FEW_DEAD),
    Workload("update_hot", "UPDATE {table} SET plain = plain + 1 WHERE " + _SCATTERED, 1500, _FEW_DEAD, 90),
    Workload("insert", _APPEND, 5000, _FEW_INSERTS),
    Workload("insert_frozen", _APPEND, 2500, _FEW_INSERTS | {"autovacuum_freeze_min_age": 0}),
)


def create_table(conn: psycopg.Connection, workload: Workload, side: str) -> None:
    table = f"{workload.name}_{side}"
    settings = {"fillfactor": workload.fillfactor, **(workload.settings if side == "real" else {})}
    options = ", ".join(f"{name} = {value}" for name, value in settings.items())
    with conn.transaction():
        conn.execute(f"CREATE TABLE {table} (id int, indexed int, plain int) WITH ({options})".encode())
        with conn.cursor().copy(f"COPY {table} FROM STDIN (FREEZE)".encode()) as copy:
            copy.write("".join(f"{n}\t{n}\t{n}\n" for n in range(1, ROWS + 1)))
    for column in ("id", "indexed") if workload.name.startswith("update") else ():
        conn.execute(f"CREATE INDEX ON {table} ({column})".encode())
    conn.execute("SELECT pg_stat_force_next_flush()")
    conn.execute(f"VACUUM ANALYZE {table}".encode())


def run_workloads(conn: psycopg.Connection, seconds: float, seed: int) -> None:
    """Sends the same statements to both twins, at a rate that swings between 40% and 160% of its mean each minute."""
    rng, started_at = random.Random(seed), time.monotonic()
    for tick in range(round(seconds / TICK_S)):
        rate_factor = 1 + 0.6 * math.sin(tick * TICK_S / 60 * math.tau)
        for workload in WORKLOADS:
            parameters = {"rows": round(workload.rows_per_second * TICK_S * rate_factor), "seed": rng.randrange(ROWS)}
            for side in SIDES:
                conn.execute(workload.statement.format(table=f"{workload.name}_{side}", **parameters).encode())
        time.sleep(max(started_at + (tick + 1) * TICK_S - time.monotonic(), 0))
    conn.execute("SELECT pg_stat_force_next_flush()")


def autovacuum_counts(conn: psycopg.Connection) -> dict[str, int]:
    return dict(conn.execute("SELECT relname, autovacuum_count FROM pg_stat_user_tables").fetchall())


def sweep(client: httpx2.Client) -> tuple[str, dict[str, dict[str, object]]]:
    """Has the console read the tables. Returns the server's path in the API, and the tables by name."""
    base = f"/servers/{client.get('/servers').json()['items'][0]['id']}"
    until(lambda: all_swept(client.get(base).json()), pause_s=0.2)
    client.post(f"{base}/refresh").raise_for_status()
    tables = client.get(f"{base}/tables", params={"system": False}).json()["items"]
    return base, {table["name"]: table for table in tables}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=1)
    args, errors = parser.parse_args(), []
    with contextlib.closing(Cluster(args.stock)) as cluster:
        cluster.create(SETTINGS)
        cluster.start()
        with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
            for workload in WORKLOADS:
                for side in SIDES:
                    create_table(conn, workload, side)
            with console(cluster.dsn()) as (_pid, client):
                sweep(client)
                before = autovacuum_counts(conn)
                run_workloads(conn, args.seconds, args.seed)
                base, tables = sweep(client)
                after = autovacuum_counts(conn)
                for workload in WORKLOADS:
                    recorded, twin = (f"{workload.name}_{side}" for side in SIDES)
                    path = f"{base}/tables/{tables[recorded]['id']}/simulation"
                    simulation = client.post(path, json={"set": workload.settings}).raise_for_status().json()
                    real, predicted = after[twin] - before[twin], simulation["tried"]["vacuums"]
                    other = simulation["other_formula"]
                    errors.append((predicted - real) / max(real, 1))
                    print(
                        f"{workload.name:14} simulated {predicted:3}, real {real:3}: {errors[-1]:+4.0%};"
                        f" under the defaults {simulation['current']['vacuums']}"
                        f" and {after[recorded] - before[recorded]}"
                        + (f"; by the other insert formula {other['vacuums']}" if other else "")
                    )
    sys.exit(None if max(map(abs, errors)) <= MAX_ERROR else f"A prediction was off by more than {MAX_ERROR:.0%}.")


if __name__ == "__main__":
    main()
