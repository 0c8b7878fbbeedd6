import pytest

from pgvac.domain.diagnosis.finding import JobFix
from pgvac.domain.diagnosis.findings.outcomes import repeatedly_cancelled
from tests.support.diagnosis_facts import autovacuum, server, severities, table

CANCELLED = autovacuum(outcome="cancelled")


def due(*runs, **changes):
    return server(table(**{"dead_rows": 300_000, "runs": runs} | changes))


@pytest.mark.parametrize(
    ("facts", "fires"),
    [
        (due(CANCELLED, CANCELLED), True),
        (due(CANCELLED), False),
        (due(CANCELLED, autovacuum(outcome="cancelled", ended_s_ago=4000)), False),
        (due(CANCELLED, autovacuum(outcome="failed")), False),
        (due(CANCELLED, CANCELLED, dead_rows=0), False),
        (due(CANCELLED, CANCELLED, vacuumed_s_ago=30), False),
    ],
    ids=["two", "one", "a success between", "one failed", "no longer due", "vacuumed since"],
)
def test_two_autovacuums_in_a_row_must_be_cancelled_on_a_table_that_is_still_due(facts, fires):
    assert bool(severities(repeatedly_cancelled, facts)) == fires


def test_the_fix_is_a_vacuum_that_does_not_give_way_to_autovacuum():
    [finding] = repeatedly_cancelled.find(due(CANCELLED, CANCELLED))
    assert finding.job == JobFix("vacuum", cancel_autovacuum=True)
    assert "SKIP_LOCKED" not in finding.sql
