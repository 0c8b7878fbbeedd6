import pytest

from pgvac.domain.replication.replication import SubscriptionWorker
from pgvac.domain.replication.replication_state import SubscriptionFailure
from tests.support.activity import replication_after, replication_sample, slot, subscription
from tests.support.values import at


def inactivity_after(*rows, step=1):
    """Each row is one sample of a slot: its pid, its position, and the second at which it was last released."""
    slots = [
        slot(active_pid=pid, position=position, inactive_since=None if released is None else at(released))
        for pid, position, released in rows
    ]
    state = replication_after(*(replication_sample(n * step, slots=[each]) for n, each in enumerate(slots)))
    return state.inactive_since(slots[-1]), state.is_retried(slots[-1])


def test_a_consumer_that_connects_and_confirms_nothing_does_not_reset_the_inactive_time():
    assert inactivity_after((None, 5, 0), (None, 5, 1), (77, 5, None), (None, 5, 3)) == (at(0), True)
    assert inactivity_after((None, 5, 0), (77, 5, None)) == (None, False)


def test_neither_a_restart_nor_a_consumer_that_polls_counts_as_retrying():
    assert inactivity_after((None, 5, 0), (None, 5, 1), (None, 5, 1)) == (at(0), False)
    assert inactivity_after((None, 5, 0), (None, 6, 1), (None, 7, 2)) == (at(2), False)


@pytest.mark.parametrize(("last_released", "retried"), [(301, True), (300, False)])
def test_a_consumer_counts_as_retrying_for_five_minutes(last_released, retried):
    assert inactivity_after((None, 5, 0), (None, 5, 1), (None, 5, last_released), step=300)[1] == retried


def failure_after(*subscriptions):
    samples = (replication_sample(n, subscriptions=[each]) for n, each in enumerate(subscriptions))
    return replication_after(*samples).failures.get(subscriptions[0].oid)


def test_only_errors_that_rise_count_as_a_failure():
    assert failure_after(subscription(apply_errors=5), subscription(apply_errors=5)) is None
    assert failure_after(subscription(apply_errors=5), subscription(apply_errors=6)) == SubscriptionFailure(())


def test_a_failure_names_the_key_conflicts_that_rose():
    before, after = ({"insert_exists": count, "update_exists": 4} for count in (0, 1))
    failure = failure_after(subscription(key_conflicts=before), subscription(key_conflicts=after))
    assert failure == SubscriptionFailure(("insert_exists",))


@pytest.mark.parametrize(("pids", "failing"), [((10, 11), True), ((None, None), True), ((10, 10), False)])
def test_a_failure_ends_once_an_apply_worker_survives_two_samples(pids, failing):
    later = (subscription(apply_errors=1, leader_pid=pid) for pid in pids)
    assert bool(failure_after(subscription(), subscription(apply_errors=1), *later)) == failing


@pytest.mark.parametrize(
    ("pid", "wal_position", "state", "busy"),
    [(1, 10, "idle", False), (1, 10**8, "idle", True), (None, 10**8, "idle", False), (1, 10, "applying", True)],
)
def test_replication_is_busy_while_a_connected_consumer_lags_or_a_worker_applies(pid, wal_position, state, busy):
    slots, subscriptions = [slot(active_pid=pid, position=5)], [subscription(SubscriptionWorker(2, "leader", state))]
    samples = (replication_sample(second, wal_position, slots, subscriptions) for second in (0, 1))
    assert replication_after(*samples).is_busy == busy
