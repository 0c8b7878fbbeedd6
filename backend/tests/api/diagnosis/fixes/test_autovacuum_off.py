from datetime import UTC, datetime, timedelta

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


@pytest.mark.long
def test_tables_with_the_same_reloption_are_one_finding_and_one_fix(flavour, new_pg, new_console):
    pg, names = new_pg(flavour), ("a", "b", "snoozed")
    make_dead_rows(pg, "snoozed", "WITH (autovacuum_enabled = false)")
    console = new_console(pg).ready()
    alone = console.finding("autovacuum_off", "snoozed")
    assert alone["id"] == f"autovacuum_off-{alone['table']['id']}"
    snooze = {"reason": "staging", "until": (datetime.now(UTC) + timedelta(hours=1)).isoformat()}
    console.http.put(f"{console.base}/findings/{alone['id']}/snooze", json=snooze).raise_for_status()
    for name in names[:2]:
        make_dead_rows(pg, name, "WITH (autovacuum_enabled = false)")
    finding = console.finding("autovacuum_off", where=lambda finding: finding["table_count"] == 2)
    assert (finding["title"], finding["snooze"]) == ("Autovacuum is off for 2 tables", None)

    apply_fix(console, finding)
    until(lambda: heap_bytes(pg, "a") == heap_bytes(pg, "b") == 0)
    wait_until_gone(console, finding)
    assert (heap_bytes(pg, "snoozed") > 0, [other["id"] for other in console.findings()]) == (True, [alone["id"]])


@pytest.mark.long
def test_a_database_that_counts_no_changes_is_found_and_fixed_by_the_offered_sql(new_pg, new_console):
    pg = new_pg("stock")
    pg.admin("ALTER DATABASE app SET track_counts = off")
    make_dead_rows(pg, "t")
    console = new_console(pg).ready()
    finding = console.finding("autovacuum_off")
    assert (finding["title"], heap_bytes(pg, "t") > 0) == ("Autovacuum sees no changes in database app", True)

    pg.admin(finding["sql"])
    pg.sql("ANALYZE t")
    until(lambda: heap_bytes(pg, "t") == 0)
    wait_until_gone(console, finding)
