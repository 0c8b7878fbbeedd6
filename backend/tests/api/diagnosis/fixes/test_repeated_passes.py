import re

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.waiting import until

TABLES = "first", "second"


def logged_passes(pg, name):
    return [int(passes) for passes in re.findall(rf'"app.public.{name}": index scans: (\d+)', pg.logged)]


def autovacuum_many_dead_rows(pg):
    """From 17, a stock server fills its least memory with a few dozen pages. Other servers need far more rows."""
    rows, fillfactor, cost_limit = (5000, 10, 1) if pg.major >= 17 and not pg.patched else (700_000, 100, 40)
    earlier_runs = len(logged_passes(pg, TABLES[-1]))
    for name in TABLES:
        pg.sql(
            f"DROP TABLE IF EXISTS {name}",
            f"CREATE UNLOGGED TABLE {name} WITH (autovacuum_enabled = false, fillfactor = {fillfactor},"
            f" autovacuum_analyze_threshold = 10000000) AS SELECT generate_series(1, {rows}) AS id",
            f"CREATE INDEX ON {name} (id)",
            f"DELETE FROM {name} WHERE id % 4 > 0",
        )
    pg.outlive_snapshots()
    slow_enough_to_sample = f"autovacuum_vacuum_cost_limit = {cost_limit}, autovacuum_vacuum_cost_delay = 8"
    pg.sql(*(f"ALTER TABLE {name} SET (autovacuum_enabled = true, {slow_enough_to_sample})" for name in TABLES))
    until(lambda: all(len(logged_passes(pg, name)) > earlier_runs for name in TABLES), timeout=120)


@pytest.mark.long
def test_one_raise_of_the_memory_gives_every_table_a_single_pass(flavour, new_pg, new_console):
    pg = new_pg(flavour, log_autovacuum_min_duration=0)
    memory = "64 kB" if pg.major >= 17 else "1.0 MB"
    pg.admin(f"ALTER SYSTEM SET autovacuum_work_mem = '{memory}'", "SELECT pg_reload_conf()")
    console = new_console(pg.dsn(), "--allow-actions", "--sweep-seconds", "1").ready()
    autovacuum_many_dead_rows(pg)
    assert min(logged_passes(pg, name)[0] for name in TABLES) > 1

    def lists_both_ended_runs(finding):
        return [" made " in listed["detail"] for listed in finding["tables"]] == [True, True]

    finding = console.finding("repeated_passes", where=lists_both_ended_runs)
    assert f"did not fit in {memory}" in finding["evidence"][0]
    assert all(listed["detail"].endswith("would make 1 pass.") for listed in finding["tables"])
    assert [other["rule"] for other in console.findings()].count("repeated_passes") == 1

    apply_fix(console, finding)
    wait_until_gone(console, finding)
    autovacuum_many_dead_rows(pg)
    assert [logged_passes(pg, name)[1] for name in TABLES] == [1, 1]


@pytest.mark.long
def test_a_run_that_ended_before_pgvac_came_does_not_ask_for_more_after_the_fix(new_pg, new_console):
    pg = new_pg(log_autovacuum_min_duration=0, autovacuum_work_mem="64kB")
    autovacuum_many_dead_rows(pg)
    console = new_console(pg.dsn(), "--allow-actions").ready()
    finding = console.finding("repeated_passes")
    apply_fix(console, finding)
    wait_until_gone(console, finding)
