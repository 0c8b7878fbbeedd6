import csv
import io

from tests.support.console import problem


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
