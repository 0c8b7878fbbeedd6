import re

import pytest

from tests.support.fixes import wait_until_gone
from tests.support.standbys import catch_up, monitor, standby_of
from tests.support.waiting import until
from tests.support.wrong_clock import launch_with_wrong_clock

EIGHT_DAYS_S = 8 * 86_400
ROWS = "SELECT n AS id, repeat(md5(n::text), 3) AS body FROM generate_series(1, 20000) n"


def make_table(pg, name):
    """Its index on `body` is most of what a vacuum reads."""
    pg.sql(
        f"CREATE TABLE IF NOT EXISTS {name} (id int, body text)",
        f"INSERT INTO {name} {ROWS}",
        f"CREATE INDEX {name}_body ON {name} (body) WITH (fillfactor = 10)",
        *(step for n in range(3) for step in (f"DELETE FROM {name} WHERE id % 5 = {n}", f"VACUUM {name}")),
    )


def scan(pg, name):
    pg.sql("SET enable_seqscan = off", f"SELECT FROM {name} WHERE body = 'x'")


def pages_that_a_vacuum_reads(pg, remainder):
    # If autovacuum removed the rows first, this vacuum would read no index.
    pg.sql("ALTER TABLE unused SET (autovacuum_enabled = false)", f"DELETE FROM unused WHERE id % 10 = {remainder}")
    pg.outlive_snapshots()
    earlier = len(pg.logged)
    pg.admin("SET log_min_messages = info", "VACUUM VERBOSE unused", database="app")
    logged = pg.logged[earlier:]
    pg.sql("ALTER TABLE unused RESET (autovacuum_enabled)")
    return sum(map(int, re.findall(r'index "unused_\w+"(?:: pages:| now contains \d+ row versions in) (\d+)', logged)))


def is_tracked(table):
    return any(index["unscanned_since"] for index in table["indexes"])


def reported(console):
    console.http.post(f"{console.base}/refresh").raise_for_status()
    return {finding["table"]["name"]: finding for finding in console.findings() if finding["rule"] == "unused_index"}


@pytest.mark.long
def test_only_a_droppable_index_with_a_week_of_no_scans_is_reported_and_vacuum_then_reads_less(
    flavour, new_pg, new_console
):
    pg = new_pg(flavour, launch=False)
    clock = launch_with_wrong_clock(pg)
    pg.sql(
        "CREATE TABLE parent (id int, body text) PARTITION BY LIST (id)",
        "CREATE TABLE part PARTITION OF parent DEFAULT",
    )
    for name in ("unused", "was_reset", "part"):
        make_table(pg, name)
    pg.sql("CREATE UNIQUE INDEX unused_id ON unused (id)", "CREATE INDEX ON parent (body)")
    scan(pg, "was_reset")
    console = new_console(pg).ready()
    console.table("part", where=is_tracked)
    assert reported(console) == {}

    clock.set(EIGHT_DAYS_S)
    pg.admin("SELECT pg_stat_reset_single_table_counters('was_reset_body'::regclass)", database="app")
    console.table("was_reset", where=is_tracked)
    finding = console.finding("unused_index", "unused")
    assert list(reported(console)) == ["unused"]

    before = pages_that_a_vacuum_reads(pg, 3)
    pg.sql(finding["sql"])
    assert 0 < pages_that_a_vacuum_reads(pg, 4) < before / 10
    wait_until_gone(console, finding)


@pytest.mark.long
def test_no_drop_is_advised_of_an_index_that_a_standby_scans_or_may_scan(new_pg, new_console):
    pg = new_pg("stock", launch=False)
    clock = launch_with_wrong_clock(pg)
    for name in ("unused", "for_reports"):
        make_table(pg, name)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in clock.env.items():
            patch.setenv(name, value)
        standby = standby_of(new_pg, "stock", pg)
    catch_up(standby, pg)
    scan(standby, "for_reports")
    console = new_console(pg).ready()
    console.table("for_reports", where=is_tracked)
    clock.set(EIGHT_DAYS_S)
    unchecked = console.finding("unused_index", "for_reports", lambda finding: "Possibly" in finding["title"])
    assert standby.sql(unchecked["sql"]) == [(1,)]

    standby_path = f"/servers/{monitor(console, standby, 'replica')}"
    until(lambda: reported(console) == {})
    until(lambda: any(map(is_tracked, console.get(f"{standby_path}/tables", search="public.unused")["items"])))
    clock.set(2 * EIGHT_DAYS_S)
    finding = console.finding("unused_index", "unused", lambda finding: finding["sql"].startswith("DROP"))
    assert "on this server or on replica" in finding["evidence"][1]
    assert list(reported(console)) == ["unused"]
