"""The console's predictions for parallel autovacuum, against what the server then does."""

from datetime import datetime

import pytest

from tests.support.waiting import until

SETTING, RELOPTION = "autovacuum_max_parallel_workers", "autovacuum_parallel_workers"


def parallelism(console, name):
    return console.get(f"{console.base}/tables/{console.table(name)['id']}/parallelism")


def autovacuum(pg, console, name, options=""):
    """Has one run, and gives it."""
    table_id = console.table(name)["id"]
    pg.sql(f"ALTER TABLE {name} SET (autovacuum_enabled = on, autovacuum_vacuum_scale_factor = 0 {options})")

    def done():
        runs = console.runs(table_id=table_id, outcome="succeeded")["items"]
        return next((r for r in runs if r["started_by"] == "autovacuum" and r["record"]["index_passes"]), None)

    run = until(done, timeout=90)
    pg.sql(f"ALTER TABLE {name} SET (autovacuum_enabled = off)")
    return run


@pytest.mark.long
def test_the_predicted_workers_are_the_ones_that_autovacuum_gets(new_pg, new_console):
    pg = new_pg()
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()

    def check(name, planned, launched, limit, settings, reloption=None, indexes=4, also=()):
        pg.dirty_table(name, indexes)
        pg.sql("SELECT", *also)
        console.http.patch(f"{console.base}/settings", json={"set": settings}).raise_for_status()
        if reloption is not None:
            table = console.table(name)
            notes = console.preview(table, set={RELOPTION: reloption}).json()["notes"]
            assert notes[0].startswith(f"Workers for its autovacuum: {launched},")
            console.alter(table, set={RELOPTION: reloption}).raise_for_status()
        plan = parallelism(console, name)["plan"]
        assert (plan["planned"], plan["launched"], plan["caps"][0]["name"]) == (planned, launched, limit)
        record = autovacuum(pg, console, name)["record"]
        assert (record["workers_planned"], record["workers_launched"]) == (planned, launched)
        assert "dead_tuples" in record["triggers"]

    check("off", 0, 0, SETTING, {"max_parallel_workers": 8})
    check("server", 2, 2, SETTING, {SETTING: 2})
    check("own", 1, 1, RELOPTION, {SETTING: 8}, reloption=1)
    check("none", 0, 0, RELOPTION, {SETTING: 8}, reloption=0)
    small = "CREATE INDEX ON few (c) WHERE c < 999", "CREATE INDEX ON few USING brin (c)"
    check("few", 1, 1, "indexes", {SETTING: 8}, reloption=5, indexes=2, also=small)
    pg.admin("ALTER DATABASE app SET max_parallel_workers = 1")
    check("pool", 3, 1, "max_parallel_workers", {SETTING: 8})
    pg.admin("ALTER DATABASE app RESET ALL", "ALTER SYSTEM SET max_worker_processes = 3")
    pg.stop()
    pg.start()
    started_at = pg.value("SELECT pg_postmaster_start_time()")
    until(lambda: datetime.fromisoformat(console.server["capabilities"]["started_at"]) == started_at)
    check("slots", 3, 2, "max_worker_processes", {SETTING: 8})


def test_a_measured_run_says_when_the_cost_limit_leaves_little_to_win(new_pg, new_console):
    pg = new_pg()
    for name in ("throttled", "free"):
        pg.dirty_table(name)
    console = new_console(pg).ready()
    assert parallelism(console, "throttled")["gain"] is None
    run = autovacuum(pg, console, "throttled", ", autovacuum_vacuum_cost_delay = 50, autovacuum_vacuum_cost_limit = 10")
    gain = parallelism(console, "throttled")["gain"]
    assert (gain["run_id"], gain["bound_by"], gain["workers"]) == (run["id"], "cost_limit", 3)
    assert gain["most_speedup"] <= 1 / gain["asleep_share"]

    autovacuum(pg, console, "free", ", autovacuum_vacuum_cost_delay = 0")
    gain = parallelism(console, "free")["gain"]
    assert (gain["bound_by"] != "cost_limit", gain["asleep_share"], 1 < gain["most_speedup"] <= 4) == (True, 0, True)


def test_a_stock_server_says_that_it_has_none(pg, console, name):
    pg.dirty_table(name, rows=500)
    found = parallelism(console, name)
    if pg.patched:
        assert (found["plan"]["large_indexes"], found["plan"]["min_index_bytes"]) == (0, 512 * 1024)
    else:
        assert (found["plan"], "PostgreSQL 19" in found["why_no_plan"]["hint"]) == (None, True)
