import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.waiting import until


def make_dead_rows(pg, name, options=""):
    pg.sql(f"CREATE TABLE {name} {options} AS SELECT generate_series(1, 20000) AS id", f"DELETE FROM {name}")


def heap_bytes(pg, name):
    """A vacuum of an empty table truncates it."""
    return pg.value(f"SELECT pg_relation_size('{name}')")


@pytest.mark.long
def test_a_table_is_vacuumed_once_its_reloption_is_reset(pg, console, name):
    make_dead_rows(pg, name, "WITH (autovacuum_enabled = false)")
    finding = console.finding("autovacuum_off", name)
    assert heap_bytes(pg, name) > 0

    apply_fix(console, finding)
    until(lambda: heap_bytes(pg, name) == 0)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_tables_are_vacuumed_once_the_setting_is_on(flavour, new_pg, new_console):
    pg = new_pg(flavour, autovacuum="off")
    make_dead_rows(pg, "t")
    console = new_console(pg.dsn(), "--allow-actions").ready()
    finding = console.finding("autovacuum_off", where=lambda finding: finding["severity"] == "critical")
    assert heap_bytes(pg, "t") > 0

    apply_fix(console, finding)
    until(lambda: heap_bytes(pg, "t") == 0)
    wait_until_gone(console, finding)
