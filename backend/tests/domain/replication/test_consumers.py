import pytest

from pgvac.domain.replication.consumers import standby_consumer, subscription_consumer
from pgvac.domain.replication.health import slot_health, subscription_health
from pgvac.domain.replication.replication_state import SubscriptionFailure
from pgvac.domain.replication.slot_lag import SlotLag
from tests.support.activity import slot, subscription

CONFLICT = SubscriptionFailure(("insert_exists",))
STEADY = SlotLag(1, 1, False, "steady", 1, 1, None)


@pytest.mark.parametrize(
    ("reachable", "changes", "failure", "problem", "fix"),
    [
        (False, {"enabled": False}, CONFLICT, "is on a server that does not answer", "Bring that server back"),
        (True, {"enabled": False}, None, "is disabled", "Enable the subscription"),
        (True, {"enabled": False}, CONFLICT, "is disabled after failing on a key conflict (insert_exists)", "Enable"),
        (True, {"apply_errors": 2}, SubscriptionFailure(()), "keeps failing, and has had 2 errors", "Find the error"),
        (True, {}, CONFLICT, "keeps failing on a key conflict (insert_exists)", "Find the error"),
        (True, {"apply_errors": None}, None, "is enabled but not connected", "Look in the log of reports"),
    ],
)
def test_a_subscription_says_why_it_is_not_reading_its_slot(reachable, changes, failure, problem, fix):
    consumer = subscription_consumer("id", "reports", reachable, subscription(**changes), failure)
    assert consumer.sentence == f"The slot belongs to subscription sub on reports, which {problem}."
    assert consumer.fix.startswith(fix)


def test_a_standby_says_whether_it_answers():
    problems = [standby_consumer("id", "second", reachable).problem for reachable in (True, False)]
    assert problems == ["is running but not connected", "does not answer"]


@pytest.mark.parametrize(
    ("changes", "lag", "has_consumer", "health"),
    [
        ({"invalidated": "wal_removed"}, None, True, "invalidated"),
        ({}, STEADY, True, "consumer_disconnected"),
        ({}, STEADY, False, "inactive"),
        ({"active_pid": 1}, None, True, "starting"),
        ({"active_pid": 1}, STEADY, True, "steady"),
    ],
)
def test_a_slots_health_is_its_trend_only_while_it_is_read(changes, lag, has_consumer, health):
    assert slot_health(slot(**changes), lag, has_consumer) == health


@pytest.mark.parametrize(
    ("changes", "publisher_slot", "health"),
    [
        ({"enabled": False}, "caught_up", "disabled"),
        ({}, "caught_up", "not_running"),
        ({"leader_pid": 1}, None, "running"),
        ({"leader_pid": 1}, "inactive", "running"),
        ({"leader_pid": 1}, "stalled", "stalled"),
    ],
)
def test_a_subscription_has_its_slots_health_only_while_it_runs(changes, publisher_slot, health):
    assert subscription_health(subscription(**changes), publisher_slot) == health
