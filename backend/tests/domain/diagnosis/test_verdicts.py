import pytest

from pgvac.domain.diagnosis.diagnosis import diagnose
from pgvac.domain.diagnosis.verdicts import verdict_of, why_due
from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Figures, Period
from tests.support.diagnosis_facts import (
    DISABLED,
    NOW,
    activity,
    ago,
    autovacuum,
    autovacuum_worker,
    server,
    session,
    table,
)

DUE = {"dead_rows": 1880, "dead_threshold": 1050}
CANCELLED_TWICE = [autovacuum(outcome="cancelled")] * 2
IDLE, VACUUMING, SATURATED = activity(), activity(autovacuum_worker()), activity(saturated_s=1)
HELD = activity(session(xid_age=5, seconds=600), saturated_s=1)


def verdict(facts, state):
    outcomes = diagnose(server(facts, activity=state), None, [], 0).outcomes
    return verdict_of(facts, state, outcomes.verdict_of(facts.table.ref.id))


@pytest.mark.parametrize(
    ("kind", "changes", "state"),
    [
        ("standby", {"statistics": "standby", "autovacuum_off": DISABLED, "kind": "partitioned"}, IDLE),
        ("partitioned", {"kind": "partitioned", "autovacuum_off": DISABLED}, VACUUMING),
        ("repeatedly_cancelled", DUE | {"runs": CANCELLED_TWICE}, VACUUMING),
        ("running", DUE | {"runs": CANCELLED_TWICE[:1], "autovacuum_off": DISABLED}, VACUUMING),
        ("temporary", {"persistence": "temporary", "autovacuum_off": DISABLED}, IDLE),
        ("disabled", DUE | {"autovacuum_off": DISABLED}, IDLE),
        ("due", {"forced": True, "autovacuum_off": DISABLED}, IDLE),
        ("locked", DUE | {"runs": [autovacuum(outcome="skipped")]}, IDLE),
        ("horizon_held", DUE | {"vacuumed_s_ago": 599}, HELD),
        ("waiting_for_slot", DUE | {"vacuumed_s_ago": 601}, HELD),
        ("waiting_for_slot", DUE, SATURATED),
        ("due", {"dead_rows": 1051, "dead_threshold": 1050, "statistics": "reset"}, IDLE),
        ("statistics_lost", {"statistics": "reset"}, IDLE),
        ("under_threshold", {"dead_rows": 1050, "dead_threshold": 1050, "runs": CANCELLED_TWICE}, SATURATED),
        ("under_threshold", {"changed_rows": 10**6}, IDLE),
    ],
)
def test_the_first_reason_that_applies_is_the_verdict(kind, changes, state):
    assert verdict(table(**changes), state).kind == kind


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (DUE, "it has 1,880 dead rows, over its threshold of 1,050"),
        (
            {"inserted_rows": 201_001},
            "it has had 201,001 rows inserted since its last vacuum, over its threshold of 201,000",
        ),
        (
            DUE | {"forced": True, "xid_age": 200_000_001},
            "its XID age is 200,000,001, over the 200,000,000 that starts an anti-wraparound vacuum",
        ),
        ({"forced": True, "multixact_age": 400_000_001}, "it is old enough to need an anti-wraparound vacuum"),
    ],
)
def test_the_reason_gives_the_count_and_its_threshold(changes, reason):
    assert why_due(table(**changes)) == reason


def test_a_due_table_is_expected_within_one_naptime():
    assert verdict(table(**DUE), IDLE).expected_at == ago(-60)


@pytest.mark.parametrize(
    ("changes", "state", "words", "seconds_left"),
    [
        ({"dead_rows": 100, "dead_threshold": 499}, IDLE, "has 100 dead rows, and autovacuum starts above 499", 400),
        ({"dead_rows": 100, "inserted_rows": 200, "insert_threshold": 399}, IDLE, "200 rows inserted", 100),
        ({"xid_age": 1}, activity(xids_per_second=1000), "XID age is 1, and an anti-wraparound vacuum", 200_000),
    ],
)
def test_the_trigger_that_fires_first_gives_the_forecast(changes, state, words, seconds_left):
    verdict = verdict_of(table(vacuumed_s_ago=100, **changes), state, None)
    assert (words in verdict.detail, verdict.expected_at) == (True, ago(-seconds_left))


@pytest.mark.parametrize(("churn_s", "seconds_left"), [(10, 40), (9, 400)])
def test_ten_seconds_of_recorded_churn_replace_the_mean_since_the_last_vacuum(churn_s, seconds_left):
    points = [(ago(churn_s), Figures(inserts=0, dead_made=0)), (NOW, Figures(inserts=0, dead_made=10 * churn_s))]
    churn = churn_of(points, [], Period(ago(churn_s), NOW))
    facts = table(dead_rows=100, dead_threshold=499, vacuumed_s_ago=100)
    assert verdict_of(facts, IDLE, None, churn).expected_at == ago(-seconds_left)


@pytest.mark.parametrize(("dead_rows", "forecast"), [(0, False), (22, False), (23, True)])
def test_nothing_is_forecast_beyond_a_year(dead_rows, forecast):
    assert bool(verdict_of(table(dead_rows=dead_rows), IDLE, None).expected_at) == forecast
