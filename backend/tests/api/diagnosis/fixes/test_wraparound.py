"""Each cause of an age that keeps rising, and the fix that the finding or the emergency plan gives for it."""

import contextlib

import psycopg
import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.old_server import (
    MAX_AGE,
    SLOW_AUTOVACUUM,
    database_age,
    freeze_all_but,
    old_server,
    run_plan,
    server_age,
    throttled_old_table,
)
from tests.support.postgres import BEFORE_19
from tests.support.waiting import until


@pytest.mark.long
def test_an_idle_sessions_temporary_table_is_named_and_ending_the_session_lowers_the_age(new_pg, new_console, flavour):
    pg = old_server(new_pg, flavour)
    with contextlib.closing(pg.connect()) as bystander, contextlib.closing(pg.connect()) as session:
        session.execute("CREATE TEMP TABLE scratch AS SELECT 1 AS id")
        pid = session.info.backend_pid
        console = new_console(pg.dsn(), "--allow-actions").ready()
        # This is far from the 1.5 times that make any other age a finding.
        pg.use_xids(MAX_AGE + 100)
        if pg.major < 16:
            # These versions show a session's backend ID only while it is in a transaction.
            bystander.execute("BEGIN")
        finding = console.finding("wraparound", where=lambda finding: finding["clearances"])
        assert finding["title"].startswith("A temporary table keeps database app from being frozen")
        assert f"scratch in database app belongs to pid {pid}," in " ".join(finding["evidence"])
        assert console.get(f"{console.base}/wraparound")["summary"].startswith("A temporary table keeps")
        [listed] = console.get(f"{console.base}/emergency")["temporary_tables"]
        assert listed["clearances"] == finding["clearances"]

        # The session is ended only in the state that the preview showed.
        target = finding["clearances"][0]
        preview = console.post("/clearances/preview", **target)
        with session.transaction():
            console.post("/clearances", 409, **target, seen=preview["seen"], confirm=preview["confirmation"])
            assert pg.admin(preview["sql"]) == []

        assert database_age(pg) > MAX_AGE
        apply_fix(console, finding)
        until(lambda: server_age(pg) < MAX_AGE)
        with pytest.raises(psycopg.OperationalError):
            session.execute("SELECT")
        bystander.execute("SELECT")
    wait_until_gone(console, finding)


