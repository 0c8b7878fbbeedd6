import contextlib

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import (
    agreed_verdict,
    counter,
)
from tests.support.waiting import until


@pytest.mark.long
def test_a_vacuum_behind_a_cursor_finishes_once_that_session_is_ended(pg, console, name):
    pg.sql(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS SELECT generate_series(1, 1000) AS id")
    pg.outlive_snapshots()
    table = console.table(name)
    with contextlib.closing(pg.connect(application_name="export")) as reader:
        reader.execute(f"BEGIN; DECLARE stopped CURSOR FOR TABLE {name}; FETCH stopped")
        job_id = console.start_job(table, freeze=True)
        finding = console.finding("stalled_vacuum", name, lambda finding: finding["clearances"])
        assert finding["evidence"][0].startswith(f"Pid {pg.vacuum_pid(name)} has made no progress for ")
        assert f"Only pid {reader.info.backend_pid} (export) has had the table open" in finding["evidence"][2]
        assert agreed_verdict(console, table, finding, waits_for_vacuum=False)["kind"] == "stalled"
        assert counter(pg, name, "vacuum_count") == 0

        apply_fix(console, finding)
        assert console.job(job_id)["state"] == "succeeded"
    until(lambda: counter(pg, name, "vacuum_count") == 1)
    wait_until_gone(console, finding)
