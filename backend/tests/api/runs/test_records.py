"""Follows runs from the patched server's history buffer to GET /runs."""

import re
import signal
from itertools import pairwise

import psycopg
import pytest

from tests.support.console import problem
from tests.support.waiting import until

VERBOSE = {
    r"index scans: (\d+)": ["index_passes"],
    r"pages: (\d+) removed, \d+ remain, (\d+) scanned": ["pages_removed", "pages_scanned"],
    r"tuples: (\d+) removed, (\d+) remain, (\d+) are dead": [
        "tuples_removed",
        "tuples_remaining",
        "tuples_recently_dead",
    ],
    r"removable cutoff: (\d+)": ["oldest_xmin"],
    r"frozen: (\d+) pages .* had (\d+) tuples frozen": ["pages_frozen", "tuples_frozen"],
    r"buffer usage: (\d+) hits, (\d+) reads, (\d+) dirtied": ["buffer_hits", "buffer_reads", "buffer_dirtied"],
    r"WAL usage: (\d+) records, (\d+) full page images, (\d+) bytes": ["wal_records", "wal_fpi", "wal_bytes"],
}


def server_without_autovacuum(new_pg, **settings):
    pg = new_pg(autovacuum="off", **settings)
    pg.sql("CREATE TABLE t (n int PRIMARY KEY)")
    return pg


def vacuum(pg, times):
    pg.sql(*["VACUUM t"] * times)


def test_200_short_vacuums_are_all_listed_with_their_verbose_counts(new_pg, new_console):
    pg = server_without_autovacuum(new_pg)
    console = new_console(pg).ready()
    reports = []
    with pg.connect() as conn:
        conn.add_notice_handler(lambda notice: reports.append(notice.message_primary))
        for n in range(1, 201):
            conn.execute(f"INSERT INTO t SELECT generate_series({n * 1000}, {n * 1000 + n + 9})")
            conn.execute(f"DELETE FROM t WHERE n >= {n * 1000 + 10}")
            conn.execute(f"VACUUM (VERBOSE, FREEZE {n % 7 == 0}) t")
    printed = [
        {
            name: text
            for pattern, names in VERBOSE.items()
            for name, text in zip(names, re.search(pattern, report).groups(), strict=True)
        }
        for report in reports
        if report.startswith("finished")
    ]
    until(lambda: console.runs(outcome="succeeded")["total"] >= 200)
    page = console.runs()
    assert (page["total"], page["gaps"], len(printed)) == (200, [], 200)
    runs = page["items"][::-1]
    assert [{name: str(run["record"][name]) for name in printed[0]} for run in runs] == printed
    assert sum(run["record"]["tuples_removed"] for run in runs) == sum(range(1, 201))
    assert {(r["database"], r["table"], r["started_by"], r["lanes_exact"]) for r in runs} == {
        ("app", "t", "manual", True)
    }
    assert [r["mode"] for r in runs] == ["aggressive" if n % 7 == 0 else "normal" for n in range(1, 201)]


def test_a_run_that_was_also_sampled_is_one_run_with_exact_lanes(new_pg, new_console):
    pg = new_pg(autovacuum="off")
    pg.dirty_table("t")
    console = new_console(pg).ready()
    table = console.table("t")
    job_id = console.start_job(table, parallel=2, cost_delay_ms=100, cost_limit=1)
    live = console.vacuum(until(lambda: pg.vacuum_pid("t")), lambda r: len(r["workers"]) == 2)
    assert console.set_cost(live, 0, None).status_code == 200
    run = until(lambda: r if (r := console.get(f"{console.base}/runs/{live['id']}"))["outcome"] else None)

    assert [r["id"] for r in console.runs(job_id=job_id)["items"]] == [live["id"]]
    assert console.runs(table_id=table["id"])["total"] == 2  # The other one prepared the table.
    record, leader = run["record"], run["lanes"][0]["spans"]
    assert (run["outcome"], run["lanes_exact"], record["cost_overridden"]) == ("succeeded", True, True)
    assert (record["workers_planned"], record["workers_launched"], len(run["lanes"])) == (2, 2, 3)
    assert (leader[0]["started_at"], leader[-1]["ended_at"]) == (run["started_at"], run["ended_at"])
    assert all(earlier["ended_at"] == other["started_at"] for earlier, other in pairwise(leader))
    spans = [span for lane in run["lanes"] for span in lane["spans"]]
    vacuumed = [s["index_oid"] for s in spans if s["index_oid"] and s["phase"] == "vacuuming indexes"]
    assert sorted(vacuumed) == sorted(index["oid"] for index in table["indexes"])
    assert sum(span["delay_ms"] for span in spans) == pytest.approx(record["delay_ms"])


