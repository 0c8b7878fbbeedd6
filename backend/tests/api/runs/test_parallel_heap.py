"""Covers parallel workers in the heap phases: asking for them, showing them and predicting them."""

import pytest

from tests.api.runs.test_parallel_gain import SETTING, parallelism
from tests.support.console import problem
from tests.support.waiting import until

HEAP = "pgvac.parallel_heap"
PAGES = 1200


def wide_table(pg, name, *also):
    """Creates a table with one dead row on each page."""
    pg.sql(
        f"CREATE TABLE {name} (id int, pad char(500)) WITH (autovacuum_enabled = off, fillfactor = 10)",
        f"BEGIN; INSERT INTO {name} SELECT n, '' FROM generate_series(1, {PAGES}) n; ROLLBACK",
        f"INSERT INTO {name} VALUES (0, '')",
        *also,
    )


def workers(job):
    counts = job["steps"][0]["workers"]
    return counts["planned"], counts["launched"], (counts["shortfall"] or {}).get("detail")


def test_a_job_uses_heap_workers_by_default_where_the_server_can(pg, console, name):
    wide_table(pg, name)
    table = console.table(name)
    assert ("parallel_heap" in console.server["unsupported_vacuum_options"]) != pg.patched
    if not pg.patched:
        assert "needs the patched server" in problem(console.submit(table, parallel_heap=True), 422)
        assert HEAP not in console.run_job(table, parallel_heap=False)["steps"][0]["sql"]
        return

    assert console.submit(table, path="/jobs/preview", parallel=2).json()["notes"] == []
    job = console.run_job(table, parallel=2, truncate=False)
    assert (job["state"], job["options"]["parallel_heap"], workers(job)) == ("succeeded", True, (2, 2, None))
    assert "launched 2 parallel vacuum workers for heap scanning" in console.job_output(job["id"])
    assert workers(console.run_job(table, parallel=2)) == (0, 0, "No phase had work for a worker.")

    job = console.run_job(table, parallel=2, parallel_heap=False, disable_page_skipping=True)
    assert f"SET {HEAP} = off;" in job["steps"][0]["sql"]
    assert workers(job)[:2] == (0, 0)
    for serial in ({"full": True}, {"parallel": 0}, {"only_database_stats": True}):
        assert HEAP not in console.submit(table, path="/jobs/preview", **serial).json()["sql"]
        assert problem(console.submit(table, path="/jobs/preview", parallel_heap=True, **serial), 422)


def test_each_process_shows_its_own_blocks_live_and_afterwards(new_pg, new_console):
    pg = new_pg()
    pg.admin("CREATE EXTENSION IF NOT EXISTS pgvac")
    wide_table(pg, "t", "CREATE INDEX ON t (id)")
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    console.recording()
    job_id = console.start_job(console.table("t"), parallel=2, cost_delay_ms=50, cost_limit=1)

    def all_begun(run):
        return len(run["workers"]) == 2 and all(p["blocks_done"] for p in (run["leader"], *run["workers"]))

    live = console.vacuum(until(lambda: pg.vacuum_pid("t")), all_begun)
    processes = [live["leader"], *live["workers"]]
    assert {(p["phase"], p["blocks_total"]) for p in processes} == {("scanning heap", None)}
    # The later ones began at blocks 256 and 512, and none has come far.
    assert max(p["blocks_done"] for p in processes) < 256

    console.set_cost(live, 0, None).raise_for_status()
    assert console.job(job_id)["state"] == "succeeded"
    [run] = console.runs(1, table_id=live["table_id"], outcome="succeeded")["items"]
    lanes = console.get(f"{console.base}/runs/{run['id']}")["lanes"]
    for phase in ("scanning heap", "vacuuming heap"):
        blocks = [sum(span["blocks_done"] for span in lane["spans"] if span["phase"] == phase) for lane in lanes]
        assert (len(blocks), sum(blocks)) == (3, run["record"]["pages_total"])


@pytest.mark.long
def test_the_predicted_workers_are_the_ones_that_autovacuum_gets(new_pg, new_console):
    pg = new_pg()
    wide_table(pg, "t", "ANALYZE t", "ALTER TABLE t SET (autovacuum_parallel_workers = 6)")
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    assert parallelism(console, "t")["plan"]["heap"]["enabled"] is False
    console.http.patch(f"{console.base}/settings", json={"set": {SETTING: 8, HEAP: True}}).raise_for_status()
    heap = parallelism(console, "t")["plan"]["heap"]
    assert (heap["enabled"], heap["launched"], heap["limit"]) == (True, 4, "size")

    pg.sql("ALTER TABLE t SET (autovacuum_enabled = on)")
    [run, *_] = console.runs(1, table_id=console.table("t")["id"], kind="vacuum", outcome="succeeded")["items"]
    assert run["record"]["workers_launched"] == 4


def test_parallel_heap_is_a_server_setting_whose_change_can_be_undone(new_pg, new_console):
    pg = new_pg()
    pg.admin(f"ALTER SYSTEM SET {HEAP} = 0", "SELECT pg_reload_conf()")
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()

    def change(value):
        return console.http.patch(f"{console.base}/settings", json={"set": {HEAP: value}})

    assert "on or off" in problem(change(2), 422)
    assert change("false").json()["state"] == "unchanged"
    applied = change("yes").json()
    assert (applied["before"], applied["after"], pg.value(f"SHOW {HEAP}")) == ({HEAP: "off"}, {HEAP: "on"}, "on")
    [listed] = [s for s in console.get(f"{console.base}/settings")["items"] if s["name"] == HEAP]
    assert listed["value"] is True
    console.http.post(f"/changes/{applied['id']}/undo").raise_for_status()
    assert pg.value(f"SHOW {HEAP}") == "off"
