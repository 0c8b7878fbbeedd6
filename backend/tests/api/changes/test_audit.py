import contextlib
import csv
import io
import re
import sqlite3

from tests.support.console import problem
from tests.support.expiries import in_hours, temporary

INTERNAL_ID = r"\b[0-9a-f]{16}\b|\b\d{4,}-\d{4,}\b"


def test_changes_jobs_and_refusals_are_found_and_exported(pg, console, name):
    pg.sql(f"CREATE TABLE {name} ()")
    table = console.table(name)
    console.alter(table, set={"autovacuum_freeze_min_age": 5}).raise_for_status()
    job = console.run_job(table)
    problem(console.alter(table, set={"nonsense": 1}), 422)
    problem(console.client().patch(f"{console.base}/tables/{table['id']}/reloptions", json={}), 401)

    rows = console.audit(search=name.upper())
    assert [(row["actor"], row["kind"], row["state"]) for row in rows] == [
        ("(anonymous)", "request", "refused"),
        ("PGVAC_ADMIN_TOKEN", "request", "refused"),
        ("PGVAC_ADMIN_TOKEN", "job", "applied"),
        ("PGVAC_ADMIN_TOKEN", "reloptions", "applied"),
    ]
    assert (rows[2]["job_id"], rows[2]["sql"]) == (job["id"], job["steps"][0]["sql"])
    assert console.audit(search=f"{name} nonsense") == [rows[1]]
    assert console.audit(search=f"{name} %") == []
    exported = console.http.get(f"{console.base}/changes/export", params={"search": name}).content.decode("utf-8-sig")
    assert [row["sql"] for row in csv.DictReader(io.StringIO(exported))] == [row["sql"] or "" for row in rows]
    assert console.audit(search=f"{name} Refused") == rows[:2]
    assert console.get(f"{console.base}/changes/export", search=name, format="json")["items"] == rows
    problem(console.submit(table, full=True), 422)
    assert console.audit(search=name)[0]["summary"] == "VACUUM FULL 1 table"


def test_a_refused_password_stays_out_of_the_trail(console):
    body = {"name": "nobody", "password": "not my password"}
    problem(console.client().post("/session", json=body), 401)
    problem(console.http.post("/users", json=body | {"role": "king"}), 422)
    trail = console.http.get("/changes", params={"kind": "request", "limit": 2})
    assert [row["server_id"] for row in trail.json()["items"]] == [None, None]
    assert body["password"] not in trail.text


@contextlib.contextmanager
def audit_trail_failing(console):
    """The trigger's integer overflow makes SQLite refuse each row about a change to pgvac itself."""
    trigger = "BEFORE INSERT ON changes WHEN NEW.kind = 'console' BEGIN SELECT abs(-9223372036854775808); END"
    with contextlib.closing(sqlite3.connect(console.data_dir / "pgvac.db", timeout=30)) as store:
        store.execute(f"CREATE TRIGGER failing {trigger}")
        yield
        store.execute("DROP TRIGGER failing")


def test_a_change_to_pgvac_is_stored_with_its_audit_row_or_not_at_all(new_pg, new_console, web):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg).ready()
    base, password = console.base, "a long password"
    change = temporary(console, console.table("t"), fillfactor=50)
    batch = console.post("/batches", selection={"pattern": "t"}, set={"vacuum_truncate": False}, expires_at=in_hours())
    console.http.post("/users", json={"name": "ada", "role": "admin", "password": password}).raise_for_status()
    admin = console.client()
    admin.post("/session", json={"name": "ada", "password": password}).raise_for_status()

    def send(method, path, listing, body=None):
        """Sends the request while its audit row cannot be written, and then again for real."""

        def stored():
            fields = "id", "name", "role", "expires_at"
            return [[item.get(field) for field in fields] for item in admin.get(listing).json()["items"]]

        before, row_count = stored(), console.get("/changes", kind="console")["total"]
        with audit_trail_failing(console):
            assert "overflow" in problem(admin.request(method, path, json=body), 503), path
        assert stored() == before, path
        response = admin.request(method, path, json=body).raise_for_status()
        assert stored() != before, path
        assert console.get("/changes", kind="console")["total"] == row_count + 1, path
        return response

    policy = {"name": "p", "selection": {"pattern": "none"}, "set": {"fillfactor": 50}}
    window = {"name": "w", "cron": "0 3 29 2 *", "minutes": 1, "choose": "age"}
    route = {"name": "r", "receiver": web.webhook(), "rules": ["wraparound"]}
    server = {"name": "second", "dsn": f"host={pg.folder} port=1"}
    for collection, body, edit_method, edit in (
        ("/users", {"name": "bob", "role": "viewer", "password": password}, "PATCH", {"role": "operator"}),
        ("/tokens", {"name": "script", "role": "viewer"}, "PATCH", {"expires_in_days": 1}),
        (f"{base}/policies", policy, "PUT", policy | {"name": "p2"}),
        (f"{base}/windows", window, "PUT", window | {"name": "w2"}),
        ("/alerts/routes", route, "PUT", route | {"name": "r2"}),
        ("/alerts/silences", {"until": in_hours(), "reason": "test"}, None, None),
        ("/servers", server, "PATCH", {"name": "renamed"}),
    ):
        item = f"{collection}/{send('POST', collection, collection, body).json()['id']}"
        if edit:
            send(edit_method, item, collection, edit)
        send("DELETE", item, collection)
    for path in (f"/changes/{change['id']}/expiry", f"{base}/batches/{batch['batch_id']}/expiry"):
        send("DELETE", path, f"{base}/changes?expiring=true")

    rows = console.get("/changes", kind="console")["items"]
    assert [row["summary"] for row in rows if re.search(INTERNAL_ID, row["summary"])] == []
    for row, kept, kept_id in ((rows[0], batch["items"][0], batch["batch_id"]), (rows[1], change, change["id"])):
        made = f"{kept['actor']} made at {kept['created_at'][:19].replace('T', ' ')} UTC"
        assert row["summary"] == f"Keep the temporary change that {made} to app / public.t: {kept['summary']}"
        assert kept_id in row["note"]
    assert console.audit(table_id=change["table"]["id"], kind="console") == [rows[1]]
    added = admin.post("/servers", json=server).json()
    admin.patch(f"/servers/{added['id']}", json={"name": "second", "allow_actions": True}).raise_for_status()
    assert "name" not in console.get("/changes", kind="console")["items"][0]["summary"]
