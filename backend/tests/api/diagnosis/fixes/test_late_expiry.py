import pytest

from tests.support.expiries import fall_due, in_hours, reported
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.waiting import until

CRAWL = {"autovacuum_vacuum_cost_delay": 100, "autovacuum_vacuum_cost_limit": 1}


@pytest.mark.long
@pytest.mark.parametrize("names", [["t1"], ["t1", "t2"]])
def test_undo_frees_tables_whose_throttled_autovacuum_keeps_the_throttle_from_expiring(names, new_pg, new_console):
    pg = new_pg("stock")
    rows = "SELECT generate_series(1, 200000) AS id"
    pg.sql(*(f"CREATE TABLE {name} WITH (autovacuum_enabled = false) AS {rows}" for name in names))
    console = new_console(pg).ready()
    batch = console.post("/batches", selection={"pattern": "t*"}, set=CRAWL, expires_at=in_hours())
    for name in names:
        pg.sql(f"DELETE FROM {name}", f"ALTER TABLE {name} RESET (autovacuum_enabled)")
    until(lambda: all(pg.vacuum_pid(name) for name in names))
    fall_due(console, *batch["items"])
    finding = reported(console, "holds the table's lock")
    assert bool(finding["batch_id"]) == (len(names) > 1)
    assert all(len(pg.reloptions(name)) == len(CRAWL) for name in names)

    apply_fix(console, finding, cancel_autovacuum=True)
    assert not any(pg.reloptions(name) for name in names)
    until(lambda: not any(pg.value(f"SELECT pg_relation_size('{name}')") for name in names))
    wait_until_gone(console, finding)
