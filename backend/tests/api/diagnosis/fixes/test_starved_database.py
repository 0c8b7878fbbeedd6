import contextlib

import pytest

from tests.support.fixes import apply_fix, wait_until_gone
from tests.support.outcomes import (
    agreed_verdict,
    counter,
    finding_on,
)
from tests.support.waiting import until


def starve_other(pg):
    """Waits until only database app is past the age limit, and then makes a table in database other due."""
    until(lambda: pg.admin("SELECT datname FROM pg_database WHERE age(datfrozenxid) > 100000") == [("app",)], 120)
    until(lambda: not pg.value("SELECT count(*) FROM pg_stat_activity WHERE datname = 'other' AND usename IS NULL"))
    pg.sql("CREATE TABLE starved AS SELECT generate_series(1, 300) AS id", "DELETE FROM starved", database="other")


def server_with_two_databases(new_pg, flavour):
    pg = new_pg(flavour, autovacuum_freeze_max_age=100_000, autovacuum_vacuum_cost_delay=0)
    pg.admin("CREATE DATABASE other OWNER owner")
    return pg


@pytest.mark.long
def test_a_database_is_vacuumed_again_once_the_older_one_is_frozen(flavour, new_pg, new_console):
    pg = server_with_two_databases(new_pg, flavour)
    worker = pg.anti_wraparound_vacuum("slow")
    starve_other(pg)
    console = new_console(pg).ready()
    finding = console.finding("starved_database", "starved")
    assert finding["title"].startswith("Database app takes every autovacuum worker")
    assert str(worker) in finding["evidence"][1]
    assert "database app" in agreed_verdict(console, console.table("starved", "other"), finding)["detail"]
    assert counter(pg, "starved", "dead_tuples", "other") == 300

    with pg.connect(user="postgres") as conn:
        conn.pgconn.send_query(b"VACUUM FREEZE slow")
        until(lambda: pg.value(f"SELECT cardinality(pg_blocking_pids({conn.info.backend_pid}))"))
        pg.admin(f"SELECT pg_cancel_backend({worker})")
        while conn.pgconn.get_result():
            pass
    until(lambda: counter(pg, "starved", "dead_tuples", "other") == 0)
    wait_until_gone(console, finding)


@pytest.mark.long
def test_an_idle_sessions_temporary_table_is_one_finding_with_the_starved_tables(flavour, new_pg, new_console):
    pg = server_with_two_databases(new_pg, flavour)
    with contextlib.closing(pg.connect()) as idle:
        idle.execute("CREATE TEMPORARY TABLE scratch AS SELECT 1")
        pid = idle.info.backend_pid
        pg.use_xids(100_100)
        starve_other(pg)
        console = new_console(pg.dsn(), "--allow-actions").ready()
        table = console.table("starved", "other")
        finding = finding_on(console, table)
        assert (finding["rule"], finding["clearances"][0]["pid"]) == ("wraparound", pid)
        assert "every worker to database app" in agreed_verdict(console, table, finding)["detail"]
        assert [other["rule"] for other in console.findings()] == ["wraparound"]
        assert counter(pg, "starved", "dead_tuples", "other") == 300

        apply_fix(console, finding)
        until(lambda: counter(pg, "starved", "dead_tuples", "other") == 0)
