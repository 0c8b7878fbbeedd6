import contextlib
import re
import subprocess

import pytest

from pgvac.domain import statements
from tests.support.console import ENDED, problem
from tests.support.old_server import (
    MAX_AGE,
    freeze_all_but,
    old_server,
    plan_job,
    run_plan,
    server_age,
    throttled_old_table,
)
from tests.support.waiting import until


def test_a_healthy_server_has_nothing_to_freeze(console):
    console.wait_for("emergency", lambda plan: plan["holders"] == [])
    assert "No relation" in problem(console.http.post(f"{console.base}/emergency"), 409)


def exhaust_xids_and_release_the_horizon(pg, new_console):
    pg.sql("CREATE TABLE t (n int PRIMARY KEY)")
    pg.run_out_of_xids()
    console = new_console(pg.dsn(), "--allow-actions").ready()
    emergency = console.wait_for("emergency", lambda plan: plan["holders"])
    assert (emergency["refuses"], emergency["needs_freezing"]) == ("xids", True)
    [holder] = emergency["holders"]
    assert "Release it first" in problem(console.http.post(f"{console.base}/emergency"), 409)
    console.clear(**holder["clearances"][0])
    console.wait_for("emergency", lambda plan: not plan["holders"])
    return console


def assert_takes_writes(pg, console):
    console.wait_for("emergency", lambda plan: not plan["needs_freezing"])
    assert pg.sql("INSERT INTO t VALUES (2) RETURNING n") == [(2,)]


@pytest.mark.long
def test_the_plan_makes_a_cluster_that_refuses_xids_take_writes_again(new_pg, new_console):
    pg = new_pg("stock", wal_level="logical", autovacuum_naptime="1h", log_statement="all")
    # Each database adds some seventy catalogs to freeze.
    for template in ("template0", "template1"):
        pg.admin(f"ALTER DATABASE {template} IS_TEMPLATE false", f"DROP DATABASE {template}")
    console = exhaust_xids_and_release_the_horizon(pg, new_console)
    plan = console.post("/emergency/preview")
    assert (plan["obstacle"], plan["follow_ups"]) == (None, 1)

    job_id = console.post("/emergency", 202)["id"]
    repeated = console.http.post(f"{console.base}/emergency")
    assert ("under way" in problem(repeated, 409), repeated.json()["job_id"]) == (True, job_id)
    follow_up_id = console.get(f"{console.base}/emergency")["follow_up"]["id"]
    assert plan_job(console, lambda job: job["ended_at"])["state"] == "succeeded"
    assert console.job(follow_up_id)["state"] == "succeeded"
    *freezing, follow_up = re.findall(r"statement: (VACUUM \(.*?\))", pg.logged)
    assert set(freezing) == {"VACUUM (INDEX_CLEANUP OFF, TRUNCATE false, VERBOSE, SKIP_LOCKED)"}
    assert "INDEX_CLEANUP ON" in follow_up
    assert_takes_writes(pg, console)


@pytest.mark.long
@pytest.mark.timeout(420)
def test_the_plans_script_does_the_same_in_psql(new_pg, new_console, flavour):
    pg = new_pg(flavour, wal_level="logical", autovacuum_naptime="1h")
    pg.admin("ALTER DATABASE template0 ALLOW_CONNECTIONS true", 'CREATE DATABASE "it\'s \\=odd"')
    console = exhaust_xids_and_release_the_horizon(pg, new_console)
    psql = [pg.bindir / "psql", "-X", "-v", "ON_ERROR_STOP=1", pg.dsn()]
    subprocess.run(psql, input=console.post("/emergency/preview")["sql"], text=True, capture_output=True, check=True)
    assert_takes_writes(pg, console)


def holds_of(job):
    return " ".join(hold["detail"] for hold in job["freeze_goal"]["holds"])


@pytest.mark.long
def test_a_job_that_leaves_the_age_where_it_was_fails_and_says_what_holds_it(new_pg, new_console, flavour):
    pg = new_pg(flavour, autovacuum_freeze_max_age=MAX_AGE, autovacuum_naptime="1h")
    pg.admin("ALTER DATABASE template1 IS_TEMPLATE false", "DROP DATABASE template1")
    with contextlib.closing(pg.connect()) as session:
        session.execute("CREATE TEMP TABLE scratch (id int)")
        pg.use_xids(MAX_AGE + 1000)
        console = new_console(pg).ready()
        notes, job = " ".join(console.post("/emergency/preview")["notes"]), run_plan(console)
        assert (job["state"], set(job["step_counts"])) == ("failed", {"succeeded"})
    assert job["reason"]["detail"].startswith("The age has not fallen")
    for cause in ("scratch in database app belongs to", "The action role may not vacuum", "template0 is old"):
        assert (cause in notes, cause in holds_of(job)) == (True, True)
    [row] = console.audit(kind=["job"])
    assert (row["state"], row["error"]) == ("failed", job["reason"])


