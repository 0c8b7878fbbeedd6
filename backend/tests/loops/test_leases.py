"""Consoles that share a PostgreSQL store."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.console import SLOW, shared_store
from tests.support.postgres import PASSWORD
from tests.support.waiting import until


def test_a_console_takes_over_an_expired_lease_and_the_old_owner_sends_nothing_more(new_pg, new_console):
    pg, (store, env) = new_pg(log_statement="all"), shared_store(new_pg)
    pg.dirty_table("slow", indexes=0)
    pg.sql("CREATE TABLE quick ()")
    first = new_console(pg, env=env, folder="first").ready()
    second = new_console(pg, env=env, folder="second")
    job_id = second.start_job(first.table("slow"), first.table("quick"), **SLOW)
    until(lambda: pg.vacuum_pid("slow"))

    with pg.frozen(first.process.pid):
        # This saves waiting 12 seconds for the lease to expire. The next test does wait.
        store.sql("UPDATE servers SET lease_expires_s = 0")
        assert [step["state"] for step in second.job(job_id)["steps"]] == ["interrupted", "succeeded"]
        assert pg.vacuum_pid("slow") is None
    # The old owner wakes, finds that it has lost the lease, and closes its monitoring connection.
    until(lambda: pg.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'watcher'") == 1)
    assert first.stop() == 0
    assert [step["state"] for step in second.job(job_id)["steps"]] == ["interrupted", "succeeded"]
    assert pg.logged.count("statement: VACUUM (") == 2


@pytest.mark.long
def test_a_console_takes_over_from_an_owner_that_froze_with_its_lease_locked(new_pg, new_console):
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
        conn.execute("LOCK runs IN SHARE MODE")  # A stronger lock could stop it at a read instead.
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


def test_two_consoles_change_a_setting_one_after_the_other(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    arguments = pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions"
    consoles = [new_console(*arguments, env=env, folder=folder).ready() for folder in ("first", "second")]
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
        futures = []
        for console, value in zip(consoles, (700, 900), strict=True):
            futures.append(pool.submit(change, console, value))
            until(lambda: store.value(waiting) == len(futures))
    assert [future.result()["before"] for future in futures] == [{name: None}, {name: "700"}]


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
