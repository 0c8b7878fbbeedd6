"""A hold that arrives by hot_standby_feedback is traced to the standby, and released there."""

import pytest

from tests.support.console import problem
from tests.support.fixes import apply_fix
from tests.support.outcomes import run_check
from tests.support.postgres import FLAVOURS
from tests.support.standbys import FEEDBACK, catch_up, feedback_xmins, long_query, monitor, standby_of
from tests.support.waiting import until

KINDS = {None: "standby_feedback", "kept": "replication_slot"}


def primary_with_rows(new_pg, flavour, **settings):
    pg = new_pg(flavour, **FEEDBACK, **settings)
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 30000) AS id")
    return pg


def dead_rows_after_vacuum(pg):
    pg.sql("VACUUM t")
    return pg.value("SELECT n_dead_tup FROM pg_stat_user_tables WHERE relname = 't'")


def wait_for_holder(console, label):
    def find(page):
        return next((item for item in page["items"] if (item["standby"] or {}).get("label") == label), None)

    return find(console.wait_for("horizon", lambda page: (find(page) or {}).get("lasting"), database="app"))


def wait_for_feedback(pg, count=1):
    until(lambda: len([age for age in feedback_xmins(pg) if age is not None]) == count)


@pytest.mark.parametrize(
    ("flavour", "slot"),
    [
        pytest.param(flavour, slot, marks=() if (flavour, slot) == ("stock", None) else pytest.mark.long)
        for flavour in FLAVOURS
        for slot in KINDS
    ],
)
def test_a_query_on_a_standby_is_named_on_the_primary_and_cancelled_there(slot, flavour, new_pg, new_console):
    primary = primary_with_rows(new_pg, flavour)
    standby = standby_of(new_pg, flavour, primary, slot)
    console = new_console(primary).ready()
    standby_id = monitor(console, standby, "second", action_role="owner")
    with long_query(standby) as pid:
        wait_for_feedback(primary)
        primary.sql("DELETE FROM t WHERE id <= 20000")
        holder = wait_for_holder(console, f"pid {pid} (report) on standby second")
        assert (holder["kind"], "private words" in holder["query"]) == (KINDS[slot], True)
        assert "cancels queries that conflict with vacuum, after replay has waited up to 30 s" in holder["fix"]
        assert dead_rows_after_vacuum(primary) == 20_000
        finding = console.finding("held_horizon", where=lambda finding: finding["clearances"])
        assert finding["title"].startswith(f"Pid {pid} (report) on standby second holds back vacuum")
        cancel = finding["clearances"][0]
        assert (cancel["action"], cancel["pid"], cancel["server_id"]) == ("cancel", pid, standby_id)

        # The primary may have a session with the same pid, so it takes the clearance in neither form.
        for body in (cancel, {"action": "cancel", "pid": pid}):
            refusal = problem(console.http.post(f"{console.base}/clearances/preview", json=body), 422)
            assert f"/servers/{standby_id}/clearances" in refusal

        # That the primary allows actions does not allow them on the standby.
        path = f"/servers/{standby_id}/clearances"
        plan = console.http.post(f"{path}/preview", json=cancel).json()
        assert "read-only" in plan["obstacle"]["detail"]
        problem(console.http.post(path, json=cancel | {"seen": plan["seen"], "confirm": plan["confirmation"]}), 403)
        console.http.patch(f"/servers/{standby_id}", json={"allow_actions": True}).raise_for_status()

        change = apply_fix(console, finding)
        until(lambda: dead_rows_after_vacuum(primary) == 0)
    on_standby = console.get(f"/servers/{standby_id}/changes", kind="clearance")["items"]
    assert change["id"] in [row["id"] for row in on_standby if row["state"] == "applied"]
    assert "applied" not in [row["state"] for row in console.audit(kind="clearance")]
    assert not any(b"private words" in file.read_bytes() for file in console.data_dir.glob("pgvac.*"))


@pytest.mark.long
def test_an_unused_slot_on_a_standby_is_named_and_dropped_there(flavour, new_pg, new_console):
    primary = primary_with_rows(new_pg, flavour)
    standby = standby_of(new_pg, flavour, primary)
    gone = standby_of(new_pg, flavour, standby, slot="forgotten")
    wait_for_feedback(standby)
    gone.stop()
    primary.sql("DELETE FROM t WHERE id <= 20000")
    console = new_console(primary).ready()
    unmonitored = console.finding("held_horizon")
    assert "a query or of a replication slot of its own" in unmonitored["fix"]
    assert unmonitored["clearances"] == []

    monitor(console, standby, "second", action_role="postgres", allow_actions=True)
    finding = console.finding("held_horizon", where=lambda finding: finding["clearances"])
    assert finding["title"].startswith("Replication slot forgotten on standby second holds back vacuum")
    assert (finding["id"], dead_rows_after_vacuum(primary)) == (unmonitored["id"], 20_000)
    apply_fix(console, finding)
    until(lambda: dead_rows_after_vacuum(primary) == 0)
    assert "ERROR" not in standby.logged


