import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import agreed_verdict
from tests.support.waiting import until


@pytest.mark.long
def test_anti_wraparound_vacuums_stop_repeating_once_they_may_freeze(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    pg.sql("CREATE TABLE t WITH (autovacuum_freeze_max_age = 100000) AS SELECT generate_series(1, 10) AS id")
    pg.use_xids(100_100)
    console = new_console(pg).ready()
    age = "SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't'"
    finding = console.finding("futile_vacuum", "t")
    assert finding["reloptions"] == {"autovacuum_freeze_min_age": "50000"}
    assert agreed_verdict(console, console.table("t"), finding)["kind"] == "futile"
    assert pg.value(age) > 100_000

    apply_fix(console, finding)
    until(lambda: pg.value(age) < 100_000)
    wait_until_gone(console, finding)
