import re
import subprocess

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def test_a_healthy_server_has_nothing_to_freeze(console):
    console.seen("emergency", lambda plan: plan["holders"] == [])
    assert "No relation" in problem(console.http.post(f"{console.base}/emergency"), 409)


@pytest.mark.long
@pytest.mark.timeout(420)
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_cluster_that_refuses_xids_takes_writes_again(new_pg, new_console, flavour, by_hand):
    pg = new_pg(flavour, wal_level="logical", autovacuum_naptime="1h", log_statement="all")
    pg.admin("ALTER DATABASE template0 ALLOW_CONNECTIONS true", 'CREATE DATABASE "it\'s \\=odd"')
    pg.sql("CREATE TABLE t (n int PRIMARY KEY)")
    pg.run_out_of_xids()
    console = new_console(pg.dsn(), "--allow-actions").ready()
    [holder] = console.seen("emergency", lambda plan: plan["holders"])["holders"]
    assert "Release it first" in problem(console.http.post(f"{console.base}/emergency"), 409)
    console.clear(**holder["clearances"][0])
    console.seen("emergency", lambda plan: not plan["holders"])

    plan = console.post("/emergency/preview")
    assert (plan["obstacle"], plan["follow_ups"]) == (None, 1)
    if by_hand:
        command = [pg.bindir / "psql", "-X", "-v", "ON_ERROR_STOP=1", pg.dsn()]
        subprocess.run(command, input=plan["sql"], text=True, capture_output=True, check=True)
    else:
        console.post("/emergency", 202)
        assert "under way" in problem(console.http.post(f"{console.base}/emergency"), 409)
        until(lambda: console.get(f"{console.base}/emergency")["follow_up"]["state"] == "succeeded", timeout=300)
        *freezing, last = re.findall(r"statement: (VACUUM .*)", pg.logged)
        assert all(re.match(r"VACUUM \(INDEX_CLEANUP OFF, TRUNCATE false, VERBOSE, SKIP_LOCKED\)", s) for s in freezing)
        assert "INDEX_CLEANUP ON" in last
    console.seen("emergency", lambda plan: plan["ages"]["xid_age"] < plan["forcing"]["xid_age"])
    assert pg.sql("INSERT INTO t VALUES (2) RETURNING n") == [(2,)]
