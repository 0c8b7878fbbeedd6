"""Servers and consoles whose clocks are wrong, or are set while they run."""

import csv
import io
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.console import PGVAC, shared_store
from tests.support.waiting import until
from tests.support.wrong_clock import WrongClock, launch_with_wrong_clock

TABLE = "CREATE TABLE {} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 100) AS id"


def seconds(run_or_span):
    end = datetime.fromisoformat(run_or_span["ended_at"] or run_or_span["observed_at"])
    return (end - datetime.fromisoformat(run_or_span["started_at"])).total_seconds()


def dead_rows_after_delete(pg, console, up_to):
    pg.sql(f"DELETE FROM t WHERE id <= {up_to}")
    console.http.post(f"{console.base}/refresh").raise_for_status()
    return until(lambda: (table := console.table("t"))["dead_rows"] == up_to and table, timeout=20)


@pytest.mark.parametrize(("step_s", "shared"), [(-45, False), pytest.param(-3600, True, marks=pytest.mark.long)])
def test_readings_after_the_clock_is_set_back_are_kept_in_order(new_pg, new_console, step_s, shared):
    pg = new_pg("stock", launch=False)
    clock = launch_with_wrong_clock(pg)
    pg.sql(TABLE.format("t"))
    console = new_console(pg, env=shared_store(new_pg)[1] if shared else {}).ready()
    for up_to in (10, 20):
        dead_rows_after_delete(pg, console, up_to)
    clock.set(step_s)
    for up_to in (30, 40):
        table = dead_rows_after_delete(pg, console, up_to)
    history = console.get(f"{console.base}/tables/{table['id']}/history")
    drawn = [point["dead_rows"] for point in history["points"]]
    assert (drawn, set(drawn), history["blackouts"]) == (sorted(drawn), {0, 10, 20, 30, 40}, [])


@pytest.mark.long
@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_a_run_lasts_as_long_as_it_ran(flavour, new_pg, new_console, step_s):
    pg = new_pg(flavour, launch=False)
    clock = launch_with_wrong_clock(pg)
    pg.dirty_table("t")
    console = new_console(pg).ready()
    began = time.monotonic()
    with pg.running("VACUUM (DISABLE_PAGE_SKIPPING) t", delay_ms=100) as pid:
        console.vacuum(pid, lambda run: seconds(run) > 1)
        clock.set(step_s)
        live = console.vacuum(pid, lambda run: not 0 < seconds(run) < 4)
        assert 4 <= seconds(live) < time.monotonic() - began
    sources = {"record", "samples"} if pg.patched else {"samples"}
    [run] = until(lambda: [r for r in console.runs(search="public.t")["items"] if {*r["sources"]} >= sources])
    assert 4 <= seconds(run) < time.monotonic() - began
    spans = [span for lane in run["lanes"] for span in lane["spans"]]
    assert spans
    assert all(0 <= seconds(span) <= seconds(run) for span in spans)


@pytest.mark.long
def test_runs_after_the_clock_is_set_back_are_counted_and_listed_first(flavour, new_pg, new_console):
    pg = new_pg(flavour, launch=False)
    clock = launch_with_wrong_clock(pg)
    pg.sql(*(TABLE.format(f"t{name}") for name in "abc"))
    console = new_console(pg, env={} if pg.patched else shared_store(new_pg)[1]).ready()
    console.table("tc")
    for number, name in enumerate(("ta", "tb", "ta", "tc"), 1):
        clock.set(-3600 if number > 2 else 0)
        pg.sql(f"VACUUM {name}")
        console.http.post(f"{console.base}/refresh").raise_for_status()
        listed = console.runs(number, search="public.t")["items"]
    exported = csv.DictReader(io.StringIO(console.http.get(f"{console.base}/runs/export?search=public.t").text))
    assert [run["table"] for run in listed] == [run["table"] for run in exported] == ["tc", "ta", "tb", "ta"]


@pytest.mark.long
def test_a_run_that_is_counted_only_after_the_clock_is_set_back_stays_one_run_in_its_place(new_pg, new_console):
    pg = new_pg("stock", launch=False)
    clock = launch_with_wrong_clock(pg)
    pg.sql(TABLE.format("ta"), TABLE.format("tb"), "INSERT INTO ta SELECT generate_series(1, 3000)")
    console = new_console(pg, "--sweep-seconds", "600").ready()
    console.table("tb")
    pg.sql("SET vacuum_cost_delay = 100", "SET vacuum_cost_limit = 1", "VACUUM ta")
    assert [run["sources"] for run in console.runs(1, search="public.t")["items"]] == [["samples"]]
    clock.set(-3600)
    pg.sql("VACUUM tb")
    console.http.post(f"{console.base}/refresh").raise_for_status()
    listed = console.runs(2, search="public.t")["items"]
    assert ([run["table"] for run in listed], listed[1]["sources"]) == (["tb", "ta"], ["samples", "counter"])


@pytest.mark.long
def test_a_change_on_a_server_whose_clock_is_wrong_is_known_as_pgvacs_own(new_pg, new_console):
    pg = new_pg("stock", launch=False)
    launch_with_wrong_clock(pg, -3600)
    pg.sql(TABLE.format("t"))
    console = new_console(pg).ready()
    console.alter(console.table("t"), set={"autovacuum_vacuum_threshold": 7}).raise_for_status()
    table = console.table("t", where=lambda table: "autovacuum_vacuum_threshold" in table["reloptions"])
    assert console.get(f"{console.base}/tables/{table['id']}/history")["outside_changes"] == []


@pytest.mark.long
def test_consoles_agree_whatever_their_own_clocks_say(new_pg, new_console, tmp_path):
    pg, (_, env) = new_pg("stock"), shared_store(new_pg)
    pg.sql(TABLE.format("t"))
    other = new_console(pg, env=env, folder="owner").ready()
    clock = WrongClock(tmp_path, 20)
    ahead = new_console(pg, env=env | clock.env, folder="ahead", program=PGVAC)
    assert (other.server["state"], ahead.server["state"]) == ("up", "up")

    other.stop()
    soon = (datetime.now(UTC) + timedelta(minutes=30)).isoformat()
    table = ahead.ready().table("t")
    ahead.alter(table, set={"autovacuum_vacuum_threshold": 7}, expires_at=soon).raise_for_status()
    clock.set(3600)
    job = ahead.run_job(table, terms={"deadline": soon})
    assert (job["state"], "autovacuum_vacuum_threshold=7" in pg.reloptions("t")) == ("succeeded", True)
    assert abs(datetime.fromisoformat(job["ended_at"]) - datetime.now(UTC)) < timedelta(minutes=1)
