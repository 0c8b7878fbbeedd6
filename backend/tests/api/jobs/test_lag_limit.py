import pytest

from tests.support.waiting import until

LIMIT = 2 << 20
TERMS = {"lag_limit": {"max_bytes": LIMIT}}
LAG = "SELECT (pg_current_wal_insert_lsn() - replay_lsn)::int8 FROM pg_stat_replication"


def paused_standby(new_pg, pg, flavour):
    standby = new_pg(flavour, launch=False).follow(pg)
    pg.admin("CHECKPOINT")
    until(lambda: pg.value(LAG) < 10_000)
    standby.admin("SELECT pg_wal_replay_pause()")
    return standby


def test_a_job_waits_between_tables_on_stock(new_pg, new_console):
    pg = new_pg("stock")
    for name in "ab":
        pg.sql(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 100000) n")
    standby, console = paused_standby(new_pg, pg, "stock"), new_console(pg).ready()
    job_id = console.start_job(console.table("a"), console.table("b"), terms=TERMS, freeze=True)
    job = console.job(job_id, lambda job: job["reason"] and "standbys" in job["reason"]["detail"])
    assert [step["state"] for step in job["steps"]] == ["succeeded", "running"]
    assert pg.value("SELECT pg_stat_get_vacuum_count('b'::regclass)") == 0
    pg.admin(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'watcher' AND query ~ 'replay_lsn'"
    )
    standby.admin("SELECT pg_wal_replay_resume()")
    assert console.job(job_id)["state"] == "succeeded"

    absent = {"lag_limit": {"max_bytes": LIMIT, "standbys": ["far"]}}
    job_id = console.start_job(console.table("a"), terms=absent)
    console.job(job_id, lambda job: job["reason"] and "far is not connected" in job["reason"]["detail"])
    console.http.post(f"/jobs/{job_id}/cancel").raise_for_status()
    assert console.job(job_id)["state"] == "cancelled"


@pytest.mark.long
def test_a_patched_job_slows_down_and_speeds_up_by_itself(new_pg, new_console):
    pg = new_pg(autovacuum="off")
    pg.sql("CREATE TABLE t AS SELECT generate_series(1, 300000) n")
    standby, console = paused_standby(new_pg, pg, "patched"), new_console(pg).ready()
    job_id = console.start_job(console.table("t"), terms=TERMS, freeze=True)
    console.vacuum(until(lambda: pg.vacuum_pid("t")), lambda run: run["cost"]["delay_ms"] == 100)
    assert LIMIT / 2 < pg.value(LAG) < LIMIT
    standby.admin("SELECT pg_wal_replay_resume()")
    job = console.job(job_id)
    assert (job["state"], job["steps"][0]["most_lag_bytes"] > LIMIT / 2) == ("succeeded", True)