def test_runs_that_did_not_succeed_say_why(new_pg, new_console):
    pg = server_without_autovacuum(new_pg)
    pg.dirty_table("slow")
    console = new_console(pg).ready()
    with pg.locked("t"):
        pg.sql("VACUUM (SKIP_LOCKED) t")
    with pg.running("VACUUM (DISABLE_PAGE_SKIPPING) slow") as pid:
        console.vacuum(pid)
    with pytest.raises(psycopg.errors.UndefinedTable):
        pg.sql("VACUUM missing")
    reasons = {
        outcome: [
            (r["record"]["sqlstate"], bool(r["record"]["reason"])) for r in console.runs(1, outcome=outcome)["items"]
        ]
        for outcome in ("skipped", "cancelled", "failed")
    }
    assert reasons == {"skipped": [("55P03", True)], "cancelled": [("57014", True)], "failed": [("42P01", True)]}
    [skipped] = console.runs(outcome="skipped")["items"]
    # A name that could not be resolved has no OID to link to.
    [failed] = console.runs(outcome="failed")["items"]
    assert (skipped["table_identified"], failed["table_identified"]) == (True, False)
    assert (skipped["table"], skipped["record"]["tuples_removed"], skipped["sleep"]) == ("t", None, None)


def test_each_table_of_a_quick_job_is_its_run_and_a_full_is_counted_once(new_pg, new_console):
    pg = server_without_autovacuum(new_pg)
    pg.sql(
        "CREATE TABLE u (body text)",
        "INSERT INTO t VALUES (1)",
        "CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END'",
        "CREATE INDEX ON t (gate(n))",
    )
    console = new_console(pg).ready()
    job = console.run_job(console.table("t"), console.table("u"))
    until(lambda: console.runs(job_id=job["id"], outcome="succeeded")["total"] == 3)
    toast, *tables = console.runs(job_id=job["id"])["items"]
    assert (toast["toast_of"]["name"], [run["table"] for run in tables]) == ("u", ["u", "t"])

    with pg.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        # Otherwise a VACUUM FULL waits only half a second for any lock, the gate too.
        long_lock_wait = {"cancel_autovacuum": True, "lock_wait_seconds": 60}
        console.start_job(console.table("t"), full=True, confirm="VACUUM FULL", **long_lock_wait)
        [live] = until(lambda: [run for run in console.vacuums()["items"] if run["kind"] == "vacuum_full"])
    console.runs(1, kind="vacuum_full", outcome="succeeded")
    until(lambda: not console.vacuums()["items"])
    [full] = console.runs(kind="vacuum_full")["items"]
    assert (full["id"], full["outcome"], full["lanes_exact"]) == (live["id"], "succeeded", False)
    assert full["lanes"][0]["spans"][-1]["phase"] == "rebuilding index"


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_of_the_console_loses_and_repeats_nothing(new_pg, new_console, stop_signal):
    pg = server_without_autovacuum(new_pg)
    pg.dirty_table("slow")
    first = new_console(pg).ready()
    with pg.running("VACUUM (PARALLEL 0) slow", delay_ms=100) as pid:
        live = first.vacuum(pid, lambda r: r["phase"] == "vacuuming indexes")
        vacuum(pg, 700)
        first.runs(100)
        first.stop(stop_signal)
    vacuum(pg, 700)
    second = new_console(pg).ready()
    second.runs(1401, outcome="succeeded")
    page = second.runs()
    assert (page["total"], page["gaps"]) == (1402, [])
    assert len({run["started_at"] for run in page["items"]}) == 1402
    assert all(run["lanes_exact"] for run in page["items"])
    assert [run["id"] for run in page["items"] if run["outcome"] == "cancelled"] == [live["id"]]


def test_runs_wait_in_the_history_buffer_while_the_store_is_down(new_pg, new_console):
    pg, store = server_without_autovacuum(new_pg), new_pg("stock")
    console = new_console(pg, "--store", f"postgresql://owner@/app?host={store.folder}&port={store.port}").ready()
    vacuum(pg, 5)
    console.runs(5, outcome="succeeded")
    store.stop()
    vacuum(pg, 5)
    until(lambda: "store failed" in console.output)
    store.start()
    page = console.runs(10, outcome="succeeded")
    assert (page["total"], page["gaps"], all(run["lanes_exact"] for run in page["items"])) == (10, [], True)


