import pytest

from tests.support.fixes import wait_until_gone
from tests.support.waiting import until


@pytest.mark.long
def test_repeated_index_passes_are_found_and_fixed_by_more_memory(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    memory = "64 kB" if pg.major >= 17 else "1.0 MB"
    pg.admin(f"ALTER SYSTEM SET autovacuum_work_mem = '{memory}'", "SELECT pg_reload_conf()")
    pg.sql(
        "CREATE UNLOGGED TABLE t WITH (autovacuum_enabled = false, fillfactor = 10)"
        " AS SELECT generate_series(1, 900000) AS id",
        "CREATE INDEX ON t (id)",
        "ALTER TABLE t SET (autovacuum_vacuum_cost_limit = 2000)",
        "DELETE FROM t WHERE id % 2 = 0",
    )
    console = new_console(pg).ready()
    pg.sql("ALTER TABLE t RESET (autovacuum_enabled)")
    finding = console.finding("repeated_passes", "t")
    assert f"did not fit in {memory}" in finding["evidence"][0]
    assert "autovacuum_work_mem" in finding["sql"]
    until(lambda: pg.value("SELECT pg_stat_get_autovacuum_count('t'::regclass)"), timeout=120)
    ended = console.runs(1, search="public.t")["items"][0]
    finding = console.finding(
        "repeated_passes", "t", lambda finding: f" {ended['counters']['index_passes']} times" in finding["title"]
    )
    pg.admin(*finding["sql"].split("\n"))
    wait_until_gone(console, finding)
