"""A database that has lost its statistics gets one finding, whose fix is the ANALYZE in stages."""

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.restores import upgrade
from tests.support.waiting import until

TABLES = [f"t{number}" for number in range(25)]
BUCKETS = "SELECT array_agg(DISTINCT array_length(histogram_bounds, 1) - 1) FROM pg_stats WHERE schemaname = 'public'"


def create_tables(pg, tables):
    options = "WITH (autovacuum_enabled = false)"
    pg.sql(*(f"CREATE TABLE {table} {options} AS SELECT generate_series(1, 12000) n" for table in tables), "ANALYZE")


@pytest.mark.long
def test_after_a_failover_the_fix_restores_the_counters_and_never_lowers_the_statistics_target(new_pg, new_console):
    primary = new_pg("stock", log_statement="all")
    create_tables(primary, TABLES)
    primary.sql("DELETE FROM t0 WHERE n <= 1000")
    pg = new_pg("stock", launch=False).follow(primary)
    primary.stop()
    assert pg.value("SELECT pg_promote()")
    dead_rows = "SELECT n_dead_tup FROM pg_stat_user_tables WHERE relname = 't0'"
    console = new_console(pg).ready()
    finding = console.finding("stale_statistics")
    assert [each["table_count"] for each in console.findings() if each["rule"] == "stale_statistics"] == [len(TABLES)]
    assert pg.value(dead_rows) == 0

    assert apply_fix(console, finding)["state"] == "succeeded"
    until(lambda: pg.value(dead_rows) == 1000)
    assert pg.value(BUCKETS) == [100]
    assert ('ONLY "public"."t0"' in pg.logged, "SET default_statistics_target" in pg.logged) == (True, False)
    wait_until_gone(console, finding)


@pytest.mark.long
@pytest.mark.timeout(300)
def test_after_an_upgrade_without_statistics_the_fix_gives_the_planner_coarse_ones_first(new_pg, new_console):
    pg = new_pg("stock")
    create_tables(pg, TABLES[:3])
    # This is what every upgrade to a version before 18 does.
    upgrade(pg, "--no-statistics")
    pg.sql(*(f"SELECT count(*) FROM {table}" for table in TABLES[:3]))
    console = new_console(pg).ready()
    finding = console.finding("stale_statistics", where=lambda finding: finding["table_count"] == 3)
    assert (finding["severity"], pg.value(BUCKETS)) == ("warning", None)

    job = apply_fix(console, finding)
    coarse = [step["batch"] for step in job["steps"] if step["batch"]["statistics_target"]]
    assert [(batch["statistics_target"], batch["analyzed_count"]) for batch in coarse] == [(1, 3), (10, 3)]
    assert (job["state"], pg.value(BUCKETS)) == ("succeeded", [100])
    wait_until_gone(console, finding)
