import contextlib

import psycopg
import pytest

from tests.support.console import problem
from tests.support.waiting import until


def confirm_clearance(console, plan, **body):
    return console.http.post(
        f"{console.base}/clearances", json={"seen": plan["seen"], "confirm": plan["confirmation"]} | body
    )


def test_a_session_is_ended_only_when_confirmed_and_still_in_that_transaction(pg, console, name):
    with contextlib.closing(pg.connect()) as conn:
        target = {"action": "terminate", "pid": conn.info.backend_pid}
        conn.execute(f"BEGIN; CREATE TABLE {name} ()")
        plan = console.post("/clearances/preview", **target)
        assert "rolled back" in plan["loses"]
        assert plan["loses"] in problem(confirm_clearance(console, plan, **target, confirm="yes"), 422)
        conn.execute("COMMIT; BEGIN")
        assert "no longer" in problem(confirm_clearance(console, plan, **target), 409)
        # The SQL checks its own target, so it is just as safe when someone copies it and runs it later.
        assert pg.admin(plan["sql"]) == []
        conn.execute("SELECT 1")
        change = console.clear(**target)
        with pytest.raises(psycopg.OperationalError):
            conn.execute("SELECT pg_sleep(10)")
    assert (change["state"], "pg_terminate_backend" in change["sql"]) == ("applied", True)
    problem(console.http.post(f"/changes/{change['id']}/undo"), 409)


def test_a_vacuum_is_cancelled_but_for_a_superusers_vacuum_only_the_sql_is_offered(pg, console, name):
    pg.dirty_table(name)
    with pg.running(f"VACUUM (DISABLE_PAGE_SKIPPING) {name}") as pid:
        until(lambda: pg.vacuum_pid(name))
        console.clear("cancel", pid=pid)
        until(lambda: pg.vacuum_pid(name) is None, timeout=10)
    with pg.running(f"VACUUM (DISABLE_PAGE_SKIPPING) {name}", user="postgres") as pid:
        until(lambda: pg.vacuum_pid(name))
        plan = console.post("/clearances/preview", action="cancel", pid=pid)
        problem(confirm_clearance(console, plan, action="cancel", pid=pid), 403)
        assert (plan["privilege"], pg.admin(plan["sql"])) == ("Superuser", [(True,)])


def test_the_servers_own_processes_are_refused(pg, console):
    pid = pg.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    response = console.http.post(f"{console.base}/clearances/preview", json={"action": "terminate", "pid": pid})
    assert "checkpointer" in problem(response, 422)


def test_a_slot_and_a_prepared_transaction_are_cleared_but_not_a_later_one_of_the_same_name(
    new_pg, new_console, flavour
):
    pg = new_pg(flavour, max_prepared_transactions=2)
    pg.admin("ALTER ROLE owner REPLICATION", "SELECT pg_create_physical_replication_slot('old', true)")
    pg.sql("CREATE TABLE t (n int)")
    console, gid = new_console(pg).ready(), "it's \\ 100%s"

    def prepare(number):
        pg.sql("BEGIN", f"INSERT INTO t VALUES ({number})", f"PREPARE TRANSACTION $${gid}$$")

    prepare(1)
    first = console.post("/clearances/preview", action="commit_prepared", name=gid)
    console.clear("rollback_prepared", name=gid)
    prepare(2)
    problem(confirm_clearance(console, first, action="commit_prepared", name=gid), 409)
    console.clear("commit_prepared", name=gid)
    assert pg.sql("TABLE t") == [(2,)]
    console.clear("drop_slot", name="old")
    assert pg.value("SELECT count(*) FROM pg_replication_slots") == 0
