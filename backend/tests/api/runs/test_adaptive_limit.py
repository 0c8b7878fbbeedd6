"""Follows an autovacuum whose cost limit adapts, from the patched server to the run that the API shows."""

import contextlib

from tests.support.waiting import until


def test_a_run_shows_the_limit_in_force_and_keeps_its_course(new_pg, new_console):
    pg = new_pg(autovacuum_vacuum_cost_limit=1, autovacuum_vacuum_cost_delay=20, autovacuum="off")
    pg.admin("CREATE EXTENSION pgvac", database="app")
    pg.admin("ALTER ROLE owner SUPERUSER")
    pg.sql("CREATE TABLE t WITH (fillfactor = 10) AS SELECT generate_series(1, 300000)")
    console = new_console(pg).ready()
    values = {"pgvac.adaptive_cost_limit": 4, "autovacuum": True}
    console.http.patch(f"{console.base}/settings", json={"set": values}).raise_for_status()
    pid = until(lambda: pg.vacuum_pid("t"))

    def wait_for_cost(**expected):
        return console.vacuum(pid, lambda run: run["cost"] and expected.items() <= run["cost"].items())

    run_id = wait_for_cost(source="adaptive", reason="room", limit=4)["id"]
    console.http.put(f"{console.base}/vacuums/{run_id}/cost", json={"delay_ms": 10, "limit": None}).raise_for_status()
    wait_for_cost(source="override", reason="room", limit=4, delay_ms=10)
    pg.admin("ALTER SYSTEM SET synchronous_standby_names = 'absent'", "SELECT pg_reload_conf()")
    until(lambda: pg.value("SHOW synchronous_standby_names"))
    with contextlib.closing(pg.connect()) as writer:
        writer.pgconn.send_query(b"DO 'BEGIN LOOP CREATE TABLE w (); DROP TABLE w; COMMIT; END LOOP; END'")
        wait_for_cost(source="override", reason="sessions_waiting", limit=1)
        run = console.vacuum(pid, lambda run: "sessions_waiting" in {each["reason"] for each in run["cost_limits"]})
        assert run["remaining_seconds"]
        pg.admin("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()", f"SELECT pg_cancel_backend({pid})")
        ended = console.wait_for(f"runs/{run['id']}", lambda run: "record" in run["sources"])
        pg.admin(f"SELECT pg_terminate_backend({writer.info.backend_pid})")

    recorded = pg.admin(
        "SELECT cost_limit, cost_reason FROM pgvac.vacuum_cost_limits"
        " WHERE run_id = (SELECT min(run_id) FROM pgvac.vacuum_runs WHERE relname = 't') ORDER BY seq",
        database="app",
    )
    periods = ended["cost_limits"]
    assert [(each["limit"], each["reason"]) for each in periods] == recorded
    assert periods[0]["from_seconds"] < 1
    assert abs(periods[-1]["to_seconds"] - ended["seconds"]) < 1
