"""A request that should succeed for every operation of the API, with the ids of real things."""

import contextlib
import itertools
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.support.accounts import PASSWORD, signed_in
from tests.support.console import ADMIN_TOKEN, SLOW
from tests.support.stores import pgvac
from tests.support.tuning import LAX, fill_and_delete
from tests.support.waiting import until

SERVER = "/servers/{server_id}"
VACUUM_LOG = b"""2026-01-01 00:00:00.000 UTC [1] LOG:  automatic vacuum of table "app.public.t": index scans: 0
\ttuples: 200 removed, 800 remain, 0 are dead but not yet removable
\tsystem usage: CPU: user: 0.00 s, system: 0.00 s, elapsed: 0.01 s
"""


@dataclass
class Example:
    ids: dict
    body: object
    headers: dict


class Examples:
    """Needs a console that monitors a patched server as a superuser, with actions allowed."""

    def __init__(self, pg, console, web):
        self._pg, self._console, self._web = pg, console, web
        self._numbers = itertools.count(1)
        pg.dirty_table("t", rows=1000)
        pg.dirty_table("slow", indexes=0)
        pg.sql("CREATE TABLE neglected WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 60000)")
        pg.sql("ANALYZE neglected", "DELETE FROM neglected")
        self._table = console.table("t")
        console.wait_for("tuning-plan", lambda plan: True)
        self.ids = {
            "server_id": console.server["id"],
            "table_id": self._table["id"],
            "job_id": console.run_job(self._table)["id"],
            "run_id": console.runs(1, search="public.t")["items"][0]["id"],
            "finding_id": console.finding("autovacuum_off", "neglected")["id"],
            "change_id": console.alter(self._table, **self._edit()).json()["change_id"],
            "window_id": console.post("/windows", 201, **self._window())["id"],
        }

    def _name(self):
        return f"name{next(self._numbers)}"

    def _edit(self):
        return {"set": {"autovacuum_freeze_min_age": next(self._numbers)}}

    def _batch(self):
        return self._edit() | {"selection": {"pattern": "t"}}

    def _policy(self):
        return self._batch() | {"name": self._name(), "enforce": False}

    def _window(self):
        return {"name": self._name(), "cron": "0 0 29 2 *", "minutes": 1, "choose": "age"}

    def _route(self):
        return {"name": self._name(), "receiver": self._web.webhook()}

    def _user(self):
        return {"name": self._name(), "role": "viewer", "password": PASSWORD}

    def _created(self, path, body, client=None):
        return (client or self._console.http).post(path, json=body).raise_for_status().json()["id"]

    @contextlib.contextmanager
    def example(self, method, path):
        """Creates whatever the request uses up, and ends whatever had to be running for it."""
        example = Example(dict(self.ids), None, {"Authorization": f"Bearer {ADMIN_TOKEN}"})
        with contextlib.ExitStack() as stack:
            if path.startswith(("/session", "/setup", "/users", "/tokens")):
                self._prepare_access(example, path)
            elif method != "GET":
                self._prepare_change(example, method, path.removeprefix(SERVER), stack)
            yield example

    def _prepare_access(self, example, path):
        user, browser = signed_in(self._console, self._name(), "admin")
        example.headers = {"Cookie": "; ".join(map("=".join, browser.cookies.items())), "X-Requested-With": "tests"}
        token = {"name": "ci", "role": "viewer"}
        match path:
            case "/session":
                example.body = {"name": user["name"], "password": PASSWORD}
            case "/session/password":
                example.body = {"current": PASSWORD, "password": PASSWORD}
            case "/setup":
                secret = pgvac("admin-link", "--data-dir", self._console.data_dir).strip().partition("#")[2]
                example.body = {"secret": secret, "name": self._name(), "password": PASSWORD}
            case "/users":
                example.body = self._user()
            case "/users/{user_id}":
                example.ids["user_id"], example.body = self._created("/users", self._user()), {"role": "operator"}
            case "/tokens":
                example.body = token
            case "/tokens/{token_id}":
                example.ids["token_id"], example.body = self._created("/tokens", token, browser), {}

    def _prepare_change(self, example, method, path, stack):
        pg, console, ids = self._pg, self._console, example.ids
        soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        until_soon = {"reason": "A test.", "until": soon}
        match path.removesuffix("/preview").split("/")[1:]:
            case ["servers", *_] | ["check"]:
                example.body = {"dsn": pg.dsn("app")}
            case [] if method == "PATCH":
                example.body = {"allow_actions": True}
            case []:
                ids["server_id"] = self._created("/servers", {"dsn": pg.dsn("app", "watcher")})
            case ["extension"] if not path.endswith("/preview"):
                pg.admin("DROP EXTENSION pgvac")
                console.recording("no_extension")
                until(lambda: console.post("/refresh", 204) or not console.post("/extension/preview")["obstacle"])
                stack.callback(console.recording)
            case ["findings", *_]:
                example.body = until_soon
                console.http.put(f"{console.base}/findings/{ids['finding_id']}/snooze", json=until_soon)
            case ["tables", _, "space"]:
                example.body = {"exact": False}
            case ["tables", _, "simulation"]:
                example.body = {"set": {"autovacuum_vacuum_threshold": 7}}
            case ["tables", _, "reloptions"]:
                example.body = self._edit()
            case ["settings"]:
                example.body = {"set": {"autovacuum_vacuum_cost_limit": 300}}
            case ["clearances"]:
                session = stack.enter_context(contextlib.closing(pg.connect()))
                session.execute("BEGIN; SELECT pg_current_xact_id()")
                example.body = {"action": "terminate", "pid": session.info.backend_pid}
                if not path.endswith("/preview"):
                    preview = console.post("/clearances/preview", **example.body)
                    example.body |= {"seen": preview["seen"], "confirm": preview["confirmation"]}
            case ["vacuums", *_]:
                pid = stack.enter_context(pg.running("VACUUM (DISABLE_PAGE_SKIPPING) slow", delay_ms=100))
                ids["run_id"], example.body = console.vacuum(pid)["id"], {"delay_ms": 90, "limit": 1}
            case ["changes", *_]:
                ids["change_id"] = console.alter(self._table, **self._edit(), expires_at=soon).json()["change_id"]
            case ["batches"]:
                example.body = self._batch()
            case ["batches", *_]:
                ids["batch_id"] = console.post("/batches", **self._batch(), expires_at=soon)["batch_id"]
            case ["tuning-plan", *rest]:
                pg.sql(f"CREATE TABLE {(name := self._name())} (id int) WITH ({LAX})")
                fill_and_delete(pg, name)
                console.table(name, where=lambda table: table["dead_rows"])
                seen = console.post("/tuning-plan/applications/preview")["seen"]
                example.body = {} if path.endswith("/preview") or "undo" in rest else {"seen": seen}
                if "undo" in rest:
                    ids["application_id"] = console.post("/tuning-plan/applications", seen=seen)["id"]
            case ["log-imports", _]:
                log = VACUUM_LOG.replace(b"public.t", f"public.{self._name()}".encode())
                ids["import_id"] = console.http.post(f"{console.base}/logs", content=log).json()["import_id"]
            case ["policies", *_]:
                ids["policy_id"] = self._created(f"{console.base}/policies", self._policy())
                example.body = self._policy()
            case ["jobs"]:
                example.body = {"kind": "vacuum", "tables": [ids["table_id"]]}
            case ["jobs", *_]:
                console.http.put(f"{console.base}/queue", json={"max_jobs": 1}).raise_for_status()
                stack.callback(console.http.post, f"/jobs/{console.start_job(console.table('slow'), **SLOW)}/cancel")
                ids["job_id"], example.body = console.start_job(self._table), {"priority": 1}
            case ["queue"]:
                example.body = {"max_jobs": 2}
            case ["windows", *_]:
                ids["window_id"] = self._created(f"{console.base}/windows", self._window())
                example.body = self._window()
            case ["alerts", "silences", *_]:
                ids["silence_id"], example.body = self._created("/alerts/silences", until_soon), until_soon
            case ["alerts", "routes", *_]:
                ids["route_id"], example.body = self._created("/alerts/routes", self._route()), self._route()
