"""A passing connection error ends no job, a lasting one ends it once, and no job hangs."""

import contextlib
import os
import signal
import socket
import sqlite3
import time

import psycopg
import pytest

from tests.support.console import ENDED, SLOW, shared_store
from tests.support.postgres import PASSWORD
from tests.support.proxies import Proxy
from tests.support.waiting import until


def tcp_dsn(port, user="postgres"):
    return f"host=127.0.0.1 port={port} user={user} dbname=postgres password={PASSWORD} sslmode=disable"


def fatal_count(pg):
    """This leaves out the test's own pings of the starting server, which may be logged after it is ready."""
    return pg.logged.count("FATAL:") - pg.logged.count("FATAL:  the database system is starting up")


def create_tables(pg, console, count, database="app"):
    pg.sql(*(f"CREATE TABLE t{n} ()" for n in range(count)), database=database)
    console.table(f"t{count - 1}", database)
    return console.get(f"{console.base}/tables", database=database, search="public.t", limit=count)["items"]


def wait_for_reason(console, job_id, words):
    job = console.job(job_id, lambda job: job["state"] in ENDED or words in (job["reason"] or {}).get("detail", ""))
    assert (job["state"] in ENDED, job["remaining_seconds"]) == (False, None), job["reason"]
    return job


def cancel(console, job_id):
    console.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
    return console.job(job_id)


@pytest.fixture
def proxied(new_pg, new_console):
    """Starts a slow vacuum with another step after it, through a proxy between the console and the server."""
    pg = new_pg("stock")
    pg.admin(f"ALTER ROLE postgres PASSWORD '{PASSWORD}'")
    pg.dirty_table("slow")
    pg.sql("CREATE TABLE quick ()")
    with contextlib.closing(Proxy(pg.port)) as proxy:
        console = new_console(tcp_dsn(proxy.port), "--allow-actions").ready()
        job_id = console.start_job(console.table("slow"), console.table("quick"), **SLOW)
        console.vacuum(until(lambda: pg.vacuum_pid("slow")))
        yield pg, proxy, console, job_id


@pytest.mark.long
@pytest.mark.parametrize("lost", ["every connection", "the job's"])
def test_a_proxy_that_loses_the_server_strands_no_job(proxied, lost):
    pg, proxy, console, job_id = proxied
    if lost == "every connection":
        proxy.strand()
        pg.stop()
        pg.start()
    else:
        proxy.strand(b"pgvac job")
    until(lambda: console.get(f"/jobs/{job_id}")["steps"][0]["state"] == "interrupted", timeout=30)
    assert [step["state"] for step in console.job(job_id)["steps"]] == ["interrupted", "succeeded"]


