"""Consoles that share a PostgreSQL store."""

import signal

from tests.support.postgres import PASSWORD
from tests.support.waiting import until

SLOW = {"cost_delay_ms": 100, "cost_limit": 1}


def shared_store(new_pg):
    store = new_pg("stock")
    store.admin(f"ALTER ROLE owner PASSWORD '{PASSWORD}'")
    url = f"postgresql://owner:{PASSWORD}@127.0.0.1:{store.port}/app"
    return store, {"PGVAC_STORE": url, "PGVAC_SECRET_KEY": "A" * 43 + "="}


def test_one_console_owns_a_server_and_another_takes_over(new_pg, new_console):
    pg, (_, env) = new_pg(), shared_store(new_pg)
    pg.dirty_table("t")
    first = new_console(pg, env=env, folder="first").ready()
    second = new_console(pg, env=env, folder="second").ready()
    table = second.table("t")
    job_id = second.start_job(table, **SLOW)
    assert second.vacuum(until(lambda: pg.vacuum_pid("t")))["job_id"] == job_id
    until(lambda: pg.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'watcher'") == 1)

    first.stop(signal.SIGKILL)
    assert second.job(job_id)["state"] == "interrupted"
    assert second.ready().run_job(table)["state"] == "succeeded"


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
