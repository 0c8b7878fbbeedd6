import pytest

from pgvac.domain.diagnosis.findings.tuning import rare_vacuum
from pgvac.domain.tables.tables import TableRef
from tests.support.diagnosis_facts import DISABLED, autovacuum, server, severities, table


def lax(**changes):
    return server(table(**{"dead_rows": 300_000, "dead_threshold": 500_000} | changes))


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"dead_rows": 299_999}, False),
        ({"dead_threshold": 299_999}, False),
        ({"dead_rows": 0, "runs": [autovacuum(removed_rows=300_000)]}, True),
        ({"dead_rows": 0, "runs": [autovacuum(removed_rows=299_999)]}, False),
        ({"autovacuum_off": DISABLED}, False),
    ],
)
def test_the_threshold_must_allow_a_backlog_now_or_before_the_last_autovacuum(changes, fires):
    assert bool(severities(rare_vacuum, lax(**changes))) == fires


@pytest.mark.parametrize(("threshold", "fires"), [(202_000, True), (201_999, False)])
def test_a_threshold_under_twice_the_recommended_one_is_left_alone(threshold, fires):
    assert bool(severities(rare_vacuum, lax(rows=100_000_000, size_bytes=1 << 40, dead_threshold=threshold))) == fires


def test_the_fix_lowers_the_threshold():
    [finding] = rare_vacuum.find(lax())
    assert finding.reloptions == {"autovacuum_vacuum_scale_factor": "0.05", "autovacuum_vacuum_threshold": "1000"}
    assert finding.fix.endswith("about 51,000 dead rows.")


def test_the_fix_for_a_toast_relation_keeps_the_options_that_it_inherited():
    inherited = {"autovacuum_vacuum_cost_limit": "900", "autovacuum_analyze_threshold": "5", "fillfactor": "70"}
    [finding] = rare_vacuum.find(
        lax(kind="toast", parent=TableRef("5-9", "public", "d"), main_table_reloptions=inherited)
    )
    assert finding.reloptions == {
        "toast.autovacuum_vacuum_cost_limit": "900",
        "toast.autovacuum_vacuum_scale_factor": "0.05",
        "toast.autovacuum_vacuum_threshold": "1000",
    }
    assert finding.sql.startswith('ALTER TABLE "public"."d"')
