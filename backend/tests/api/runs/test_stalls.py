from datetime import datetime

from pgvac.domain.runs.stalls import BLOCKED_STALL_S
from tests.support.waiting import until


def test_a_vacuum_behind_a_cursor_says_since_when_it_is_stalled_and_gives_no_time_left(pg, console, name):
    pg.sql(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 1000) AS id")
    pg.outlive_snapshots()
    table = console.table(name)
    with pg.connect() as reader, reader.transaction():
        reader.execute(f"DECLARE stopped CURSOR FOR TABLE {name}; FETCH stopped")
        job_id = console.start_job(table, freeze=True)
        pid = until(lambda: pg.vacuum_pid(name))
        run = console.vacuum(pid, lambda run: run["stall"] and run["estimate"])
        stall = run["stall"]
        assert (stall["blocked_by"], stall["pid"], run["remaining_seconds"]) == ("pin", pid, None)
        since, started_at = datetime.fromisoformat(stall["since"]), datetime.fromisoformat(run["started_at"])
        assert since >= started_at
        assert BLOCKED_STALL_S <= stall["seconds"] <= run["seconds"]
        later = console.vacuum(pid, lambda run: run["stall"]["seconds"] > stall["seconds"])
        assert later["stall"]["since"] == stall["since"]
        assert console.get(f"/jobs/{job_id}")["remaining_seconds"] is None
    assert console.job(job_id)["state"] == "succeeded"
    assert console.wait_for(f"runs/{run['id']}", lambda run: run["ended_at"])["stall"] is None
