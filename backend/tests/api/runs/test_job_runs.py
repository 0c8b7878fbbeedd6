"""A run knows what its job, or pgvac's cancel, knows. A stock server reports none of this by itself."""

import pytest

from tests.support.console import SLOW
from tests.support.waiting import until


def runs_of(console, table, **params):
    """Lists a table's ended runs, after a sweep has had its chance to count them a second time."""
    console.table(table["name"])
    return console.runs(table_id=table["id"], **params)["items"]


def test_a_short_vacuum_of_partitions_gives_each_a_run_with_its_own_figures(pg, console, name):
    pg.partitioned(name, parts=2)
    pg.sql(
        *(f"ALTER TABLE {name}_{n} SET (autovacuum_enabled = false)" for n in range(2)),
        f"INSERT INTO {name} SELECT (n > 10)::int FROM generate_series(1, 40) n",
        f"DELETE FROM {name}",
    )
    pg.outlive_snapshots()
    job = console.run_job(console.table(name), cost_delay_ms=1, cost_limit=900)
    assert (job["effect"]["rows_removed"], job["effect"]["shortfall"]) == (40, None)
    console.runs(2, job_id=job["id"], outcome="succeeded")
    for number, removed in enumerate((10, 30)):
        partition = console.table(f"{name}_{number}", where=lambda table: table["vacuums"]["manual_count"])
        [run] = runs_of(console, partition)
        record = run["record"]
        assert (run["job_id"], record["tuples_removed"], record["cost_limit"]) == (job["id"], removed, 900)
        assert run["seconds"] is not None
        # PostgreSQL 14 does not report a manual vacuum's WAL.
        assert record["wal_bytes"] is None if pg.major == 14 else record["wal_bytes"] > 0


@pytest.mark.parametrize("kind", ["vacuum", "analyze"])
def test_a_cancelled_job_leaves_one_run_that_says_so(pg, console, name, kind):
    pg.dirty_table(name, indexes=0)
    table = console.table(name)
    slow = SLOW if kind == "vacuum" else {"cost_delay_ms": 100, "cost_limit": 1}
    job_id = console.start_job(table, kind=kind, **slow)
    live = until(lambda: next((run for run in console.vacuums()["items"] if run["job_id"] == job_id), None))
    console.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
    console.job(job_id)
    console.runs(1, job_id=job_id, kind=kind, outcome="cancelled")
    [run] = runs_of(console, table, kind=kind, since=live["started_at"])
    assert (run["id"], "samples" in run["sources"]) == (live["id"], True)
    if "record" not in run["sources"]:
        assert run["record"]["reason"].startswith("Cancelled by ")


@pytest.mark.long
def test_a_vacuum_that_fails_leaves_a_run_with_its_error(new_pg, new_console):
    pg = new_pg("stock")
    pg.dirty_table("t", indexes=1, rows=2000)
    index_file = pg.data / pg.value("SELECT pg_relation_filepath('t_id_idx')")
    pg.stop()
    with index_file.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 8192)
    pg.start()
    console = new_console(pg).ready()
    job = console.run_job(console.table("t"))
    [run] = console.runs(job_id=job["id"])["items"]
    assert (job["state"], run["outcome"], run["record"]["sqlstate"]) == ("failed", "failed", "XX001")
    assert "invalid page" in run["record"]["reason"]


def test_an_autovacuum_that_pgvac_cancels_says_so(new_pg, new_console):
    pg = new_pg("stock")
    pg.dirty_table("t", indexes=0)
    console = new_console(pg.dsn(), "--allow-actions").ready()
    live = console.vacuum(pid := pg.slow_autovacuum("t"))
    console.clear("cancel", pid=pid)
    run = console.get(f"{console.base}/runs/{live['id']}")
    assert (run["outcome"], run["record"]["reason"][:13]) == ("cancelled", "Cancelled by ")


@pytest.mark.long
def test_an_ended_parallel_run_keeps_each_worker_in_the_lane_that_it_had(new_pg, new_console):
    pg = new_pg(max_parallel_maintenance_workers=3)
    pg.dirty_table("t", rows=150_000)
    pg.sql("DELETE FROM t WHERE id % 2 = 0")
    console = new_console(pg).ready()
    console.recording()
    job_id = console.start_job(console.table("t"), parallel=3, cost_delay_ms=20, cost_limit=30)
    live_lanes = {}

    def watch():
        for run in console.vacuums()["items"]:
            if run["job_id"] == job_id:
                live_lanes.update({span["pid"]: n for n, lane in enumerate(run["lanes"]) for span in lane["spans"]})
        return console.get(f"/jobs/{job_id}")["ended_at"]

    until(watch, timeout=120)
    [run] = console.runs(1, job_id=job_id, outcome="succeeded")["items"]
    ended_lanes = {span["pid"]: n for n, lane in enumerate(run["lanes"]) for span in lane["spans"]}
    assert (run["lanes_exact"], len(live_lanes) > 3) == (True, True)
    assert live_lanes.items() <= ended_lanes.items()