@pytest.mark.long
def test_the_plan_speeds_up_a_throttled_autovacuum_or_takes_over_and_cancels_no_other(new_pg, new_console, flavour):
    pg = old_server(new_pg, flavour)
    throttled_old_table(pg, "old")
    pg.use_xids(MAX_AGE * 16 // 10)
    pid = until(lambda: pg.vacuum_pid("old"))
    throttled_old_table(pg, "young")
    other_pid = pg.slow_autovacuum("young")
    console = new_console(pg.dsn(), "--allow-actions").ready()

    finding = console.finding("wraparound", where=lambda finding: "takes over" in finding["fix"])
    assert f"(pid {pid}) is working on public.old" in " ".join(finding["evidence"])
    page = console.wait_for("emergency", lambda page: page["urgent"]["left_seconds"])
    assert console.vacuum(pid)["id"] in page["run_ids"]
    assert console.vacuum(other_pid)["id"] not in page["run_ids"]
    console.vacuum(pid, where=lambda run: run["remaining_seconds"] and run["sleep"])
    [vacuum] = [vacuum for vacuum in console.post("/emergency/preview")["vacuums"] if vacuum["pid"] == pid]
    assert vacuum["action"] == ("speed_up" if pg.patched else "take_over")

    job = run_plan(console)
    assert (job["state"], server_age(pg) < MAX_AGE) == ("succeeded", True)
    assert job["reason"]["detail"].startswith("The XID age fell from 16")
    assert pg.vacuum_pid("young") == other_pid
    assert pg.logged.count("canceling autovacuum task") == (0 if pg.patched else 1)
    [row] = console.audit(kind=["throttle", "clearance"])
    assert (row["state"], row["table"]["name"], f"pid {pid}" in row["summary"]) == ("applied", "old", True)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_a_role_that_may_only_signal_autovacuum_takes_over_a_toast_relation(new_pg, new_console):
    pg = old_server(new_pg, "stock")
    options = ", ".join(f"toast.{option}" for option in SLOW_AUTOVACUUM)
    pg.sql(
        f"CREATE TABLE documents (body text) WITH ({options})",
        "ALTER TABLE documents ALTER body SET STORAGE EXTERNAL",
        "INSERT INTO documents SELECT repeat('x', 80000) FROM generate_series(1, 200)",
    )
    pg.admin("GRANT pg_maintain, pg_signal_autovacuum_worker TO owner")
    pg.use_xids(MAX_AGE + 1000)
    toast = pg.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 'documents'")
    until(lambda: pg.vacuum_pid(toast))
    job = run_plan(new_console(pg).ready())
    assert (job["state"], server_age(pg) < MAX_AGE) == ("succeeded", True)
    assert pg.logged.count("canceling autovacuum task") == 1


@pytest.mark.long
def test_a_small_old_table_behind_younger_ones_is_a_race_that_the_sql_wins(new_pg, new_console, flavour):
    pg = old_server(new_pg, flavour, autovacuum_naptime="1h")
    pg.sql("CREATE TABLE small AS SELECT 1 AS id")
    pg.jump_to_xid(2_144_000_000 - 2 * MAX_AGE)
    freeze_all_but(pg, "small")
    for name in ("a", "b", "c"):
        throttled_old_table(pg, name)
    # The small table has the lowest OID, but each ALTER TABLE moves its row, in the end to the back of pg_class.
    last = "SELECT relname FROM pg_class WHERE relname IN ('a', 'b', 'c', 'small') ORDER BY ctid DESC LIMIT 1"
    pg.sql(f"DO $$ BEGIN WHILE ({last}) <> 'small' LOOP ALTER TABLE small SET (fillfactor = 90); END LOOP; END $$")
    console = new_console(pg.dsn(), "--allow-actions").ready()
    pg.use_xids(MAX_AGE + 1000)
    if pg.major >= 19:
        # Its autovacuum takes the oldest table first.
        assert "pg_class" not in " ".join(console.finding("wraparound")["evidence"])
        return
    # At this rate, the XIDs that are left last for well under the minutes that the three tables need.
    finding = console.finding("wraparound", where=lambda finding: "pg_class" in " ".join(finding["evidence"]))
    assert "and freezing needs" in finding["title"]

    pg.admin("ALTER SYSTEM SET autovacuum_naptime = 1", "SELECT pg_reload_conf()")
    until(lambda: all(pg.vacuum_pid(name) for name in ("a", "b", "c")))
    assert pg.value("SELECT age(relfrozenxid) FROM pg_class WHERE relname = 'small'") > 2_000_000_000

    pg.admin(*finding["sql"].split("\n"), database=finding["database"])
    assert database_age(pg) < 2 * MAX_AGE


@pytest.mark.long
@pytest.mark.parametrize("flavour", BEFORE_19)
def test_multixact_members_at_79_percent_are_an_emergency_that_the_plan_ends(new_pg, new_console, flavour):
    pg = old_server(new_pg, flavour, max_prepared_transactions=1, autovacuum_naptime="1h")
    pg.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE spent AS SELECT 1 AS id")
    pg.sql("BEGIN", "SELECT FROM t FOR SHARE", "PREPARE TRANSACTION 'sharer'")
    # Vacuum never reads the multixact to which the jump gives billions of members, since its row is gone.
    pg.sql("BEGIN", "SELECT FROM spent FOR SHARE", "SAVEPOINT s", "SELECT FROM spent FOR UPDATE", "COMMIT")
    pg.sql("DROP TABLE spent")
    pg.jump_to_member(int(0.79 * 2**32))
    pg.sql("DO $$ BEGIN FOR n IN 1..50 LOOP PERFORM FROM t FOR SHARE; COMMIT; END LOOP; END $$")
    pg.sql("COMMIT PREPARED 'sharer'")
    console = new_console(pg.dsn(), "--allow-actions").ready()

    finding = console.finding("wraparound")
    assert (finding["id"], finding["severity"]) == ("wraparound-members", "critical")
    assert (finding["database"] in ("app", "postgres"), "None" in str(finding["evidence"])) == (True, False)
    page = console.get(f"{console.base}/emergency")
    assert (page["needs_freezing"], page["urgent"]["counter"]) == (True, "members")

    assert run_plan(console)["state"] == "succeeded"
    assert pg.value("SELECT count(*) FROM pg_ls_dir('pg_multixact/members')") < 5
    wait_until_gone(console, finding)
