import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import SLOW, clean_env, problem
from tests.support.waiting import until


def test_an_idempotency_key_starts_one_job(pg, console, name):
    pg.sql(f"CREATE TABLE {name} ()")
    table = console.table(name)
    first = console.run_job(table, key=name)
    assert console.submit(table, key=name).json()["id"] == first["id"]
    refusal = console.submit(table, key=name, freeze=True)
    assert ("already started" in problem(refusal, 409), refusal.json()["job_id"]) == (True, first["id"])
    assert len(console.audit(kind="job", table_id=table["id"])) == 1


def test_the_limit_holds_jobs_back_and_priorities_order_them(pg, console, name):
    pg.dirty_table(name)
    table = console.table(name)
    console.http.put(f"{console.base}/queue", json={"max_jobs": 1}).raise_for_status()
    try:
        blocker = console.start_job(table, **SLOW)
        until(lambda: pg.vacuum_pid(name))
        low, raised, high = (console.start_job(table, terms={"priority": priority}) for priority in (0, -1, 5))
        console.http.patch(f"/jobs/{raised}", json={"priority": 10}).raise_for_status()
        assert console.get(f"{console.base}/queue") == {"max_jobs": 1, "running": 1, "queued": 3}
        console.http.post(f"/jobs/{blocker}/cancel").raise_for_status()
        ended = [console.job(job_id) for job_id in (raised, high, low)]
    finally:
        console.http.put(f"{console.base}/queue", json={"max_jobs": None}).raise_for_status()
    times = [datetime.fromisoformat(job[when]) for job in ended for when in ("started_at", "ended_at")]
    assert times == sorted(times)


def test_analyze_reaches_partitions_and_predicts_from_its_last_duration(pg, console, name):
    pg.partitioned(name)
    pg.sql(f"INSERT INTO {name} VALUES (1), (2)")
    table = console.table(name)
    with pg.locked(f"{name}_0", "SHARE UPDATE EXCLUSIVE"):
        assert console.run_job(table, kind="analyze", skip_locked=True)["state"] == "skipped"
    job = console.run_job(table, kind="analyze")
    assert (job["state"], job["share"]) == ("succeeded", 1)
    assert pg.value(f"SELECT count(*) FROM pg_stats WHERE tablename = '{name}'") == 1
    assert console.submit(table, kind="analyze", path="/jobs/preview").json()["prediction"]["earlier_runs"] == 1


def test_reindex_rebuilds_each_index_and_leaves_autovacuum_alone(pg, console, name):
    pg.dirty_table(name, indexes=2)
    table, before = console.table(name), pg.indexes(name)
    assert "no index nope" in problem(console.submit(table, kind="reindex", terms={"indexes": ["nope"]}), 422)
    job = console.run_job(table, kind="reindex")
    assert {step["index"]: step["state"] for step in job["steps"]} == dict.fromkeys(before, "succeeded")
    assert all(valid and oid != before[index][1] for index, (valid, oid) in pg.indexes(name).items())
    pid = pg.slow_autovacuum(name)
    assert console.run_job(table, kind="reindex", lock_wait_seconds=1.2)["state"] == "skipped"
    assert pg.vacuum_pid(name) == pid


def test_a_cancelled_reindex_leaves_no_invalid_index_and_drops_no_other(pg, console, name):
    pg.sql(f"CREATE TABLE {name} AS SELECT 1 AS n FROM generate_series(1, 2)", f"CREATE INDEX {name}_n ON {name} (n)")
    with pytest.raises(Exception, match="unique"):
        pg.sql(f"CREATE UNIQUE INDEX CONCURRENTLY {name}_older_ccnew ON {name} (n)")
    table, before = console.table(name), pg.indexes(name)
    with pg.connect() as conn:
        conn.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE {name}")
        job_id = console.start_job(table, kind="reindex")
        console.job(job_id, lambda job: job["phase"] == "waiting for old snapshots")
        console.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
        assert (console.job(job_id)["steps"][0]["untidy"], len(pg.indexes(name))) == (True, 3)
    console.job(job_id, lambda job: not job["steps"][0]["untidy"])
    assert pg.indexes(name) == before
    [dropped] = [row for row in console.audit(kind="job", table_id=table["id"]) if row["actor"] == "(index cleanup)"]
    assert (dropped["job_id"], f"{name}_n_ccnew" in dropped["sql"]) == (job_id, True)


@pytest.mark.parametrize("rule", ["cancel", "finish"])
def test_the_deadline_stops_a_job_and_its_other_steps_are_skipped(pg, console, name, rule):
    pg.sql(f"CREATE TABLE {name} ()", f"CREATE TABLE {name}_next ()")
    tables = console.table(name), console.table(f"{name}_next")
    terms = {"deadline": (datetime.now(UTC) + timedelta(seconds=3)).isoformat(), "at_deadline": rule}
    with pg.locked(name):
        job = console.run_job(*tables, terms=terms, cancel_autovacuum=rule == "cancel", lock_wait_seconds=600)
    assert [(step["state"], "deadline" in step["reason"]["detail"]) for step in job["steps"]] == [("skipped", True)] * 2


@pytest.mark.parametrize(("kind", "options"), [("vacuum", {"freeze": True, "cost_delay_ms": 1}), ("reindex", {})])
def test_the_exported_command_runs(pg, console, name, kind, options):
    odd_name = f"{name} it's $A"
    pg.sql(f'CREATE TABLE "{odd_name}" (n int PRIMARY KEY)')
    plan = console.submit(console.table(odd_name), kind=kind, path="/jobs/preview", **options).json()
    env = clean_env(PGHOST=str(pg.folder), PGPORT=str(pg.port), PGUSER="owner", PATH=str(pg.bindir))
    result = subprocess.run(["/bin/sh", "-c", plan["command"]], env=env, capture_output=True, text=True, check=True)
    assert odd_name in result.stderr
    pg.sql(f'DROP TABLE "{odd_name}"')


def test_the_preview_names_what_holds_back_the_xmin_horizon(pg, console, name):
    pg.dirty_table(name, indexes=0, rows=1000)
    with pg.connect() as conn:
        conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        pg.sql(f"DELETE FROM {name}", f"VACUUM {name}")
        table = console.table(name, where=lambda table: table["vacuums"]["manual_count"] == 2)
        [note] = until(lambda: console.submit(table, path="/jobs/preview").json()["notes"])
        assert f"free nothing in {name}: pid {conn.info.backend_pid} " in note
