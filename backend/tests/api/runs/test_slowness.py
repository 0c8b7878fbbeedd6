"""Each kind of wait is brought about on a real server, to check the wait events that pgvac relies on."""

import contextlib

import pytest

from tests.conftest import serve_arguments
from tests.support.console import SLOW, Console
from tests.support.postgres import Postgres
from tests.support.slow_disk import launch_on_slow_disk, slow_to_reach
from tests.support.waiting import until


def await_verdict(console, pid, cause):
    run = console.vacuum(pid, lambda r: r["slowness"] and (r["slowness"]["verdict"] or {}).get("cause") == cause)
    parts, verdict = run["slowness"]["seconds"], run["slowness"]["verdict"]
    assert sum(parts.values()) == pytest.approx(run["seconds"], rel=1e-4)
    assert f"{parts[cause] / run['seconds']:.0%} of the time" in verdict["detail"]
    assert verdict["speedup"] > 1
    assert run["leader"]["blocked_by"] == (cause if cause in ("lock", "pin") else None)
    return run["slowness"]


def test_sleep_for_the_cost_based_delay_is_named(pg, console, name):
    pg.dirty_table(name)
    with pg.running(f"VACUUM (DISABLE_PAGE_SKIPPING) {name}") as pid:
        slowness = await_verdict(console, pid, "throttle")
    assert ("Speed it up" if pg.patched else "vacuum_cost_limit") in slowness["verdict"]["hint"]


def test_a_lock_wait_is_named(pg, console, name):
    pg.dirty_table(name, indexes=1, rows=1000)
    with pg.connect() as holder, holder.transaction():
        holder.execute(f"ALTER INDEX {name}_id_idx SET TABLESPACE pg_default")
        with pg.running(f"VACUUM {name}", delay_ms=0) as pid:
            assert await_verdict(console, pid, "lock")["verdict"]["hint"] == "End the transaction that holds the lock."


def test_a_buffer_pin_wait_is_named(pg, console, name):
    pg.sql(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 1000) AS id")
    pg.outlive_snapshots()
    with pg.connect() as reader, reader.transaction():
        reader.execute(f"DECLARE stopped CURSOR FOR TABLE {name}; FETCH stopped")
        with pg.running(f"VACUUM FREEZE {name}", delay_ms=0) as pid:
            assert "cursor" in await_verdict(console, pid, "pin")["verdict"]["hint"]


@pytest.fixture(scope="module", params=["patched", "stock"])
def slow_server(request, tmp_path_factory):
    """A server with few buffers, whose disk can be made slow, and its console."""
    with contextlib.closing(Postgres(request.param)) as pg:
        launch_on_slow_disk(pg, shared_buffers="2MB", autovacuum="off")
        console = Console(tmp_path_factory.mktemp("console"), *serve_arguments(pg))
        yield pg, console.ready()
        console.stop()


@pytest.mark.parametrize("cause", ["io", "wal"])
def test_waits_for_a_slow_disk_are_named(slow_server, cause):
    pg, console = slow_server
    pg.sql(
        f"CREATE TABLE {cause} WITH (fillfactor = 10) AS SELECT generate_series(1, 150000) AS id",
        f"DELETE FROM {cause} WHERE id % 2 = 0",
    )
    path = "pg_wal" if cause == "wal" else pg.value("SELECT pg_relation_filepath('io')")
    with slow_to_reach(pg, path), pg.running(f"VACUUM {cause}", delay_ms=0) as pid:
        await_verdict(console, pid, cause)


def test_the_index_that_sets_the_end_is_named_and_its_cost_stands_beside_its_use(new_pg, new_console):
    pg, name = new_pg(), "t"
    console = new_console(pg).ready()
    pg.dirty_table(name, indexes=2, rows=30_000)
    pg.sql(
        f"CREATE INDEX {name}_wide ON {name} (md5(id::text), md5(a::text), md5(b::text))",
        f"SELECT * FROM {name} WHERE id = 7",
    )
    table = console.table(name, where=lambda table: len(table["indexes"]) == 3)
    job = console.start_job(table, **SLOW, parallel=2)
    run = until(lambda: next((r for r in console.vacuums()["items"] if r["job_id"] == job and r["estimate"]), None))
    assert run["slowness"]["last_index"] == f"{name}_wide"
    console.set_cost(run, 2, 5).raise_for_status()
    console.job(job)

    [run] = console.runs(1, job_id=job, outcome="succeeded")["items"]
    assert run["slowness"]["last_index"] == f"{name}_wide"
    console.table(name, where=lambda table: any(index["scans"] for index in table["indexes"]))
    costs = console.get(f"{console.base}/tables/{table['id']}/index-costs")["items"]
    assert {cost["index"]["name"]: cost["index"]["scans"] > 0 for cost in costs} == {
        f"{name}_wide": False,
        f"{name}_id_idx": True,
        f"{name}_a_idx": False,
    }
    assert costs[0]["index"]["name"] == f"{name}_wide"
    assert 0 < costs[1]["share"] < costs[0]["share"] < 1
