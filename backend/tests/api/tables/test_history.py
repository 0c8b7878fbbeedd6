import csv
import io
from datetime import datetime
from itertools import pairwise

import pytest

from tests.support.console import problem
from tests.support.waiting import until


def test_every_short_vacuum_is_counted_once_and_exported(pg, console, name):
    pg.sql(f'CREATE TABLE {name} (id int); CREATE TABLE "={name},""" () INHERITS ({name})')
    table = console.table(f'={name},"')
    pg.sql(*[f'VACUUM "={name},"""'] * 230)
    console.table(table["name"], where=lambda table: table["vacuums"]["manual_count"] == 230)
    runs = until(
        lambda: page if (page := console.runs(230, table_id=table["id"], outcome="succeeded"))["total"] == 230 else None
    )
    assert console.runs(table_id=table["id"])["total"] == 230
    assert all(("record" if pg.patched else "counter") in run["sources"] for run in runs["items"])

    timeline = console.get(f"{console.base}/timeline", table_id=table["id"], slices=7)["slices"]
    assert [sum(timeline[kind]) for kind in ("manual", "automatic", "unfinished")] == [230, 0, 0]
    assert console.get(f"{console.base}/runs/export", table_id=table["id"], format="json") == {
        "items": runs["items"],
        "total": 230,
    }
    exported = console.http.get(f"{console.base}/runs/export", params={"table_id": table["id"]})
    rows = list(csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig"))))
    assert [(row["id"], row["table"]) for row in rows] == [(run["id"], f"'={name},\"") for run in runs["items"]]


def test_a_name_cannot_begin_a_formula_in_a_later_cell(pg, console, name):
    pg.sql(f'CREATE TABLE "{name};=1+1" ()')
    table = console.table(f"{name};=1+1")
    pg.sql(f'VACUUM "{name};=1+1"')
    console.runs(1, table_id=table["id"])
    exported = console.http.get(f"{console.base}/runs/export", params={"table_id": table["id"]})
    [row] = csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig")))
    assert row["table"] == f"{name};'=1+1"
    assert "" < row["ended_at_earliest"] <= row["ended_at_latest"]


def test_a_shared_catalogs_vacuum_is_one_run_though_every_database_counts_it(new_pg, new_console):
    pg = new_pg("stock", autovacuum="off")
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg).ready()
    console.table("t")
    pg.admin("VACUUM pg_authid")

    def counted_everywhere():
        console.http.post(f"{console.base}/refresh").raise_for_status()
        matches = console.get(f"{console.base}/tables", search="pg_authid", system=True)["items"]
        counts = [table["vacuums"]["manual_count"] for table in matches if table["name"] == "pg_authid"]
        return len(counts) > 1 and len(set(counts)) == 1 and counts[0]

    until(counted_everywhere)
    assert [run["table"] for run in console.runs(1)["items"]].count("pg_authid") == 1


def test_filters_that_make_no_sense_are_refused(console):
    backwards = {"since": "2026-02-01T00:00:00Z", "until": "2026-01-01T00:00:00Z"}
    for path in ("runs", "timeline", "runs/export"):
        assert "later than since" in problem(console.http.get(f"{console.base}/{path}", params=backwards), 422)
        assert "since" in problem(console.http.get(f"{console.base}/{path}", params={"since": "yesterday"}), 422)


@pytest.mark.long
def test_a_tables_history_has_its_changes_and_a_gap_while_the_console_was_down(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum="off")
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 1000) AS id")
    console = new_console(pg).ready()

    def wait_for_dead_rows(dead_rows):
        return console.table("t", where=lambda table: table["dead_rows"] == dead_rows)

    table = wait_for_dead_rows(0)
    pg.sql("ALTER TABLE t SET (autovacuum_vacuum_threshold = 5)", "DELETE FROM t WHERE id <= 100")
    wait_for_dead_rows(100)
    console.alter(table, set={"autovacuum_vacuum_threshold": 77}).raise_for_status()
    console.stop()
    [[down_at]] = pg.sql("DELETE FROM t WHERE id <= 300", "SELECT clock_timestamp()")
    console = new_console(pg).ready()
    wait_for_dead_rows(300)
    pg.outlive_snapshots()
    pg.sql("VACUUM t")
    wait_for_dead_rows(0)
    console.runs(1, table_id=table["id"])

    history = console.get(f"{console.base}/tables/{table['id']}/history")
    dead = [point["dead_rows"] for point in history["points"]]
    assert [dead[0], *(now for before, now in pairwise(dead) if now != before)] == [0, 100, 300, 0]
    [blackout] = history["blackouts"]
    assert datetime.fromisoformat(blackout["started_at"]) < down_at < datetime.fromisoformat(blackout["ended_at"])
    assert len(console.get(f"{console.base}/timeline")["blackouts"]) <= 1
    assert (len(history["changes"]), sum(history["runs"]["manual"])) == (1, 1)
    assert history["changes"][0]["display_after"] == {"autovacuum_vacuum_threshold": "77"}
    assert [(change["before"], change["after"]) for change in history["outside_changes"]] == [
        ({"autovacuum_vacuum_threshold": None}, {"autovacuum_vacuum_threshold": "5"})
    ]
    assert history["points"][-1]["xid_age"] is not None


def test_an_estimate_follows_the_throttle_and_is_kept(pg, console, name):
    pg.dirty_table(name, indexes=1, rows=30_000)
    table = console.table(name, where=lambda table: table["dead_rows"])
    options = {"cost_limit": 1, "disable_page_skipping": True}

    def prediction_for(delay_ms):
        response = console.submit(table, path="/jobs/preview", cost_delay_ms=delay_ms, **options)
        return response.json()["prediction"]["seconds"]

    assert prediction_for(0)["high"] < prediction_for(20)["likely"] < prediction_for(100)["likely"]
    job = console.start_job(table, cost_delay_ms=20, **options)
    fractions = []

    def estimated(where):
        run = next((r for r in console.vacuums()["items"] if r["job_id"] == job and r["estimate"]), None)
        fractions.extend([run["estimate"]["share"]] if run else [])
        return run if run and where(run) else None

    # The very first estimate has no pace to go by.
    run = until(lambda: estimated(lambda run: run["counters"]["heap_blocks_scanned"] >= 50))
    remaining = run["remaining_seconds"]
    assert 0 < remaining["low"] <= remaining["likely"] <= remaining["high"]
    if pg.patched:
        console.set_cost(run, 100, 1).raise_for_status()
        until(lambda: estimated(lambda run: run["remaining_seconds"]["likely"] > 2 * remaining["likely"]))
        console.set_cost(run, 20, 1).raise_for_status()
    until(lambda: not estimated(lambda run: True))
    assert fractions == sorted(fractions)
    assert fractions[0] < fractions[-1] < 1

    console.job(job)
    stored_estimates = console.get(f"{console.base}/runs/{run['id']}/analysis")["estimates"]
    assert stored_estimates[0]["elapsed_seconds"] < stored_estimates[-1]["elapsed_seconds"]
    until(lambda: console.submit(table, path="/jobs/preview").json()["prediction"]["earlier_runs"] == 1)
