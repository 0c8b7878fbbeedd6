import pytest

from pgvac.domain.diagnosis.findings.tuning import late_insert_vacuum
from tests.support.diagnosis_facts import DISABLED, severities, table
from tests.support.plan_facts import active, planned_server, workload


def appended(churn=None, tenants=1, **changes):
    return active(table(**{"inserted_rows": 300_000, "insert_threshold": 500_000} | changes), churn, tenants=tenants)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"inserted_rows": 299_999}, False),
        ({"insert_threshold": 299_999}, False),
        ({"insert_threshold": None}, True),
        ({"dead_rows": 30_000}, True),
        ({"dead_rows": 30_001}, False),
        ({"inserted_rows": 0, "churn": workload(0, 50, peak_inserted_rows=300_000)}, True),
        ({"inserted_rows": 0, "churn": workload(0, 50, peak_inserted_rows=900_000, batch_inserts=900_000)}, False),
        ({"inserted_rows": 900_000}, False),
        ({"statistics": "reset"}, False),
        ({"autovacuum_off": DISABLED}, False),
    ],
)
def test_the_threshold_must_allow_a_backlog_of_inserts_in_a_table_where_few_rows_die(changes, fires):
    assert bool(severities(late_insert_vacuum, planned_server(appended(**changes)))) == fires


@pytest.mark.parametrize(("threshold", "fires"), [(220_000, True), (219_999, False)])
def test_a_threshold_under_twice_the_recommended_one_is_left_alone(threshold, fires):
    huge = appended(rows=100_000_000, size_bytes=1 << 40, inserted_rows=200_000, insert_threshold=threshold)
    assert bool(severities(late_insert_vacuum, planned_server(huge))) == fires


@pytest.mark.parametrize("version", [17, 18])
def test_the_fix_explains_the_formula_of_the_servers_version(version):
    [finding] = late_insert_vacuum.find(planned_server(appended(version=version), version=version))
    assert ("Before PostgreSQL 18" in finding.fix, finding.screen) == (version == 17, "simulator")


def test_the_same_table_of_every_tenant_has_one_finding():
    tenants = (appended(tenants=3, oid=n, schema=f"tenant_{n}") for n in range(3))
    [finding] = late_insert_vacuum.find(planned_server(*tenants))
    assert (finding.title, finding.table_count) == ("New rows of t in the tenant schemas are vacuumed too late", 3)
