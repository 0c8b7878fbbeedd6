import re
import subprocess

import pytest

from tests.support.console import problem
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
    until(lambda: console.get(f"/jobs/{job_id}")["ended_at"], timeout=150)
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
