import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.tuning import LAX, statistic
from tests.support.waiting import until


@pytest.mark.long
def test_the_tenants_have_one_finding_whose_fix_has_their_new_rows_vacuumed_sooner(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    tables = [f"tenant_{n}.log" for n in range(3)]

    def insert(rows):
        pg.sql(*(f"INSERT INTO {name} SELECT generate_series(1, {rows})" for name in tables))

    for name in tables:
        pg.sql(f"CREATE SCHEMA {name.partition('.')[0]}", f"CREATE TABLE {name} (id int) WITH ({LAX})")
    insert(70_000)
    pg.sql("VACUUM ANALYZE " + ", ".join(tables))
    insert(110_000)
    console = new_console(pg).ready()
    finding = console.finding("late_insert_vacuum")
    assert (finding["title"], finding["table_count"]) == (
        "New rows of log in the tenant schemas are vacuumed too late",
        3,
    )
    assert ("Before PostgreSQL 18" in finding["fix"]) == (pg.major < 18)

    apply_fix(console, finding, cancel_autovacuum=True)
    until(lambda: all(statistic(pg, name, "n_ins_since_vacuum") == 0 for name in tables))
    insert(25_000)
    until(lambda: all(statistic(pg, name, "n_ins_since_vacuum") == 0 for name in tables))
    wait_until_gone(console, finding)