@pytest.mark.long
def test_the_job_waits_for_a_vacuum_that_it_may_not_cancel_and_outlives_its_console(new_pg, new_console):
    pg = old_server(new_pg, "stock")
    throttled_old_table(pg, "old")
    pg.use_xids(MAX_AGE + 1000)
    pid = until(lambda: pg.vacuum_pid("old"))
    console = new_console(pg).ready()
    console.post("/emergency", 202)
    job = plan_job(console, lambda job: "may not cancel it" in holds_of(job))
    assert (job["state"], job["remaining_seconds"], f"pid {pid}" in holds_of(job)) == ("running", None, True)
    assert console.http.post(f"/jobs/{job['id']}/cancel").is_success
    assert plan_job(console, lambda job: job["state"] in ENDED)["state"] == "cancelled"

    console.post("/emergency", 202)
    plan_job(console, holds_of)
    console.stop()
    assert pg.vacuum_pid("old") == pid
    pg.admin("GRANT pg_signal_autovacuum_worker TO owner")
    job = plan_job(new_console(pg).ready(), lambda job: job["state"] in ENDED)
    assert (job["state"], server_age(pg) < MAX_AGE) == ("succeeded", True)


def test_the_cancel_hits_only_an_autovacuum_that_keeps_the_waiter_from_that_table(new_pg):
    pg = new_pg("stock")
    pid = pg.anti_wraparound_vacuum("t")
    pg.sql("CREATE TABLE other ()")
    oid, other_oid = (pg.value(f"SELECT '{name}'::regclass::oid") for name in ("t", "other"))

    def cancels(*target):
        return pg.admin(statements.cancel_blocking_autovacuum(*target)) == [(True,)]

    with pg.connect() as holder, holder.transaction():
        holder.execute("LOCK other IN SHARE MODE")
        with pg.sending("VACUUM other") as waiter:
            assert not cancels(holder.info.backend_pid, waiter, other_oid)
            assert not cancels(pid, waiter, other_oid)
    with pg.sending("VACUUM t") as waiter:
        assert not cancels(pid, waiter, other_oid)
        assert cancels(pid, waiter, oid)
        until(lambda: pg.value("SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 't'"))


@pytest.mark.long
def test_a_table_that_was_never_analyzed_is_measured_unless_that_would_wait(new_pg, new_console, flavour):
    pg = old_server(new_pg, flavour, autovacuum_naptime="1h")
    pg.sql("CREATE TABLE t WITH (fillfactor = 10) AS SELECT generate_series(1, 300000) AS id")
    pg.use_xids(MAX_AGE + 1000)
    freeze_all_but(pg, "t")
    size_bytes = pg.value("SELECT pg_relation_size('t')")
    assert (pg.value("SELECT relpages FROM pg_class WHERE relname = 't'"), size_bytes > 100 << 20) == (0, True)
    console = new_console(pg).ready()
    with pg.locked("t"):
        assert console.post("/emergency/preview")["relations"] == 1
    assert "lock timeout" not in pg.logged
    plan = console.post("/emergency/preview")
    assert (plan["size_bytes"], plan["most_seconds"] > 1) == (size_bytes, True)


@pytest.mark.long
def test_a_database_that_is_older_than_all_its_tables_is_brought_up_to_date(new_pg, new_console):
    pg = old_server(new_pg, "stock", autovacuum_naptime="1h")
    pg.use_xids(MAX_AGE + 1000)
    for database in ("app", "postgres"):
        # This is how autovacuum leaves a database until its worker has been through every table.
        pg.admin("VACUUM (FREEZE, SKIP_DATABASE_STATS)", database=database)
    assert server_age(pg) > MAX_AGE
    job = run_plan(new_console(pg).ready())
    assert (job["state"], job["step_count"], server_age(pg) < MAX_AGE) == ("succeeded", 2, True)


@pytest.mark.long
def test_the_job_ends_if_the_vacuum_that_it_waits_for_has_stalled(new_pg, new_console):
    pg = old_server(new_pg, "stock", autovacuum_naptime="1h")
    throttled_old_table(pg, "old")
    pg.use_xids(MAX_AGE + 1000)
    freeze_all_but(pg, "old")
    with pg.connect() as reader, reader.transaction():
        # The cursor pins the first page, which has to be frozen.
        reader.execute("DECLARE pinning CURSOR FOR SELECT * FROM old; FETCH 1 FROM pinning")
        pg.admin("ALTER SYSTEM SET autovacuum_naptime = 1", "SELECT pg_reload_conf()")
        pid = until(lambda: pg.vacuum_pid("old"))
        console = new_console(pg).ready()
        console.vacuum(pid, where=lambda run: run["stall"])
        job = run_plan(console)
    assert (job["state"], f"(pid {pid}) holds public.old" in holds_of(job)) == ("failed", True)
    assert "It has stalled" in holds_of(job)
