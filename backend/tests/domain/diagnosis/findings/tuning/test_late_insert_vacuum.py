import pytest

from pgvac.domain.diagnosis.findings.tuning import late_insert_vacuum
from tests.support.diagnosis_facts import DISABLED, server, severities, table


def appended(**changes):
    return server(table(**{"inserted_rows": 300_000, "insert_threshold": 500_000} | changes))


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"inserted_rows": 299_999}, False),
        ({"insert_threshold": 299_999}, False),
        ({"insert_threshold": None}, True),
        ({"dead_rows": 30_000}, True),
        ({"dead_rows": 30_001}, False),
        ({"statistics": "reset"}, False),
        ({"autovacuum_off": DISABLED}, False),
    ],
)
def test_the_threshold_must_allow_a_backlog_of_inserts_in_a_table_where_few_rows_die(changes, fires):
    assert bool(severities(late_insert_vacuum, appended(**changes))) == fires


@pytest.mark.parametrize(("threshold", "fires"), [(220_000, True), (219_999, False)])
def test_a_threshold_under_twice_the_recommended_one_is_left_alone(threshold, fires):
    facts = appended(rows=100_000_000, size_bytes=1 << 40, insert_threshold=threshold)
    assert bool(severities(late_insert_vacuum, facts)) == fires


@pytest.mark.parametrize("version", [17, 18])
def test_the_fix_explains_the_formula_of_the_servers_version(version):
    [finding] = late_insert_vacuum.find(appended(version=version))
    assert ("Before PostgreSQL 18" in finding.fix, finding.screen) == (version == 17, "simulator")
