"""A window's report says what it achieved, and why it did nothing."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import problem
from tests.support.waiting import until

NEVER_SOON = {"cron": "0 3 29 2 *", "minutes": 60}


@contextlib.contextmanager
def window(console, name, **body):
    """Returns a function that opens the window, and returns the report once its job has ended."""
    window_id = console.post("/windows", 201, **NEVER_SOON | {"name": name} | body)["id"]

    def open_now():
        if job_id := console.post(f"/windows/{window_id}/openings", 201)["job_id"]:
            console.job(job_id)
        return console.get(f"{console.base}/windows/{window_id}/openings")["items"][0]

    yield open_now
    console.http.delete(f"{console.base}/windows/{window_id}").raise_for_status()


@contextlib.contextmanager
def held_horizon(pg, console):
    with contextlib.closing(pg.connect()) as conn:
        conn.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")
        pid = conn.info.backend_pid
        console.wait_for("horizon", lambda page: pid in [holder["pid"] for holder in page["items"]], database="app")
        yield pid
    console.wait_for("horizon", lambda page: pid not in [holder["pid"] for holder in page["items"]], database="app")


def test_a_window_under_a_held_horizon_reports_the_dead_rows_that_stayed_and_their_holder(pg, console, name):
    pg.sql(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 4000)")
    with window(console, name, choose="dead_rows", selection={"pattern": name}) as open_now:
        with held_horizon(pg, console) as pid:
            pg.sql(f"DELETE FROM {name}")
            console.table(name, where=lambda table: table["dead_rows"])
            job = open_now()["job"]
        effect = job["effect"]
        assert (effect["rows_removed"], effect["rows_not_removable"]) == (0, 4000)
        assert effect["shortfall"]["detail"] == f"4,000 dead rows could not be removed yet from public.{name}."
        assert f"pid {pid}" in effect["shortfall"]["hint"]
        assert "4,000 dead rows could not" in next(row for row in console.audit() if row["job_id"] == job["id"])["note"]

        pg.outlive_snapshots()
        console.table(name, where=lambda table: table["dead_rows"])
        effect = open_now()["job"]["effect"]
        assert (effect["summary"], effect["shortfall"]) == ("It removed 4,000 dead rows.", None)


def test_a_freeze_under_a_held_horizon_reports_that_the_age_stayed(pg, console, name):
    pg.sql(f"CREATE TABLE {name} AS SELECT 1")
    table = console.table(name)
    with held_horizon(pg, console):
        pg.use_xids(10_000)
        assert "XID age" in console.run_job(table, freeze=True)["effect"]["shortfall"]["detail"]
    pg.outlive_snapshots()
    job = console.run_job(table, freeze=True)
    ages = job["steps"][0]["xid_ages"]
    assert (ages["before"] > 10_000 > ages["after"], job["effect"]["shortfall"]) == (True, None)


def test_a_parents_name_stands_for_its_partitions_and_a_name_that_matches_nothing_is_said(pg, console, name):
    pg.sql(
        f"CREATE TABLE {name} (n int) PARTITION BY LIST (n)",
        f"CREATE TABLE mid_{name} PARTITION OF {name} DEFAULT PARTITION BY LIST (n)",
        f"CREATE TABLE leaf_{name} PARTITION OF mid_{name} DEFAULT WITH (autovacuum_enabled = false)",
        f"INSERT INTO {name} SELECT generate_series(1, 500)",
        f"DELETE FROM {name}",
    )
    console.table(f"leaf_{name}", where=lambda table: table["dead_rows"])
    with window(console, name, choose="dead_rows", selection={"pattern": name}) as open_now:
        report = open_now()
    assert (report["selected_count"], report["selection_problem"]) == (1, None)
    assert [step["table"]["name"] for step in console.job(report["job_id"])["steps"]] == [f"leaf_{name}"]

    misspelt = {"pattern": f"public.{name}"}
    with window(console, name, choose="dead_rows", selection=misspelt) as open_now:
        said = open_now()["selection_problem"]
    assert (f'none named "public.{name}"' in said["detail"], "schema separately" in said["hint"]) == (True, True)
    plan = console.post("/windows/preview", **NEVER_SOON, name=name, choose="age", selection={"database": "gone"})
    assert 'no database "gone"' in plan["selection_problem"]["detail"]
    edits = {"set": {"autovacuum_vacuum_threshold": 77}}
    refusal = console.http.post(f"{console.base}/batches/preview", json={"selection": misspelt} | edits)
    assert "No table matches" in problem(refusal, 422)

    policy_ids = [
        console.post("/policies", 201, name=f"{name} {number}", selection=selection, **edits)["id"]
        for number, selection in enumerate(({"pattern": name}, misspelt))
    ]
    until(lambda: "autovacuum_vacuum_threshold=77" in pg.reloptions(f"leaf_{name}"))
    listed = console.wait_for("policies", lambda page: all(policy["compliance"] for policy in page["items"]))["items"]
    of_parent, of_nothing = (policy["compliance"] for policy in listed if policy["id"] in policy_ids)
    assert (of_parent["covered"], of_parent["selection_problem"]) == (1, None)
    assert (of_nothing["covered"], of_nothing["selection_problem"]["detail"][:16]) == (0, "No table matches")
    for policy_id in policy_ids:
        console.http.delete(f"{console.base}/policies/{policy_id}").raise_for_status()


def test_a_window_that_names_an_inheritance_parent_takes_its_children(pg, console, name):
    pg.sql(
        f"CREATE TABLE {name} (n int)",
        f"CREATE TABLE child_{name} () INHERITS ({name}) WITH (autovacuum_enabled = false)",
        f"INSERT INTO child_{name} SELECT generate_series(1, 500)",
        f"DELETE FROM {name}",
    )
    console.table(f"child_{name}", where=lambda table: table["dead_rows"])
    plan = console.post("/windows/preview", **NEVER_SOON, name=name, choose="dead_rows", selection={"pattern": name})
    assert [candidate["table"]["name"] for candidate in plan["tables"]] == [f"child_{name}"]


@pytest.mark.parametrize(("choose", "counter"), [("stale_statistics", "analyze"), ("dead_rows", "vacuum")])
def test_a_window_takes_a_table_whose_counters_were_lost(pg, console, name, choose, counter):
    pg.dirty_table(name, indexes=0, rows=1000)
    pg.admin(f"SELECT pg_stat_reset_single_table_counters('{name}'::regclass)", database="app")
    console.table(name, where=lambda table: table["statistics"] == "reset")
    with window(console, name, choose=choose, selection={"pattern": name}) as open_now:
        assert open_now()["job"]["step_counts"] == {"succeeded": 1}
        console.table(name, where=lambda table: table["statistics"] == "counted")
        assert open_now()["job"] is None
    assert pg.value(f"SELECT pg_stat_get_{counter}_count('{name}'::regclass)") == 1


@pytest.mark.long
def test_a_job_that_is_still_queued_at_its_deadline_ends_then_and_says_why(new_pg, new_console):
    pg = new_pg("stock")
    pg.sql("CREATE TABLE t ()", "CREATE TABLE locked ()")
    console = new_console(pg, "--max-jobs", "1").ready()
    table, locked = console.table("t"), console.table("locked")
    with pg.locked("locked"):
        ahead = console.start_job(locked, lock_wait_seconds=600)
        console.job(ahead, lambda job: job["state"] == "running")
        job = console.run_job(table, terms={"deadline": (datetime.now(UTC) + timedelta(seconds=2)).isoformat()})
        assert (job["state"], "queued behind other jobs" in job["reason"]["detail"]) == ("skipped", True)
        assert console.get(f"/jobs/{ahead}")["state"] == "running"


@pytest.mark.long
@pytest.mark.timeout(300)
def test_a_window_that_closes_while_its_job_is_queued_reports_why_and_can_open_again(new_pg, new_console):
    pg = new_pg("stock")
    pg.dirty_table("t", indexes=0, rows=300)
    pg.sql("CREATE TABLE locked ()")
    console = new_console(pg, "--max-jobs", "1").ready()
    console.table("t", where=lambda table: table["dead_rows"])
    path = "/windows/" + console.post("/windows", 201, name="w", cron="0 3 29 2 *", minutes=1, choose="dead_rows")["id"]
    with pg.locked("locked"):
        console.job(console.start_job(console.table("locked"), lock_wait_seconds=600), lambda job: job["current"])
        job_id = console.post(f"{path}/openings", 201)["job_id"]
        until(lambda: console.get(f"/jobs/{job_id}")["ended_at"], timeout=120)
        [report] = console.get(f"{console.base}{path}/openings")["items"]
        assert "queued behind other jobs" in report["job"]["reason"]["detail"]
        console.post(f"{path}/openings", 201)
