from datetime import datetime

import pytest

from tests.support.fixes import apply_fix
from tests.support.outcomes import agreed_verdict, counter
from tests.support.waiting import until


@pytest.mark.long
def test_autovacuums_that_locks_keep_cancelling_are_reported_until_the_offered_vacuum(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    pg.dirty_table("t")
    console = new_console(pg).ready()
    pg.slow_autovacuum("t")
    # A request cancels the autovacuum after a second, which pgvac can miss. This one waits until it has been seen.
    with pg.sending("BEGIN; LOCK t", user="postgres", options="-c deadlock_timeout=1h"):
        console.wait_for("locks", lambda page: page["items"])
        seen_at = pg.value("SELECT now()")
        console.wait_for("findings", lambda page: datetime.fromisoformat(page["diagnosed_at"]) > seen_at)
    for _ in range(2):
        console.vacuum(until(lambda: pg.vacuum_pid("t")))
        with pg.locked("t"):
            until(lambda: not any(run["table"] == "t" for run in console.vacuums()["items"]))
    finding = console.finding("repeatedly_cancelled", "t")
    assert "asked for a lock in ACCESS EXCLUSIVE mode" in finding["evidence"][2]
    assert "2 autovacuums" in agreed_verdict(console, console.table("t"), finding, waits_for_vacuum=False)["detail"]
    assert counter(pg, "t", "dead_tuples") >= 30_000

    assert apply_fix(console, finding)["state"] == "succeeded"
    until(lambda: counter(pg, "t", "dead_tuples") == 0)
    console.verdict("t", "under_threshold")
