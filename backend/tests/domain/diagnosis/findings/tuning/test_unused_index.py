import pytest

from pgvac.domain.diagnosis.findings.tuning import unused_index
from pgvac.domain.tables.index_use import StandbyIndexes
from pgvac.domain.tables.tables import MaintenanceCounters, RowCounters
from tests.support.diagnosis_facts import DATABASE_OID, DAY_S, MB, ago, autovacuum, index, server, severities, table

UNSCANNED = {"scans": 0, "unscanned_since": ago(7 * DAY_S)}


def indexed(
    index_bytes=30 * MB, heap_bytes=70 * MB, vacuums=3, dead_made=10_000, runs=(), standbys=(), **index_changes
):
    facts = table(
        size_bytes=heap_bytes,
        indexes=(index(100, index_bytes, **UNSCANNED | index_changes),),
        vacuums=MaintenanceCounters(None, None, 1, vacuums - 1),
        counts=RowCounters(1_000_000, 0, dead_made, 0),
        runs=runs,
    )
    return server(facts, standby_indexes=standbys)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"heap_bytes": 71 * MB}, False),
        ({"vacuums": 2}, False),
        ({"dead_made": 9999}, False),
        ({"unscanned_since": None}, False),
        ({"unscanned_since": ago(7 * DAY_S - 1)}, False),
        ({"required": True}, False),
        ({"attached": True}, False),
    ],
)
def test_a_droppable_index_with_no_scans_for_a_week_must_be_30_percent_of_the_pages(changes, fires):
    assert bool(severities(unused_index, indexed(**changes))) == fires


@pytest.mark.parametrize(("index_s", "heap_bytes", "fires"), [(30, 1000 * MB, True), (29, MB, False)])
def test_where_the_server_times_each_index_the_time_counts_and_not_the_size(index_s, heap_bytes, fires):
    facts = indexed(heap_bytes=heap_bytes, runs=[autovacuum(100, index_seconds={100: index_s})])
    assert bool(severities(unused_index, facts)) == fires


def test_the_fix_is_only_shown_as_sql():
    [finding] = unused_index.find(indexed())
    assert (finding.id, finding.sql) == ("unused_index-5-1-100", 'DROP INDEX CONCURRENTLY "public"."index_100";')


@pytest.mark.parametrize(
    ("on_standby", "sql"),
    [
        (UNSCANNED, "DROP"),
        ({"scans": 1}, None),
        ({"scans": 0, "unscanned_since": ago(DAY_S)}, None),
        ({"scans": None}, "SELECT"),
        (None, "SELECT"),
    ],
)
def test_a_drop_is_advised_only_if_every_standby_has_gone_a_week_without_a_scan_too(on_standby, sql):
    standby = StandbyIndexes("replica", {(DATABASE_OID, 100): index(100, **on_standby)} if on_standby else {})
    findings = list(unused_index.find(indexed(standbys=[standby])))
    assert [finding.sql.split()[0] for finding in findings] == ([sql] if sql else [])
    assert all("replica" in finding.evidence[-1] for finding in findings)
