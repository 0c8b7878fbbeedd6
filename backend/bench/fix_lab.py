"""A server and its console, on which a case of `fixes` causes trouble, reads the advice and measures."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import httpx2
import psycopg

from bench.console import all_swept, console, until
from pgvac.demo.cluster import Cluster

Json = dict[str, Any]

_SETTINGS = {"fsync": "off", "autovacuum_naptime": "1s", "log_autovacuum_min_duration": 0, "max_wal_size": "10GB"}
_SLOW_DISK_SOURCE = Path(__file__).parents[1] / "tests/support/slow_disk.c"
_TIMEOUT_S = 300


@dataclass(frozen=True)
class Vacuumed:
    """A vacuum of the table as the server reported it, and as pgvac did."""

    seconds: float
    passes: int
    run: Json


@dataclass(frozen=True)
class Lab:
    """Every case works on one table, named t."""

    cluster: Cluster
    conn: psycopg.Connection
    client: httpx2.Client
    base: str

    def sql(self, *statements: str) -> None:
        for statement in statements:
            self.conn.execute(statement.encode())

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = self.client.request(method, self.base + path, json=body).raise_for_status().json()
        return answer

    def refresh(self) -> None:
        self.client.post(f"{self.base}/refresh").raise_for_status()

    def table_id(self) -> str:
        self.refresh()
        [table] = self.send("GET", "/tables?search=public.t")["items"]
        return str(table["id"])

    def make_table(self, rows: int, indexes: list[str], dead: str, fillfactor: int = 100) -> None:
        """Column `id` is in the heap's order, and `a`, `b` and `c` are in none. `dead` selects the rows to delete."""
        options = "autovacuum_enabled = off, autovacuum_analyze_threshold = 2000000000, vacuum_index_cleanup = on"
        columns = "n AS id, hashint4(n) AS a, hashint4(-n) AS b, hashint4(hashint4(n)) AS c"
        self.sql(
            "DROP TABLE IF EXISTS t",
            f"CREATE TABLE t WITH ({options}, fillfactor = {fillfactor})"
            f" AS SELECT {columns} FROM generate_series(1, {rows}) n",
            *(f"CREATE INDEX t_{column} ON t ({column})" for column in indexes),
            "SELECT pg_stat_force_next_flush()",
            "VACUUM ANALYZE t",
            f"DELETE FROM t WHERE {dead}",
            "SELECT pg_stat_force_next_flush()",
            "CHECKPOINT",
        )
        self.refresh()

    def _vacuumed(self, report: str, table_id: str) -> Vacuumed:
        def ended_run() -> Json | None:
            self.refresh()
            runs = self.send("GET", f"/runs?table_id={table_id}&outcome=succeeded")["items"]
            # The first is the vacuum that made the table. A sweep may count a run before a sample shows its end.
            timed = (run for run in runs if run["seconds"] is not None)
            return next((run for run in timed if run["job_id"] or run["started_by"] != "manual"), None)

        [(passes, seconds)] = re.findall(r'public\.t": index scans: (\d+).*?elapsed: ([\d.]+) s', report, re.DOTALL)
        return Vacuumed(float(seconds), int(passes), until(ended_run, _TIMEOUT_S, 0.5))

    def autovacuum(self) -> Vacuumed:
        table_id, earlier = self.table_id(), self.cluster.log.stat().st_size
        self.sql("ALTER TABLE t SET (autovacuum_enabled = on, autovacuum_vacuum_scale_factor = 0)")

        def entry() -> re.Match[str] | None:
            logged = self.cluster.log.read_bytes()[earlier:].decode()
            return re.search(r'automatic vacuum of table "postgres\.public\.t".*?elapsed: [\d.]+ s', logged, re.DOTALL)

        return self._vacuumed(until(entry, _TIMEOUT_S, 0.2)[0], table_id)

    def job(self, meanwhile: Callable[[str], None] | None = None, **options: object) -> Vacuumed:
        """Runs a VACUUM job, and calls `meanwhile` with the id of its run."""
        table_id = self.table_id()
        job_id = self.send("POST", "/jobs", {"kind": "vacuum", "tables": [table_id], "options": options})["id"]
        if meanwhile:
            running = until(lambda: [run for run in self.send("GET", "/vacuums")["items"] if run["job_id"] == job_id])
            meanwhile(running[0]["id"])
        until(lambda: self.client.get(f"/jobs/{job_id}").json()["ended_at"], _TIMEOUT_S, 0.5)
        output = self.client.get(f"/jobs/{job_id}/output").json()["items"]
        return self._vacuumed("\n".join(line["text"] for line in output), table_id)

    def finding(self, rule: str, where: Callable[[Json], bool] = bool) -> Json:
        def find() -> Json | None:
            self.refresh()
            findings = self.send("GET", "/findings")["items"]
            return next((finding for finding in findings if finding["rule"] == rule and where(finding)), None)

        return until(find, 60, 0.5)

    def change_settings(self, values: Mapping[str, object]) -> None:
        self.send("PATCH", "/settings", {"set": values})

    @contextlib.contextmanager
    def slow_indexes(self) -> Iterator[None]:
        """Each read or write of an index takes 50 ms longer. The server must have been started with `slow_disk`."""
        folder = self.cluster.folder / "indexes"
        if not folder.exists():
            folder.mkdir()
            shutil.chown(folder, self.cluster.folder.owner())
            self.sql(f"CREATE TABLESPACE slow LOCATION '{folder}'")
        for (index,) in self.conn.execute("SELECT indexname FROM pg_indexes WHERE tablename = 't'").fetchall():
            self.sql(f"ALTER INDEX {index} SET TABLESPACE slow")
        self.sql("CHECKPOINT")
        (self.cluster.data / "slow").symlink_to(folder)
        try:
            yield
        finally:
            (self.cluster.data / "slow").unlink()


@contextlib.contextmanager
def lab_on(bindir: Path, slow_disk: bool = False, **settings: object) -> Iterator[Lab]:
    with contextlib.closing(Cluster(bindir)) as cluster:
        environment = {}
        if slow_disk:
            library = cluster.folder / "slow_disk.so"
            subprocess.run(["cc", "-shared", "-fPIC", "-o", library, _SLOW_DISK_SOURCE, "-ldl"], check=True)
            environment["LD_PRELOAD"] = str(library)
            settings |= {"shared_buffers": "1MB", "io_method": "sync", "io_combine_limit": 1}
        cluster.create(_SETTINGS | settings)
        with mock.patch.dict(os.environ, environment):
            cluster.start()
        with psycopg.connect(cluster.dsn(), autocommit=True) as conn:
            if conn.execute("SELECT FROM pg_settings WHERE name = 'pgvac.features'").rowcount:
                conn.execute("CREATE EXTENSION pgvac")
            with console(cluster.dsn(), "--allow-actions") as (_, client):
                base = f"/servers/{client.get('/servers').json()['items'][0]['id']}"
                until(lambda: all_swept(client.get(base).json()) and client.get(f"{base}/findings").is_success)
                yield Lab(cluster, conn, client, base)
