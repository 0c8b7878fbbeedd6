import pytest

from pgvac.domain.diagnosis.findings.outcomes import stale_statistics
from pgvac.domain.tables.tables import TableRef
from tests.support.diagnosis_facts import DISABLED, server, severities, table


def fires(**table_changes):
    return bool(severities(stale_statistics, server(table(**table_changes))))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [({"rows": 10_000}, True), ({"rows": 9999}, False), ({"system": True}, False), ({"kind": "toast"}, False)],
)
def test_lost_statistics_matter_on_a_user_table_of_10_000_rows(changes, expected):
    assert fires(statistics="reset", **changes) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"autovacuum_off": None}, False),
        ({"dead_rows": 300_000}, False),
        ({"analyze_threshold": 5001}, False),
        ({"changed_rows": 9999, "analyze_threshold": 50}, False),
    ],
)
def test_a_table_with_autovacuum_off_must_have_10_000_changes_and_twice_its_threshold(changes, expected):
    assert (
        fires(**{"changed_rows": 10_000, "analyze_threshold": 5000, "autovacuum_off": DISABLED} | changes) == expected
    )


@pytest.mark.parametrize(
    ("rows", "analyzed_rows", "expected"),
    [
        (10_000, None, True),
        (9999, None, False),
        (120_001, 100_000, True),
        (120_000, 100_000, False),
        (80_000, 100_000, False),
        (79_999, 100_000, True),
    ],
)
def test_a_partitioned_table_must_be_unanalyzed_or_have_changed_by_a_fifth(rows, analyzed_rows, expected):
    assert fires(kind="partitioned", rows=rows, analyzed_rows=analyzed_rows) == expected


def test_only_the_top_of_a_partition_tree_is_reported():
    assert not fires(kind="partitioned", parent=TableRef("5-9", "public", "top"))


@pytest.mark.parametrize("version", [17, 18])
def test_from_18_on_the_fix_analyzes_a_partitioned_table_without_its_partitions(version):
    [finding] = stale_statistics.find(server(table(kind="partitioned"), version=version))
    assert (finding.job.kind, finding.job.only, "ONLY" in finding.sql) == ("analyze", version == 18, version == 18)


@pytest.mark.parametrize(("rows", "severity"), [(10_000, "advice"), (None, "warning")])
def test_lost_statistics_are_one_finding_for_the_database_and_a_warning_if_the_planner_has_none(rows, severity):
    [finding] = stale_statistics.find(server(*(table(oid=oid, statistics="reset", rows=rows) for oid in (1, 2))))
    assert (finding.severity, finding.job.kind, finding.table) == (severity, "analyze_in_stages", None)
