"""The demo's workload, with dashboards that come and go, page views, changes and jobs. Does anything grow?"""

import argparse
import contextlib
import itertools
import statistics
import threading
import time
from collections import Counter
from pathlib import Path

import httpx2

from bench.console import console, until
from bench.measures import memory_mb

_DASHBOARDS = 10
_PAGES = ("tables", "runs", "findings", "horizon", "wraparound", "changes", "jobs", "vacuums")


def dashboard(api: httpx2.Client, server_id: str, tally: Counter[str]) -> None:
    while True:
        with api.stream("GET", "/stream", params={"server_id": server_id}) as response:
            tally["events"] += sum(line.startswith("data:") for line in itertools.islice(response.iter_lines(), 300))


def user(api: httpx2.Client, base: str, tally: Counter[str]) -> None:
    [table] = until(
        lambda: api.get(f"{base}/tables", params={"search": "public.orders", "kind": "table"}).json()["items"]
    )
    for iteration in itertools.count():
        responses = [api.get(f"{base}/{page}") for page in (*_PAGES, f"tables/{table['id']}/history")]
        if iteration % 10 == 0:
            edit = {"set": {"autovacuum_freeze_min_age": iteration}}
            responses.append(api.patch(f"{base}/tables/{table['id']}/reloptions", json=edit))
            responses.append(api.post(f"{base}/jobs", json={"kind": "vacuum", "tables": [table["id"]]}))
        tally.update(f"status {response.status_code}" for response in responses)
        time.sleep(2)


def _server_connections(pid: int) -> int:
    """The demo's server is a child of the console, and its backends show their role in their title."""
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().startswith(b"postgres: pgvac_"):
                postmaster = (process / "stat").read_text().rpartition(")")[2].split()[1]
                count += int(Path(f"/proc/{postmaster}/stat").read_text().rpartition(")")[2].split()[1]) == pid
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patched", type=Path, required=True)
    parser.add_argument("--minutes", type=int, default=60)
    arguments, tally = parser.parse_args(), Counter[str]()
    with console("--bindir", str(arguments.patched), command="demo") as (pid, api):
        server_id = api.get("/servers").json()["items"][0]["id"]
        threading.Thread(target=user, args=(api, f"/servers/{server_id}", tally), daemon=True).start()
        for _ in range(_DASHBOARDS):
            threading.Thread(target=dashboard, args=(api, server_id, tally), daemon=True).start()
        print("minute  median MB  files  threads  connections (median, max)", flush=True)
        for minute in range(5, arguments.minutes + 1, 5):
            samples = []
            for _ in range(150):
                time.sleep(2)
                counts = (len(list(Path(f"/proc/{pid}/{kind}").iterdir())) for kind in ("fd", "task"))
                samples.append((memory_mb(pid, peak=False), *counts, _server_connections(pid)))
            memory, files, threads, connections = (statistics.median(column) for column in zip(*samples, strict=True))
            peak = max(sample[-1] for sample in samples)
            print(
                f"{minute:6} {memory:10.1f} {files:6.0f} {threads:8.0f} {connections:12.0f} {peak:4} {dict(tally)}",
                flush=True,
            )
        threading.excepthook = lambda _: None  # The clients are about to lose their console.


if __name__ == "__main__":
    main()