@pytest.mark.long
def test_a_statement_whose_answer_never_comes_is_settled_by_what_it_did(proxied):
    pg, proxy, console, job_id = proxied
    cancel(console, job_id)
    with pg.locked("quick", "SHARE"):
        job_id = console.start_job(console.table("quick"), cancel_autovacuum=True)
        until(lambda: pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        proxy.strand(b"pgvac job", close_upstream=False)
    job = console.job(job_id)
    assert (job["state"], "answer was lost" in job["reason"]["detail"]) == ("succeeded", True)


@pytest.mark.long
@pytest.mark.parametrize("server", ["answers", "is silent"])
def test_cancel_ends_a_job_whose_connection_is_dead(proxied, server):
    pg, proxy, console, job_id = proxied
    proxy.strand(b"pgvac job", close_upstream=False)
    proxy.silent, before = server == "is silent", proxy.connections
    job = cancel(console, job_id)
    assert proxy.connections - before < 20
    if server == "answers":
        assert (job["step_counts"], pg.vacuum_pid("slow")) == ({"cancelled": 2}, None)
    else:
        assert (job["state"], "may still be running" in job["reason"]["detail"]) == ("interrupted", True)


@pytest.mark.long
def test_cancel_ends_a_job_that_is_still_connecting(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        action_dsn = f"{tcp_dsn(mute.getsockname()[1])} connect_timeout=600"
        console = new_console(pg.dsn(), "--action-dsn", action_dsn, "--allow-actions").ready()
        job_id = console.start_job(console.table("t"))
        console.job(job_id, lambda job: job["current"])
        assert cancel(console, job_id)["state"] == "cancelled"


@pytest.mark.long
def test_a_quiet_statement_is_left_alone_while_the_server_refuses_others(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg).ready()
    table = console.table("t")
    with pg.locked("t", "SHARE"):
        pg.admin("ALTER ROLE watcher CONNECTION LIMIT 1")
        job_id = console.start_job(table, cancel_autovacuum=True, lock_wait_seconds=600)
        until(lambda: fatal_count(pg) >= 2)
        pg.admin("ALTER ROLE watcher CONNECTION LIMIT -1")
        last_check = (
            "SELECT max(query_start) FROM pg_stat_activity WHERE usename = 'watcher' AND query ~ 'single_row LEFT JOIN'"
        )
        check_times = set()
        until(lambda: check_times.add(pg.value(last_check)) or len(check_times - {None}) >= 3, timeout=60)
    job = console.job(job_id)
    assert (job["state"], job["reason"]) == ("succeeded", None)


@contextlib.contextmanager
def no_free_connection(pg):
    """Takes all of the 12 connections but the collector's."""
    with contextlib.ExitStack() as stack:

        def is_full():
            with contextlib.suppress(psycopg.OperationalError):
                while True:
                    held.append(stack.enter_context(pg.connect(user="postgres")))
            # A sweep's connection would come free again.
            others = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND usename <> user"
            return len(held) + 1 == 12 == len(held) + held[0].execute(others).fetchone()[0]

        held = []
        until(is_full)
        yield


@pytest.mark.long
def test_two_hundred_steps_outwait_a_full_server(new_pg, new_console):
    pg = new_pg("stock", max_connections=12)
    console = new_console(pg, "--sweep-seconds", "600").ready()
    many = create_tables(pg, console, 200)
    with no_free_connection(pg):
        before, began = fatal_count(pg), time.monotonic()
        job_id = console.start_job(*many)
        assert "max_connections" in wait_for_reason(console, job_id, "Waiting")["reason"]["hint"]
        until(lambda: time.monotonic() - began > 25)
        assert console.get(f"/jobs/{job_id}")["step_counts"] == {"running": 1, "queued": 199}
        assert fatal_count(pg) - before < 12
    until(lambda: console.get(f"/jobs/{job_id}")["state"] in ENDED, timeout=180)
    assert console.job(job_id)["step_counts"] == {"succeeded": 200}


def test_a_job_outwaits_connection_limits_and_a_closed_database(new_pg, new_console):
    pg = new_pg("stock")
    pg.admin("CREATE DATABASE other OWNER owner")
    console = new_console(pg).ready("app", "other")
    [here], [there] = create_tables(pg, console, 1), create_tables(pg, console, 1, "other")
    for change, words, hint in (
        ("ROLE owner CONNECTION LIMIT {}", "too many connections for role", "ALTER ROLE"),
        ("DATABASE app CONNECTION LIMIT {}", "too many connections for database", "ALTER DATABASE"),
    ):
        pg.admin(f"ALTER {change.format(0)}")
        job_id = console.start_job(here, full=True, confirm="VACUUM FULL")
        assert hint in wait_for_reason(console, job_id, words)["reason"]["hint"]
        pg.admin(f"ALTER {change.format(-1)}")
        job = console.job(job_id)
        assert (job["state"], job["reason"]) == ("succeeded", None)

    with pg.locked("t0"):
        pg.admin("ALTER ROLE owner CONNECTION LIMIT 0")
        job_id = console.start_job(here, there)
        pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS false", "ALTER ROLE owner CONNECTION LIMIT -1")
    # The closed database holds up no other.
    job = console.job(job_id, lambda job: job["steps"][1]["state"] in ENDED and (job["reason"] or job["ended_at"]))
    assert [step["state"] for step in job["steps"]] == ["running", "succeeded"]
    assert "ALLOW_CONNECTIONS" in wait_for_reason(console, job_id, "not currently accepting")["reason"]["hint"]
    pg.admin("ALTER DATABASE app ALLOW_CONNECTIONS true")
    assert console.job(job_id)["step_counts"] == {"succeeded": 2}


@pytest.mark.long
def test_a_lasting_connection_error_ends_all_its_steps_at_once(new_pg, new_console):
    pg = new_pg("stock")
    pg.admin(f"ALTER ROLE owner PASSWORD '{PASSWORD}'", "CREATE DATABASE doomed OWNER owner")
    action_dsn = tcp_dsn(pg.port, "owner")
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", action_dsn, "--allow-actions").ready("app", "doomed")
    kept, doomed = create_tables(pg, console, 30), create_tables(pg, console, 30, "doomed")

    pg.admin("ALTER ROLE owner PASSWORD 'another'")
    job = console.run_job(*kept, *doomed)
    assert (job["step_counts"], "password" in job["reason"]["hint"]) == ({"failed": 60}, True)
    assert fatal_count(pg) <= 4

    job_id = console.start_job(*doomed, *kept)
    pg.admin("DROP DATABASE doomed WITH (FORCE)", f"ALTER ROLE owner PASSWORD '{PASSWORD}'")
    job = console.job(job_id)
    assert (job["step_counts"], "dropped" in job["reason"]["hint"]) == ({"failed": 30, "succeeded": 30}, True)
    assert fatal_count(pg) <= 14


@pytest.mark.long
def test_jobs_outwait_a_server_that_comes_back_as_a_standby_and_is_promoted(new_pg, new_console):
    pg = new_pg("stock")
    console = new_console(pg).ready()
    many = create_tables(pg, console, 3)
    pg.admin("ALTER ROLE owner CONNECTION LIMIT 0")
    job_ids = [console.start_job(*many), console.start_job(*many, full=True, confirm="VACUUM FULL")]
    for job_id in job_ids:
        wait_for_reason(console, job_id, "too many connections")
    pg.stop()
    (pg.data / "standby.signal").touch()
    pg.start()
    for job_id in job_ids:
        wait_for_reason(console, job_id, "standby")
    pg.admin("SELECT pg_promote()", "ALTER ROLE owner CONNECTION LIMIT -1")
    assert [console.job(job_id)["step_counts"] for job_id in job_ids] == [{"succeeded": 3}] * 2


def test_a_queued_vacuum_full_does_not_start_after_a_long_absence(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg, "--max-jobs", "1").ready()
    table = console.table("t")
    with pg.locked("t"):
        console.job(console.start_job(table, lock_wait_seconds=600), lambda job: job["reason"])
        full, plain = console.start_job(table, full=True, confirm="VACUUM FULL"), console.start_job(table)
        console.stop()
    with contextlib.closing(sqlite3.connect(console.data_dir / "pgvac.db")) as store, store:
        store.execute("UPDATE watches SET document = json_set(document, '$.snapshot.at', '2020-01-01T00:00:00Z')")
    console = new_console(pg)
    assert [console.job(job_id)["state"] for job_id in (full, plain)] == ["interrupted", "succeeded"]


@contextlib.contextmanager
def suspended(console):
    os.kill(console.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(console.process.pid, signal.SIGCONT)


@pytest.mark.long
@pytest.mark.parametrize("store", ["SQLite", "PostgreSQL"])
def test_the_only_console_goes_on_with_its_job_after_it_was_stopped(new_pg, new_console, store):
    pg, env = new_pg("stock"), shared_store(new_pg)[1] if store == "PostgreSQL" else None
    pg.dirty_table("t", rows=200_000, indexes=0)
    console = new_console(pg, env=env).ready()
    job_id = console.start_job(console.table("t"), **SLOW)
    pid = until(lambda: pg.vacuum_pid("t"))
    with suspended(console):
        time.sleep(14)  # This outlasts the lease.
    checks = set()
    until(lambda: checks.add(console.server["checked_at"]) or len(checks) >= 3)
    assert (pg.vacuum_pid("t"), console.get(f"/jobs/{job_id}")["state"]) == (pid, "running")
    assert "cannot renew" not in console.output or store == "PostgreSQL"
    assert cancel(console, job_id)["state"] == "cancelled"


@pytest.mark.long
def test_a_console_that_wakes_after_another_took_over_sends_nothing(new_pg, new_console):
    pg, (_, env) = new_pg("stock", log_statement="all"), shared_store(new_pg)
    pg.sql("CREATE TABLE a ()", "CREATE TABLE b ()")
    first = new_console(pg, env=env, folder="first").ready()
    second = new_console(pg, env=env, folder="second")
    a, b = first.table("a"), first.table("b")
    with contextlib.ExitStack() as lock:
        lock.enter_context(pg.locked("a"))
        job_id = first.start_job(a, b, cancel_autovacuum=True, lock_wait_seconds=600)
        until(lambda: pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        with suspended(first):
            lock.close()
            # Its answer waits in the first console's socket, and the next step is the first thing that it would do.
            assert second.job(job_id)["step_counts"] == {"succeeded": 2}
    until(lambda: pg.value("SELECT count(*) FROM pg_stat_activity WHERE usename IN ('watcher', 'owner')") == 1)
    assert first.job(job_id)["step_counts"] == {"succeeded": 2}
    assert first.stop() == 0
    assert pg.logged.count("statement: VACUUM (") == 2


@pytest.mark.long
@pytest.mark.parametrize("slot", [False, True])
def test_a_lag_limit_waits_for_a_standby_that_has_disconnected(new_pg, new_console, slot):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE a ()", "CREATE TABLE b ()")
    standby, console = new_pg("stock", launch=False).follow(pg), new_console(pg).ready()
    a, b, terms = console.table("a"), console.table("b"), {"lag_limit": {"max_bytes": 1 << 30}}
    if slot:
        pg.admin("SELECT pg_create_physical_replication_slot(name) FROM unnest('{far,unused}'::name[]) name")
        standby.admin("ALTER SYSTEM SET primary_slot_name = far", "SELECT pg_reload_conf()")
        until(lambda: pg.value("SELECT count(restart_lsn) FROM pg_replication_slots"))
        standby.stop()
        job_id = console.start_job(a, b, terms=terms)
    else:
        with pg.locked("a"):
            job_id = console.start_job(a, b, terms=terms, lock_wait_seconds=600)
            console.job(job_id, lambda job: job["reason"])
            standby.stop()
    wait_for_reason(console, job_id, "slot far is not connected" if slot else "walreceiver is not connected")
    console.stop()
    console = new_console(pg).ready()
    wait_for_reason(console, job_id, "is not connected")
    assert pg.value("SELECT pg_stat_get_vacuum_count('b'::regclass)") == 0
    standby.start()
    assert console.job(job_id)["step_counts"] == {"succeeded": 2}
