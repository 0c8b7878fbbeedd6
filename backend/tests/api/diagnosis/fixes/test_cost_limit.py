import pytest

from tests.support import tuning
from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.tuning import QUIET, TIGHT, statistic
from tests.support.waiting import until

pytestmark = pytest.mark.long


def test_a_tiny_server_budget_is_named_and_fixed_once_for_every_table(flavour, new_pg, new_console):
    pg = new_pg(flavour, **QUIET, **TIGHT)
    names = tuning.occupy_workers(pg, [14_000, 3000, 3000])
    console = new_console(pg.dsn(user="watcher"), "--action-dsn", pg.dsn(), "--allow-actions").ready()
    finding = console.finding("cost_limit")
    assert [each["id"] for each in console.findings() if each["rule"] == "cost_limit"] == ["cost_limit"]
    assert finding["tables"][0]["table"]["name"] == "busy_0"
    assert "a cost limit of 20 and a delay of 20 ms, which is 1% of the default" in " ".join(finding["evidence"])
    assert "by a factor of 100." in finding["fix"]

    apply_fix(console, finding)
    budget = "SELECT current_setting('autovacuum_vacuum_cost_limit'), current_setting('autovacuum_vacuum_cost_delay')"
    assert pg.admin(budget) == [("200", "2ms")]
    assert [pg.reloptions(name) for name in names] == [["fillfactor=10"]] * 3
    tuning.restart_vacuums_that_ignore_a_reload(pg)
    # Under the old budget, the largest alone would sleep for five minutes.
    until(lambda: all(statistic(pg, name, "autovacuum_count") for name in names), timeout=120)
    wait_until_gone(console, finding)


def test_a_table_that_its_own_cost_settings_slow_returns_to_the_servers_budget(flavour, new_pg, new_console):
    pg = new_pg(flavour, **QUIET)
    tuning.due_table(pg, "slow", 4000, "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1")
    tuning.start_autovacuum(pg)
    console = new_console(pg).ready()
    finding = console.finding("cost_limit", "slow")
    assert finding["settings"] is None

    apply_fix(console, finding, cancel_autovacuum=True)
    assert pg.reloptions("slow") == ["fillfactor=10"]
    until(lambda: statistic(pg, "slow", "autovacuum_count"))
    wait_until_gone(console, finding)