def test_an_overwrite_and_a_crash_show_as_gaps_on_the_right_page(new_pg, new_console):
    pg = server_without_autovacuum(new_pg, **{"pgvac.max_runs": 16})
    console = new_console(pg).ready()
    vacuum(pg, 4)
    console.runs(4, outcome="succeeded")
    console.stop()
    vacuum(pg, 26)
    console = new_console(pg).ready()
    page = console.runs(20)
    [gap] = page["gaps"]
    assert (page["total"], gap["cause"], gap["lost_runs"]) == (20, "overwritten", 10)
    assert page["items"][16]["ended_at"] <= gap["started_at"] < gap["ended_at"] == page["items"][15]["ended_at"]
    for limit in (3, 4, 16, 17):
        pages = [console.runs(limit=limit, offset=offset)["gaps"] for offset in range(0, 24, limit)]
        assert [n for n, gaps in enumerate(pages) if gaps] == [16 // limit]

    # The postmaster outlives a backend's crash, and its start time stays.
    started_at = pg.value("SELECT pg_postmaster_start_time()")
    pg.crash_backend()
    assert pg.value("SELECT pg_postmaster_start_time()") == started_at
    vacuum(pg, 2)
    page = console.runs(22)
    assert [(gap["cause"], gap["lost_runs"]) for gap in page["gaps"]] == [("restart", None), ("overwritten", 10)]
    assert page["items"][2]["ended_at"] <= page["gaps"][0]["started_at"] < page["items"][1]["started_at"]


def test_the_console_offers_the_extension_and_reads_what_came_before(new_pg, new_console):
    pg = server_without_autovacuum(new_pg, extension=False)
    vacuum(pg, 3)
    unprivileged = new_console(pg, folder="weak").ready()
    assert "extension" in unprivileged.recording("no_extension")["reason"]["hint"]
    assert "superuser" in problem(unprivileged.http.post(f"{unprivileged.base}/extension"), 403)
    assert [change["state"] for change in unprivileged.changes()] == ["failed"]

    superuser = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    plan = superuser.http.post(f"{superuser.base}/extension/preview").json()
    assert plan == {
        "sql": "CREATE EXTENSION pgvac;",
        "database": "postgres",
        "obstacle": None,
        "privilege": "Superuser",
    }
    change = superuser.http.post(f"{superuser.base}/extension").json()
    assert (change["kind"], change["state"], change["sql"]) == ("extension", "applied", plan["sql"])
    for console in (superuser, unprivileged):
        assert (console.recording()["database"], console.runs(3)["total"]) == ("postgres", 3)
    assert "already" in problem(superuser.http.post(f"{superuser.base}/extension"), 409)

    pg.admin("DROP EXTENSION pgvac")
    assert superuser.recording("no_extension")
    assert superuser.server["state"] == "up"


def test_an_extension_in_another_database_serves_and_blocks_no_drop(new_pg, new_console):
    pg = server_without_autovacuum(new_pg, extension=False)
    pg.admin("CREATE DATABASE other")
    pg.admin("CREATE EXTENSION pgvac", database="other")
    console = new_console(pg, "--sweep-seconds", "600").ready("app", "other")
    vacuum(pg, 3)
    assert (console.recording()["database"], console.runs(3, outcome="succeeded")["total"]) == ("other", 3)

    # Until a sweep notices, the console still comes here, and must not take the schema on trust.
    pg.admin("DROP EXTENSION pgvac; CREATE SCHEMA pgvac; CREATE VIEW pgvac.vacuum_history AS SELECT", database="other")
    assert "is gone" in console.recording("failed")["reason"]["detail"]
    pg.admin("DROP DATABASE other")
    assert console.recording("no_extension")


def test_a_history_buffer_that_cannot_be_read_says_why_and_loses_nothing(new_pg, new_console):
    pg = server_without_autovacuum(new_pg)
    pg.admin("CREATE ROLE plain LOGIN")
    console = new_console(pg.dsn(user="plain")).ready()
    vacuum(pg, 3)
    assert "pg_monitor" in console.recording("hidden")["reason"]["hint"]
    pg.admin("GRANT pg_monitor TO plain")
    assert console.runs(3)["gaps"] == []

    pg.admin("ALTER SYSTEM SET pgvac.max_runs = 0")
    pg.stop()
    pg.start()
    assert "pgvac.max_runs is 0" in console.recording("failed")["reason"]["detail"]


def test_names_from_another_encoding_arrive_whole(new_pg, new_console):
    pg = server_without_autovacuum(new_pg)
    pg.admin("CREATE DATABASE latin OWNER owner ENCODING 'LATIN1' TEMPLATE template0")
    console = new_console(pg).ready()
    pg.sql('CREATE TABLE "größe <b>" ()', 'VACUUM "größe <b>"', 'DROP TABLE "größe <b>"', database="latin")
    [run] = console.runs(1, outcome="succeeded")["items"]
    assert (run["database"], run["table"]) == ("latin", "größe <b>")


def test_only_a_patched_server_records(pg, console):
    assert console.recording("on" if pg.patched else "unpatched")
    if not pg.patched:
        assert "patched" in problem(console.http.post(f"{console.base}/extension"), 409)
