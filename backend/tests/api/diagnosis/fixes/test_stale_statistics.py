import pytest

from tests.support.fixes import apply_fix, wait_until_gone


@pytest.mark.long
def test_a_partitioned_table_has_statistics_after_the_offered_job(pg, console, name):
    pg.partitioned(name, parts=1)
    pg.sql(f"INSERT INTO {name} SELECT 0 FROM generate_series(1, 20000)", f"ANALYZE {name}_0")
    columns_with_statistics = f"SELECT count(*) FROM pg_stats WHERE tablename = '{name}'"
    finding = console.finding("stale_statistics", name)
    assert pg.value(columns_with_statistics) == 0

    assert apply_fix(console, finding)["state"] == "succeeded"
    assert pg.value(columns_with_statistics) == 1
    wait_until_gone(console, finding)
