"""Measures how fast a large log is imported, and in how much memory.

A real server logs pgbench's statements and its autovacuums. Those entries are repeated with later and later times, one
vacuum to 99 others, and the result is uploaded to a console.
"""

import argparse
import contextlib
import gzip
import itertools
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2

from bench.console import all_swept, console, until
from bench.measures import memory_mb
from pgvac.demo.cluster import Cluster

SETTINGS = {
    "fsync": "off",
    "log_timezone": "UTC",
    "log_line_prefix": "%m [%p] %q%u@%d app=%a ",
    "log_min_duration_statement": 0,
    "log_autovacuum_min_duration": 0,
    "autovacuum_naptime": "1s",
    "autovacuum_vacuum_scale_factor": 0,
}
MIN_MB_PER_S, MAX_MB = 50, 200


def write_log(cluster: Cluster, path: Path, size: float) -> int:
    """Returns the number of vacuums in the log."""
    cluster.run("pgbench", "--initialize", cluster.dsn())
    cluster.run("pgbench", "--time=10", "--rate=500", cluster.dsn())
    entries = re.split(rb"(?m)^\d{4}-\d\d-\d\d [\d:.]{12}", cluster.log.read_bytes())[1:-1]
    vacuums = itertools.cycle([entry for entry in entries if b"automatic vacuum of" in entry])
    others = itertools.cycle([entry for entry in entries if b"duration: " in entry and b"vacuum" not in entry])
    at, count = datetime.now(UTC) - timedelta(days=60), 0
    with path.open("wb") as log:
        while log.tell() < size:
            stamp = f"{at + timedelta(seconds=20 * count):%F %T}.500".encode()
            log.write(stamp + stamp.join([next(vacuums), *itertools.islice(others, 99)]))
            count += 1
    return count


def upload(client: httpx2.Client, path: Path) -> tuple[dict[str, dict[str, int]], float]:
    [server] = client.get("/servers").json()["items"]
    base = f"/servers/{server['id']}"
    until(lambda: all_swept(client.get(base).json()), pause_s=0.2)
    began = time.monotonic()
    with path.open("rb") as log:
        response = client.post(f"{base}/logs", content=iter(lambda: log.read(1 << 20), b""))
    return response.raise_for_status().json(), time.monotonic() - began


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def peak_mb(pid: int) -> float:
    with contextlib.suppress(OSError, ValueError):  # A child may have just exited.
        return memory_mb(pid)
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", type=Path, required=True)
    parser.add_argument("--gigabytes", type=float, default=1)
    arguments = parser.parse_args()
    met = []
    with contextlib.closing(Cluster(arguments.stock)) as cluster, tempfile.TemporaryDirectory() as folder:
        cluster.create(SETTINGS)
        cluster.start()
        plain, packed = Path(folder, "plain.log"), Path(folder, "packed.log.gz")
        vacuums = write_log(cluster, plain, arguments.gigabytes * 1e9)
        with plain.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as target:
            shutil.copyfileobj(source, target)
        print(f"{plain.stat().st_size / 1e6:,.0f} MB with {vacuums:,} vacuums")
        for path in (plain, packed):
            with console(cluster.dsn()) as (pid, client):
                for attempt, counted in (("first", "added"), ("again", "known")):
                    with ThreadPoolExecutor(1) as thread:
                        uploading, children_mb = thread.submit(upload, client, path), 0.0
                        while wait([uploading], timeout=0.5).not_done:
                            children_mb = max(children_mb, sum(map(peak_mb, children_of(pid))))
                    result, seconds = uploading.result()
                    speed, peak = result["log"]["bytes"] / 1e6 / seconds, peak_mb(pid) + children_mb
                    print(f"{path.name:14} {attempt}: {speed:4.0f} MB/s, peak {peak:.0f} MB, {result['runs']}")
                    met.append(result["runs"][counted] == vacuums and speed >= MIN_MB_PER_S and peak < MAX_MB)
    sys.exit(None if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
