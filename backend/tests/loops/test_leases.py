"""Consoles that share a PostgreSQL store."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.console import SLOW, shared_store
from tests.support.postgres import PASSWORD
from tests.support.waiting import until


@pytest.mark.long
def test_one_console_owns_a_server_and_another_takes_over(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    pg.dirty_table("t")
    first = new_console(pg, env=env, folder="first").ready()
    second = new_console(pg, env=env, folder="second").ready()
    table = second.table("t")
    job_id = second.start_job(table, **SLOW)
    assert second.vacuum(until(lambda: pg.vacuum_pid("t")))["job_id"] == job_id
    until(lambda: pg.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'watcher'") == 1)

    with second.http.stream("GET", "/stream", params={"server_id": second.server["id"]}) as response:
        assert 'data: "jobs"' in response.iter_lines()

    # Freeze the owner in mid-transaction, with its lease's row locked and its job's connection open.
    with store.connect() as conn, conn.transaction():
        conn.execute("LOCK runs")
        until(
            lambda: store.value(
                "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'INSERT%' AND wait_event_type = 'Lock'"
            )
        )
        os.kill(first.process.pid, signal.SIGSTOP)
    try:
        assert second.job(job_id)["state"] == "interrupted"
        until(lambda: pg.vacuum_pid("t") is None, timeout=10)
    finally:
        first.stop(signal.SIGKILL)
    assert second.ready().run_job(table)["state"] == "succeeded"


def test_two_consoles_change_a_setting_in_turn(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    given = pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions"
    consoles = [new_console(*given, env=env, folder=folder).ready() for folder in ("first", "second")]
    name = "autovacuum_vacuum_cost_limit"
    # The consoles' own loops may wait for that table too.
    waiting = (
        "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)"
        " WHERE NOT granted AND (query ~ '^INSERT INTO changes' OR objsubid = 2)"
    )

    def change(console, value):
        return console.http.patch(f"{console.base}/settings", json={"set": {name: value}}).raise_for_status().json()

    # A change is held between reading the old value and writing the new one.
    with ThreadPoolExecutor() as pool, store.connect() as conn, conn.transaction():
        conn.execute("LOCK changes IN EXCLUSIVE MODE")
        made = []
        for console, value in zip(consoles, (700, 900), strict=True):
            made.append(pool.submit(change, console, value))
            until(lambda: store.value(waiting) == len(made))
    assert [future.result()["before"] for future in made] == [{name: None}, {name: "700"}]


def test_a_job_outlasts_a_restart_of_the_store(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    pg.dirty_table("t")
    console = new_console(pg, env=env).ready()
    job_id = console.start_job(console.table("t"), parallel=0, cost_delay_ms=10, cost_limit=1)
    until(lambda: pg.vacuum_pid("t"))
    store.stop()
    until(lambda: "cannot renew" in console.output and "store failed" in console.output.partition(f"job {job_id}")[2])
    store.start()
    assert console.job(job_id)["state"] == "succeeded"


@pytest.mark.long
def test_an_owner_that_cannot_renew_stops_acting(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    pg.dirty_table("t")
    console = new_console(pg, env=env).ready()
    job_id = console.start_job(console.table("t"), **SLOW)
    until(lambda: pg.vacuum_pid("t"))
    store.stop()
    until(lambda: pg.vacuum_pid("t") is None, timeout=30)
    assert console.http.get(f"{console.url}/healthz").status_code == 503
    store.start()
    assert console.job(job_id)["state"] == "interrupted"
    assert PASSWORD not in console.output
