"""Nothing is lost when the store, a server or a console fails."""

import contextlib
import resource
import signal
import socket
from collections import Counter

import pytest

from tests.support.console import SLOW, problem, shared_store
from tests.support.proxies import Proxy
from tests.support.waiting import until


def ready(console):
    return console.http.get(f"{console.url}/readyz").status_code == 200


@pytest.mark.long
def test_a_full_store_refuses_changes_and_then_catches_up(new_pg, new_console):
    pg = new_pg(autovacuum="off")
    pg.sql("CREATE TABLE t (n int)")
    console = new_console(pg).ready()
    table = console.table("t")
    console.alter(table, set={"autovacuum_vacuum_threshold": 1}).raise_for_status()
    # The limit leaves room for the console's log, but for no page of the store.
    resource.prlimit(console.process.pid, resource.RLIMIT_FSIZE, (16_000, resource.RLIM_INFINITY))
    until(lambda: not ready(console))
    pg.sql(*["VACUUM t"] * 20)
    assert "store failed" in problem(console.alter(table, set={"autovacuum_vacuum_threshold": 2}), 503)
    assert "store failed" in problem(console.submit(table), 503)
    assert pg.reloptions("t") == ["autovacuum_vacuum_threshold=1"]
    until(lambda: console.server["state"] == "stale")

    resource.prlimit(console.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: ready(console))
    assert console.ready().runs(20, table_id=table["id"])["total"] == 20
    assert [change["state"] for change in console.changes()] == ["applied"]


def test_a_database_or_a_server_that_hangs_holds_up_no_other(new_pg, new_console):
    pg = new_pg()
    pg.admin("CREATE DATABASE hung")
    dsn = f"{pg.dsn(user='watcher')} connect_timeout=600"
    with socket.create_server(("127.0.0.1", 0)) as mute, pg.connect("hung", "postgres") as holder, holder.transaction():
        holder.execute("LOCK pg_class")
        pg.admin("CREATE DATABASE later")
        console = new_console(
            dsn, f"host=127.0.0.1 port={mute.getsockname()[1]} connect_timeout=600", "--name", "a", "--name", "b"
        )

        def swept():
            servers = console.get("/servers")["items"]
            return [(s["state"], [d["name"] for d in s["databases"] if d["swept_at"]]) for s in servers]

        until(lambda: swept() == [("up", ["app", "later", "postgres"]), ("connecting", [])])
        assert console.stop() == 0


@pytest.mark.long
@pytest.mark.parametrize("fault", ["killed", "cut off"])
def test_of_three_consoles_each_owns_a_third_and_two_take_over_from_the_third(new_pg, new_console, fault):
    pg, (store, env) = new_pg(log_statement="all"), shared_store(new_pg)
    pg.dirty_table("slow")
    pg.sql("CREATE TABLE quick ()")
    with contextlib.closing(Proxy(store.port)) as link:
        through = env["PGVAC_STORE"].replace(str(store.port), str(link.port))
        first = new_console(pg, env=env | {"PGVAC_STORE": through}, folder="first").ready()
        job_id = first.start_job(first.table("slow"), first.table("quick"), **SLOW)
        until(lambda: pg.vacuum_pid("slow"))
        for number in range(5):
            pg.admin(f"CREATE ROLE watcher{number} LOGIN IN ROLE pg_monitor")
            first.http.post("/servers", json={"dsn": pg.dsn(user=f"watcher{number}")}).raise_for_status()
        second, third = (new_console(pg, env=env, folder=name) for name in ("second", "third"))

        def servers_per_console():
            owners = store.sql("SELECT lease_owner FROM servers WHERE lease_expires_s > extract(epoch FROM now())")
            return sorted(Counter(owners).values())

        until(lambda: servers_per_console() == [2, 2, 2])
        assert third.get(f"/jobs/{job_id}")["state"] == "running"
        if fault == "killed":
            first.stop(signal.SIGKILL)
        link.silent = True
        try:
            until(lambda: servers_per_console() == [3, 3])
            assert [step["state"] for step in second.job(job_id)["steps"]] == ["interrupted", "succeeded"]
            until(lambda: {server["state"] for server in third.get("/servers")["items"]} == {"up"})
            until(lambda: pg.value("SELECT count(*) FROM pg_stat_activity WHERE usename ~ '^watcher'") == 6)
        finally:
            first.stop(signal.SIGKILL)
    assert pg.logged.count("statement: VACUUM (") == 2


def test_a_console_that_starts_leaves_the_servers_of_another_alone(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    new_console(pg, env=env, folder="owner").ready()
    store.sql(
        "CREATE TABLE disturbed ()",
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN INSERT INTO disturbed DEFAULT VALUES; RETURN NULL; END'",
        "CREATE TRIGGER note AFTER UPDATE ON servers FOR EACH ROW"
        " WHEN (NEW.status IS NULL OR NEW.sealed_dsn <> OLD.sealed_dsn) EXECUTE FUNCTION note()",
    )
    new_console(pg, env=env, folder="other")
    assert store.value("SELECT count(*) FROM disturbed") == 0


def test_one_console_wakes_another(new_pg, new_console):
    pg, (store, env) = new_pg(), shared_store(new_pg)
    owner = new_console(pg, "--sweep-seconds", "600", env=env, folder="owner").ready()
    other = new_console(pg, env=env, folder="other")
    until(lambda: store.value("SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN pgvac'") == 2)
    pg.sql("CREATE TABLE fresh ()")
    # An edit has the server's owner sweep at once.
    other.http.patch(other.base, json={"allow_actions": True}).raise_for_status()
    until(lambda: owner.get(f"{owner.base}/tables", search="public.fresh")["total"])
