import signal

import pytest

from tests.support.console import SLOW
from tests.support.waiting import until


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_is_interrupted_with_its_console_and_the_queue_survives(new_pg, new_console, stop_signal):
    pg = new_pg()
    pg.dirty_table("slow")
    pg.sql("CREATE TABLE quick ()")
    console = new_console(pg, "--max-jobs", "1").ready()
    slow, quick = console.table("slow"), console.table("quick")
    running, dropped, queued = console.start_job(slow, **SLOW), console.start_job(quick), console.start_job(quick)
    until(lambda: pg.vacuum_pid("slow"))
    assert console.http.post(f"/jobs/{dropped}/cancel").json()["state"] == "cancelled"
    assert console.get(f"/jobs/{queued}")["state"] == "queued"
    console.stop(stop_signal)
    until(lambda: pg.vacuum_pid("slow") is None, timeout=20)

    console = new_console(pg)
    assert [console.job(job)["state"] for job in (running, dropped, queued)] == [
        "interrupted",
        "cancelled",
        "succeeded",
    ]
    counts = "SELECT pg_stat_get_vacuum_count('slow'::regclass), pg_stat_get_vacuum_count('quick'::regclass)"
    assert pg.sql(counts) == [(1, 1)]


def test_a_queued_job_does_not_run_once_actions_are_withdrawn(new_pg, new_console):
    pg = new_pg()
    pg.dirty_table("t")
    console = new_console(pg, "--max-jobs", "1").ready()
    table = console.table("t")
    running, queued = console.start_job(table, **SLOW), console.start_job(table)
    until(lambda: pg.vacuum_pid("t"))
    console.http.patch(console.base, json={"allow_actions": False}).raise_for_status()
    console.http.post(f"/jobs/{running}/cancel").raise_for_status()
    job = console.job(queued)
    assert (job["state"], job["reason"]["detail"]) == ("failed", "This server is read-only in pgvac.")


def test_a_job_waiting_for_its_lock_stops_once_actions_are_withdrawn(new_pg, new_console):
    pg = new_pg()
    pg.sql("CREATE TABLE t ()")
    console = new_console(pg).ready()
    with pg.locked("t"):
        job_id = console.start_job(console.table("t"), lock_wait_seconds=600)
        console.job(job_id, lambda job: job["reason"])
        console.http.patch(console.base, json={"allow_actions": False}).raise_for_status()
        assert console.job(job_id)["state"] == "failed"
