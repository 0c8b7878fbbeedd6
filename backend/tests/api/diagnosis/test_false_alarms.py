"""Autovacuum that works must give no finding about outcomes, however its tables look at each sweep."""

from datetime import datetime, timedelta

import pytest

from pgvac.domain.diagnosis.findings import rules_in
from tests.support.outcomes import (
    counter,
    repeating,
)
from tests.support.waiting import until


def watch_for_false_alarms(pg, console, seconds):
    """Looks until the sweeps and the diagnosis have covered that much of the server's time."""
    end = pg.value("SELECT now()") + timedelta(seconds=seconds)

    def has_watched():
        swept_at = datetime.fromisoformat(console.table("hot")["observed_at"])
        page = console.wait_for("findings", lambda page: datetime.fromisoformat(page["diagnosed_at"]) > swept_at)
        alarms = [
            item for item in page["items"] if item["rule"] in rules_in("outcomes") and item["severity"] != "advice"
        ]
        assert alarms == []
        return swept_at > end

    until(has_watched, timeout=180)


@pytest.mark.long
def test_a_hot_table_a_long_vacuum_a_reset_and_an_absent_console_raise_nothing(flavour, new_pg, new_console):
    pg = new_pg(flavour)
    pg.sql("CREATE TABLE hot AS SELECT generate_series(1, 500) AS id", "CREATE INDEX ON hot (id)")
    pg.dirty_table("slow", indexes=0, rows=200_000)
    # Until then its autovacuum is off, which is rightly a finding.
    worker = pg.slow_autovacuum("slow")
    console = new_console(pg).ready()
    with repeating(lambda: pg.sql("UPDATE hot SET id = -id"), 0.1):
        watch_for_false_alarms(pg, console, 20)
        assert counter(pg, "hot", "autovacuum_count") >= 3
        assert console.verdict("slow", "running")["finding_id"] is None
        console.stop()
        vacuums = counter(pg, "hot", "autovacuum_count")
        until(lambda: counter(pg, "hot", "autovacuum_count") > vacuums + 5)
        pg.admin("SELECT pg_stat_reset_single_table_counters('hot'::regclass)", database="app")
        console = new_console(pg).ready()
        watch_for_false_alarms(pg, console, 5)
        assert pg.vacuum_pid("slow") == worker


@pytest.mark.long
def test_a_table_on_a_quiet_server_with_many_databases_is_served_without_an_alarm(new_pg, new_console):
    pg = new_pg("stock")
    for number in range(12):
        pg.admin(f"CREATE DATABASE tenant_{number}")
    pg.sql("CREATE TABLE hot AS SELECT generate_series(1, 5000) AS id")
    console = new_console(pg).ready()
    watch_for_false_alarms(pg, console, 20)
    assert counter(pg, "hot", "autovacuum_count") == 1