@pytest.mark.long
def test_a_hold_is_followed_down_a_cascade_and_not_guessed_while_a_standby_is_unreadable(flavour, new_pg, new_console):
    primary = primary_with_rows(new_pg, flavour)
    middle = standby_of(new_pg, flavour, primary, slot="kept")
    leaf = standby_of(new_pg, flavour, middle)
    console = new_console(primary).ready()
    monitor(console, middle, "middle")
    leaf_id = monitor(console, leaf, "leaf")
    with long_query(leaf) as pid:
        wait_for_feedback(middle)
        primary.use_xids(5)
        holder = wait_for_holder(console, f"pid {pid} (report) on standby leaf")
        assert {clearance["server_id"] for clearance in holder["clearances"]} == {leaf_id}
        assert holder["sql"].startswith("-- Run this on standby leaf:")

        (leaf.data / "pg_hba.conf").write_text("local all postgres trust\n")
        leaf.admin("SELECT pg_reload_conf()")
        end_monitoring = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = 'watcher'"
        until(lambda: leaf.value(end_monitoring) == 0)
        holder = wait_for_holder(console, "standby leaf")
        assert "cannot read standby leaf at present" in holder["fix"]
        assert (holder["clearances"], holder["sql"], holder["query"]) == ([], None, None)


@pytest.mark.long
def test_two_standbys_with_one_name_are_told_apart_by_their_xmins_or_else_both_named(flavour, new_pg, new_console):
    primary = primary_with_rows(new_pg, flavour, autovacuum="off")
    east, west = standby_of(new_pg, flavour, primary), standby_of(new_pg, flavour, primary)
    console = new_console(primary).ready()
    ids = {"east": monitor(console, east, "east"), "west": monitor(console, west, "west")}

    def connected_together():
        """As after a restart of the primary, so that no start time tells the connections apart."""
        senders = "FROM pg_stat_replication WHERE state = 'streaming'"
        before = primary.value("SELECT clock_timestamp()")
        primary.admin(f"SELECT pg_terminate_backend(pid) {senders}")
        until(lambda: primary.value(f"SELECT count(*) {senders} AND backend_start > '{before}'") == 2)
        return primary.value(f"SELECT max(backend_start) - min(backend_start) < '0.5 s' {senders}")

    until(connected_together)
    with long_query(east) as east_pid, long_query(west) as west_pid:
        wait_for_feedback(primary, 2)
        primary.use_xids(5)
        holder = wait_for_holder(console, "standby walreceiver (possibly east or west)")
        assert f"pid {east_pid} (report) on standby east, or pid {west_pid} (report) on standby west" in holder["fix"]
        assert (holder["standby"]["certain"], holder["clearances"], holder["sql"]) == (False, [], None)

        east.admin(f"SELECT pg_terminate_backend({east_pid})")
        holder = wait_for_holder(console, f"pid {west_pid} (report) on standby west")
        assert {clearance["server_id"] for clearance in holder["clearances"]} == {ids["west"]}


@pytest.mark.long
def test_paused_replay_is_blamed_and_not_the_queries_that_it_gives_an_old_xmin(flavour, new_pg, new_console):
    primary = primary_with_rows(new_pg, flavour)
    standby = standby_of(new_pg, flavour, primary)
    console = new_console(primary).ready()
    monitor(console, standby, "second")
    catch_up(standby, primary)
    standby.admin("SELECT pg_wal_replay_pause()")
    until(lambda: standby.value("SELECT pg_get_wal_replay_pause_state()") == "paused")
    with long_query(standby):
        wait_for_feedback(primary)
        primary.sql("DELETE FROM t WHERE id <= 20000")
        holder = wait_for_holder(console, "replay on standby second")
        assert (holder["clearances"], dead_rows_after_vacuum(primary)) == ([], 20_000)
        assert "Replay is paused" in holder["fix"]
        standby.admin("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'report'")
    standby.admin(holder["sql"])
    until(lambda: dead_rows_after_vacuum(primary) == 0)


@pytest.mark.long
def test_a_short_check_does_not_pass_a_backlog_behind_a_standbys_hold_of_unknown_age(new_pg, tmp_path):
    primary = primary_with_rows(new_pg, "stock", autovacuum_naptime="1min")
    standby = standby_of(new_pg, "stock", primary, "kept")
    catch_up(standby, primary)
    with long_query(standby):
        wait_for_feedback(primary)
        primary.sql("DELETE FROM t WHERE id <= 20000")
        primary.sql("DO $$ BEGIN FOR n IN 1..2000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$")
        assert dead_rows_after_vacuum(primary) == 20_000
        primary.admin("CHECKPOINT")
        code, report = run_check(primary, tmp_path)
    assert code == 3
    assert "for how long replication slot kept has held back" in report["incomplete"]["detail"]
