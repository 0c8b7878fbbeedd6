import pytest

from tests.support import tuning
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.tuning import QUIET, TIGHT, statistic
from tests.support.waiting import until

pytestmark = pytest.mark.long


def test_throttled_workers_get_a_larger_budget_and_neither_more_workers_nor_a_restart(flavour, new_pg, new_console):
    pg = new_pg(flavour, **QUIET, **TIGHT)
    names = tuning.occupy_workers(pg, [4000] * 3)
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    finding = console.finding("slots_saturated", where=lambda finding: finding["plan_steps"])
    assert finding["plan_steps"] == ["cost_budget"]
    assert finding["settings"] == console.get(f"{console.base}/tuning-plan")["steps"][0]["settings"]
    assert statistic(pg, "waiting", "n_dead_tup") == 500

    apply_fix(console, finding)
    assert pg.admin("SELECT current_setting('autovacuum_max_workers'), bool_or(pending_restart) FROM pg_settings") == [
        ("3", False)
    ]
    tuning.restart_vacuums_that_ignore_a_reload(pg)
    until(lambda: all(statistic(pg, name, "autovacuum_count") for name in (*names, "waiting")))
    wait_until_gone(console, finding)


def test_a_worker_that_no_budget_can_free_is_joined_by_another(flavour, new_pg, new_console):
    pg = new_pg(flavour, **QUIET, autovacuum_max_workers=1)
    slow = {"autovacuum_vacuum_cost_delay": 100, "autovacuum_vacuum_cost_limit": 1}
    [busy] = tuning.occupy_workers(pg, [3000], ", ".join(f"{name} = {value}" for name, value in slow.items()))
    console = new_console(pg.dsn(), "--allow-actions").ready()
    console.post("/policies", 201, name="Gentle", selection={"pattern": busy}, set=slow, enforce=True)
    finding = console.finding("slots_saturated", where=lambda finding: finding["plan_steps"] == ["workers"])
    assert ("restart" in finding["fix"]) == (pg.major < 18)

    apply_fix(console, finding)
    if pg.major < 18:
        pg.stop()
        pg.start()
    until(lambda: statistic(pg, "waiting", "autovacuum_count"))
    assert statistic(pg, busy, "autovacuum_count") == 0
    wait_until_gone(console, finding)
