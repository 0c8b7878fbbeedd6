"""The vacuums here spend nearly all their time asleep, or are compared with themselves, so speed does not matter."""

import subprocess
from pathlib import Path

import pytest

from bench.estimates.workloads import pgvector_settings
from tests.support.postgres import ROOT
from tests.support.waiting import until


def preview(console, table, **options):
    response = console.submit(table, path="/jobs/preview", **options)
    assert response.status_code == 200, response.text
    return response.json()


def totals_after_a_quarter(console, job_id):
    """Returns the total times that were predicted for the job's run, as multiples of its true duration."""
    assert console.job(job_id, lambda job: job["ended_at"])["state"] == "succeeded"
    run = max(console.runs(at_least=1, job_id=job_id)["items"], key=lambda run: run["seconds"])
    estimates = console.get(f"{console.base}/runs/{run['id']}/analysis")["estimates"]
    later = [each for each in estimates if each["elapsed_seconds"] >= run["seconds"] / 4]
    assert len(later) >= 10
    return [(each["elapsed_seconds"] + each["remaining_seconds"]["likely"]) / run["seconds"] for each in later]


def test_a_running_vacuum_is_estimated_from_its_table_as_it_is_and_not_as_it_was_last_measured(pg, console, name):
    pg.sql(f"CREATE TABLE {name} (id int, key text) WITH (autovacuum_enabled = false)", f"CREATE INDEX ON {name} (key)")
    table = console.table(name)
    pg.sql(
        f"INSERT INTO {name} SELECT n, (SELECT string_agg(md5(n || '-' || part), '') FROM generate_series(1, 30) part)"
        " FROM generate_series(1, 3000) n",
        f"DELETE FROM {name} WHERE id % 2 = 0",
    )
    pg.outlive_snapshots()
    # pg_class still gives the index one page. Whatever is cached, each real page costs a unit or more.
    index_pages = pg.value(f"SELECT pg_indexes_size('{name}') / 8192")
    assert index_pages > 400
    job_id = console.start_job(table, cost_delay_ms=100, cost_limit=4, parallel=0)
    try:
        pid = until(lambda: pg.vacuum_pid(name))

        def index_pass_s(run):
            stages = run["estimate"]["stages"] if run["estimate"] and run["phase"] == "scanning heap" else ()
            return sum(stage["remaining_seconds"] for stage in stages if stage["stage"] == "indexes")

        console.vacuum(pid, lambda run: index_pass_s(run) > 0.6 * index_pages * 0.1 / 4)
    finally:
        console.http.post(f"/jobs/{job_id}/cancel")
        console.job(job_id)


@pytest.mark.long
@pytest.mark.parametrize("shared_buffers", ["1MB", "128MB"])
def test_a_first_throttled_vacuum_of_bunched_dead_rows_is_estimated_within_a_fifth(
    flavour, new_pg, new_console, shared_buffers
):
    pg = new_pg(flavour, shared_buffers=shared_buffers, autovacuum="off")
    pg.sql(
        "CREATE TABLE t AS SELECT n AS id, md5(n::text) AS key, repeat('x', 100) AS padding"
        " FROM generate_series(1, 40000) n",
        "CREATE INDEX ON t (id)",
        "CREATE INDEX ON t (key)",
        "VACUUM ANALYZE t",
        "DELETE FROM t WHERE id BETWEEN 20000 AND 32000 AND id % 4 > 0",
    )
    console = new_console(pg).ready()
    table = console.table("t")
    # The estimate weighs the age of the last checkpoint, so that must not depend on how long the console took to start.
    pg.admin("CHECKPOINT")
    job_id = console.start_job(table, cost_delay_ms=100, cost_limit=100, parallel=0)
    totals = totals_after_a_quarter(console, job_id)
    assert totals[0] == pytest.approx(1, abs=0.2)
    assert all(0.5 < total < 2 for total in totals)


def test_an_index_method_that_pgvac_has_never_seen_widens_the_preview(pg, new_console, name):
    console = new_console(pg).ready()  # The shared one has learned the server's speed from other tests.
    pg.admin("CREATE EXTENSION IF NOT EXISTS bloom", database="app")
    pg.dirty_table(name, indexes=0, rows=20_000)
    pg.sql(f"CREATE INDEX ON {name} USING bloom (a)", f"DELETE FROM {name} WHERE id % 4 = 0")

    def range_with(method):
        table = console.table(name, where=lambda table: [index["method"] for index in table["indexes"]] == [method])
        return preview(console, table)["prediction"]["seconds"]

    known = range_with("bloom")
    pg.admin("UPDATE pg_am SET amname = 'novel' WHERE amname = 'bloom'", database="app")
    try:
        unknown = range_with("novel")
    finally:
        pg.admin("UPDATE pg_am SET amname = 'bloom' WHERE amname = 'novel'", database="app")
    assert unknown["low"] < known["likely"]
    assert unknown["high"] > 20 * known["high"]


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_vacuum_of_vector_indexes_gets_its_worker_and_a_wide_range_and_is_then_learned(flavour, new_pg, new_console):
    prefix = subprocess.run([ROOT / "scripts/pgvector-dir"], stdout=subprocess.PIPE, text=True, check=True).stdout
    if flavour.isdigit():
        flavour = "stock"  # That pgvector is built for PostgreSQL 18.
    pg = new_pg(flavour, autovacuum="off", **pgvector_settings(Path(prefix.strip())))
    pg.admin("CREATE EXTENSION vector", database="app")
    embedding = "(SELECT array_agg(random()) FROM generate_series(1, 32) WHERE n > 0)::vector(32)"
    pg.sql(
        f"CREATE TABLE t AS SELECT n AS id, {embedding} AS embedding FROM generate_series(1, 15000) n",
        "CREATE INDEX ON t USING hnsw (embedding vector_l2_ops)",
        "CREATE INDEX ON t USING ivfflat (embedding vector_l2_ops)",
        "VACUUM ANALYZE t",
        "DELETE FROM t WHERE id % 4 = 0",
    )
    console = new_console(pg).ready()
    table = console.table("t", where=lambda table: table["dead_rows"])
    first = preview(console, table)
    unseen = first["prediction"]["seconds"]
    assert first["workers"] == 1
    assert unseen["likely"] > 1
    assert unseen["high"] > 10 * unseen["low"]

    job_id = console.start_job(table)
    until(lambda: console.get(f"/jobs/{job_id}")["ended_at"], timeout=600)
    run = max(console.runs(at_least=1, job_id=job_id)["items"], key=lambda run: run["seconds"])
    assert run["workers_launched"] == 1

    pg.sql("DELETE FROM t WHERE id % 4 = 1 AND id % 16 > 1")
    second = preview(console, console.table("t", where=lambda table: table["dead_rows"]))["prediction"]
    learned = second["seconds"]
    assert second["earlier_runs"] == 1
    assert learned["high"] / learned["low"] < unseen["high"] / unseen["low"] / 2
    # Three quarters as many rows are left, of which again a quarter are dead.
    assert learned["likely"] == pytest.approx(0.75 * run["seconds"], rel=0.3)
