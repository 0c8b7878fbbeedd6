import pytest

from pgvac.domain.diagnosis.findings.tuning import unused_index
from pgvac.domain.tables.tables import MaintenanceCounters, RowCounters
from tests.support.diagnosis_facts import MB, autovacuum, index, server, severities, table


def indexed(index_bytes=30 * MB, heap_bytes=70 * MB, vacuums=3, dead_made=10_000, runs=(), **index_changes):
    facts = table(
        size_bytes=heap_bytes,
        indexes=(index(100, index_bytes, **{"scans": 0} | index_changes),),
        vacuums=MaintenanceCounters(None, None, 1, vacuums - 1),
        counts=RowCounters(1_000_000, 0, dead_made, 0),
        runs=runs,
    )
    return server(facts)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"heap_bytes": 71 * MB}, False),
        ({"heap_bytes": MB, "index_bytes": 8 * MB}, True),
        ({"heap_bytes": MB, "index_bytes": 8 * MB - 1}, False),
        ({"vacuums": 2}, False),
        ({"dead_made": 9999}, False),
        ({"scans": 1}, False),
        ({"scans": None}, False),
        ({"required": True}, False),
        ({"attached": True}, False),
    ],
)
def test_a_droppable_index_of_8_mb_with_no_scans_must_be_30_percent_of_the_pages(changes, fires):
    assert bool(severities(unused_index, indexed(**changes))) == fires


@pytest.mark.parametrize(("index_s", "heap_bytes", "fires"), [(30, 1000 * MB, True), (29, MB, False)])
def test_where_the_server_times_each_index_the_time_counts_and_not_the_size(index_s, heap_bytes, fires):
    facts = indexed(heap_bytes=heap_bytes, runs=[autovacuum(100, index_seconds={100: index_s})])
    assert bool(severities(unused_index, facts)) == fires


def test_the_fix_is_only_shown_as_sql():
    [finding] = unused_index.find(indexed())
    assert (finding.id, finding.sql) == ("unused_index-5-1-100", 'DROP INDEX CONCURRENTLY "public"."index_100";')
