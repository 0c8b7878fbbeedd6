"""Runs the real `pgvac serve` as a process, with an admin's client and shortcuts for common requests."""

import functools
import os
import re
import signal
import sys
import time
from pathlib import Path

import httpx2

from tests.support.forked import start_pgvac
from tests.support.postgres import PASSWORD
from tests.support.waiting import until

PGVAC = Path(sys.executable).with_name("pgvac")
ADMIN_TOKEN = "the-admin-token-of-the-tests"
ENDED = ("succeeded", "skipped", "failed", "cancelled", "interrupted")
# Job options under which a vacuum outlasts a test. The heap scan does that: uncached indexes sleep once in 16 pages.
SLOW = {"cost_delay_ms": 100, "cost_limit": 1, "disable_page_skipping": True}


def clean_env(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")} | extra


def _table_names(finding):
    return {ref["name"] for ref in (finding["table"], *(row["table"] for row in finding["tables"])) if ref}


class Console:
    def __init__(self, data_dir, *arguments, env=None, program=None):
        self.data_dir = data_dir
        data_dir.mkdir(exist_ok=True)
        self._log = data_dir / "output.log"
        command = ["serve", "--port", "0", "--data-dir", data_dir, *arguments]
        self.process = start_pgvac(command, clean_env(PGVAC_ADMIN_TOKEN=ADMIN_TOKEN, **env or {}), self._log, program)
        until(lambda: " is at http" in self.output or not self.process.is_alive(), timeout=120)
        assert self.process.is_alive(), self.output
        self.url = re.search(r"is at (\S+)", self.output)[1]
        self.http = self.client(ADMIN_TOKEN)

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {"X-Requested-With": "tests"}
        return httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, signal_number=signal.SIGTERM):
        if self.process.is_alive():
            os.kill(self.process.pid, signal_number)
        self.process.join(30)
        assert not self.process.is_alive()
        self.http.close()
        return self.process.exitcode

    def get(self, path, **params):
        response = self.http.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    @property
    def server(self):
        [server] = self.get("/servers")["items"]
        return server

    @functools.cached_property
    def base(self):
        """The path of the console's only server."""
        return f"/servers/{self.server['id']}"

    def ready(self, *databases):
        """Waits until the server is up, and each database has been read or has failed."""

        def is_ready():
            server = self.server
            attempted = {d["name"] for d in server["databases"] if d["swept_at"] or d["error"]}
            return (
                server["state"] == "up"
                and attempted >= {*(databases or ["app"])}
                and len(attempted) == len(server["databases"])
            )

        until(is_ready)
        return self

    def table(self, name, database="app", schema="public", where=lambda table: True):
        def find():
            self.http.post(f"{self.base}/refresh").raise_for_status()
            tables = self.get(f"{self.base}/tables", database=database, search=f"{schema}.{name}")["items"]
            return next((t for t in tables if (t["schema"], t["name"]) == (schema, name) and where(t)), None)

        return until(find)

    def findings(self, **params):
        """Waits for the first diagnosis. Any other error fails the test, so that it cannot pass for "no findings"."""
        path = f"{self.base}/findings"
        until(lambda: "has not diagnosed this server yet" not in self.http.get(path).text)
        return self.get(path, **params)["items"]

    def finding(self, rule, table=None, where=lambda finding: True):
        def find():
            self.http.post(f"{self.base}/refresh").raise_for_status()
            of_rule = (f for f in self.findings() if f["rule"] == rule and where(f))
            return next((f for f in of_rule if table is None or table in _table_names(f)), None)

        return until(find, timeout=60)

    def verdict(self, name, kind, schema="public"):
        def find():
            table = self.table(name, schema=schema)
            verdict = self.http.get(f"{self.base}/tables/{table['id']}/verdict").json()
            assert time.monotonic() < deadline, verdict
            return verdict if verdict.get("kind") == kind else None

        deadline = time.monotonic() + 40
        return until(find)

    def wait_for(self, path, where, **params):
        """Waits until the answer to a GET below the server's path meets `where`, and returns it."""

        def fetch():
            response = self.http.get(f"{self.base}/{path}", params=params)
            assert time.monotonic() < deadline, response.text
            return response.json() if response.status_code == 200 and where(response.json()) else None

        deadline = time.monotonic() + 40
        return until(fetch)

    def vacuums(self):
        return self.get(f"{self.base}/vacuums")

    def vacuum(self, pid, where=lambda run: True):
        return until(lambda: next((r for r in self.vacuums()["items"] if r["pid"] == pid and where(r)), None))

    def runs(self, at_least=0, **params):
        """Waits for that many ended runs."""
        params = {"limit": 10_000} | params
        return until(lambda: page if (page := self.get(f"{self.base}/runs", **params))["total"] >= at_least else None)

    def recording(self, state="on"):
        return until(
            lambda: recording if (recording := self.server["recording"]) and recording["state"] == state else None
        )

    def set_cost(self, run, delay_ms, limit):
        return self.http.put(f"{self.base}/vacuums/{run['id']}/cost", json={"delay_ms": delay_ms, "limit": limit})

    def audit(self, **params):
        return self.get(f"{self.base}/changes", **{"limit": 10_000} | params)["items"]

    def changes(self):
        return self.audit(kind=["reloptions", "settings", "throttle", "extension"])

    def post(self, path, status=200, **body):
        response = self.http.post(self.base + path, json=body)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def clear(self, action, **target):
        """Previews and confirms a clearance, such as cancelling a query or dropping a slot."""
        plan = self.post("/clearances/preview", action=action, **target)
        return self.post("/clearances", action=action, seen=plan["seen"], confirm=plan["confirmation"], **target)

    def options(self, table):
        return {o["name"]: o for o in self.get(f"{self.base}/tables/{table['id']}/reloptions")["items"]}

    def alter(self, table, **body):
        return self.http.patch(f"{self.base}/tables/{table['id']}/reloptions", json=body)

    def preview(self, table, **body):
        return self.http.post(f"{self.base}/tables/{table['id']}/reloptions/preview", json=body)

    def submit(self, *tables, confirm=None, path="/jobs", kind="vacuum", terms=None, key=None, **options):
        body = {"kind": kind, "tables": [t["id"] for t in tables], "options": options, "confirm": confirm}
        return self.http.post(
            self.base + path, json=body | (terms or {}), headers={"Idempotency-Key": key} if key else {}
        )

    def start_job(self, *tables, **options):
        response = self.submit(*tables, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, where=lambda job: job["state"] in ENDED):
        return until(lambda: job if where(job := self.get(f"/jobs/{job_id}")) else None)

    def run_job(self, *tables, **options):
        return self.job(self.start_job(*tables, **options))

    def job_output(self, job_id):
        return "\n".join(line["text"] for line in self.get(f"/jobs/{job_id}/output")["items"])


def shared_store(new_pg):
    """Returns a server for a PostgreSQL store, and the environment of a console that uses it."""
    store = new_pg("stock")
    store.admin(f"ALTER ROLE owner PASSWORD '{PASSWORD}'")
    url = f"postgresql://owner:{PASSWORD}@127.0.0.1:{store.port}/app"
    return store, {"PGVAC_STORE": url, "PGVAC_SECRET_KEY": "A" * 43 + "="}


def problem(response, status):
    """Checks the status and form of an error, and returns its detail and hint."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    return f"{body['detail']} {body['hint']}"
