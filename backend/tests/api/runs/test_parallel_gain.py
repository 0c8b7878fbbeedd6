"""Compares the console's predictions for parallel autovacuum with what the server then does."""

import re

import pytest

from tests.support.waiting import until

SETTING, RELOPTION = "autovacuum_max_parallel_workers", "autovacuum_parallel_workers"


def parallelism(console, name):
    return console.get(f"{console.base}/tables/{console.table(name)['id']}/parallelism")


def autovacuum(pg, console, name, options=""):
    """Lets autovacuum process the table once, and returns that run."""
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
    pg = new_pg(max_worker_processes=3, max_parallel_workers=8)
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

    small = "CREATE INDEX ON few (c) WHERE c < 999", "CREATE INDEX ON few USING brin (c)"
    check("few", 1, 1, "indexes", {SETTING: 8}, reloption=5, indexes=2, also=small)
    check("many", 3, 2, "max_worker_processes", {SETTING: 8})


def test_a_measured_run_shows_that_the_cost_limit_bounds_the_gain(new_pg, new_console):
    pg = new_pg()
    pg.dirty_table("throttled")
    console = new_console(pg).ready()
    assert parallelism(console, "throttled")["gain"] is None
    run = autovacuum(pg, console, "throttled", ", autovacuum_vacuum_cost_delay = 50, autovacuum_vacuum_cost_limit = 10")
    gain = parallelism(console, "throttled")["gain"]
    assert (gain["run_id"], gain["bound_by"], gain["workers"]) == (run["id"], "cost_limit", 3)
    assert gain["most_speedup"] <= 1 / gain["asleep_share"]


def test_only_a_server_with_parallel_autovacuum_has_a_plan(pg, console, name):
    pg.dirty_table(name, rows=500)
    answer = parallelism(console, name)
    if pg.parallel_autovacuum:
        assert (answer["plan"]["large_indexes"], answer["plan"]["min_index_bytes"]) == (0, 512 * 1024)
    else:
        assert (answer["plan"], "PostgreSQL 19" in answer["why_no_plan"]["hint"]) == (None, True)


@pytest.mark.long
def test_workers_are_said_to_shorten_a_throttled_manual_vacuum(pg, console, name):
    pg.dirty_table(name)
    table_id = console.table(name, where=lambda table: len(table["indexes"]) == 4)["id"]
    with pg.running(f"VACUUM (PARALLEL 0) {name}", delay_ms=25) as pid:
        run_id = console.vacuum(pid)["id"]
        ended = console.wait_for(f"runs/{run_id}", lambda run: run["ended_at"])
    assert ended["table_id"] == table_id
    assert re.match(
        r"With 2 parallel workers it could be up to (1\.[2-9]|2\.0) times", ended["slowness"]["workers_note"]
    )


def test_the_workers_of_a_throttled_manual_vacuum_sleep_at_once(pg, console, name):
    # A worker leaves when the indexes run out, so each index must outlast the wait for the console's verdict.
    pg.dirty_table(name, rows=250_000)
    with pg.running(f"VACUUM (PARALLEL 2) {name}", delay_ms=100) as pid:
        sleeping = (
            f"SELECT count(*) FROM pg_stat_activity WHERE {pid} IN (pid, leader_pid) AND wait_event = 'VacuumDelay'"
        )
        until(lambda: pg.value(sleeping) == 3)
        # A sweep may have met the table before it had all its indexes.
        console.vacuum(pid, lambda run: len(run["indexes"]) == 4)
        run = console.vacuum(pid, lambda run: len(run["workers"]) == 2 and (run["slowness"] or {}).get("verdict"))
    assert "could shorten its sleep" in run["slowness"]["workers_note"]


def test_a_run_has_the_indexes_of_its_table_and_not_those_of_the_last_sweep(pg, console, name):
    pg.dirty_table(name, indexes=2, rows=250_000)
    console.table(name, where=lambda table: len(table["indexes"]) == 2)
    pg.sql(f"DROP INDEX {name}_a_idx", f"CREATE INDEX ON {name} (b)", f"CREATE INDEX ON {name} (c)")
    expected = {f"{name}_{column}_idx" for column in ("id", "b", "c")}
    with pg.running(f"VACUUM (PARALLEL 0) {name}", delay_ms=100) as pid:
        run_id = console.vacuum(pid, lambda run: {index["name"] for index in run["indexes"]} == expected)["id"]
    ended = console.wait_for(f"runs/{run_id}", lambda run: run["ended_at"])
    assert {index["name"] for index in ended["indexes"]} == expected
