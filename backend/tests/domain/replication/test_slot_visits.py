from datetime import UTC, datetime, timedelta

from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot
from pgvac.domain.replication.replication_state import Details, advance

START = datetime(2026, 1, 1, tzinfo=UTC)


def watched(*looks):
    """Each look is a second after the last: the slot's pid, its position, and the second when it was let go."""
    watch = None
    for second, (pid, position, left) in enumerate(looks):
        left_at = None if left is None else START + timedelta(seconds=left)
        slot = ReplicationSlot(
            "feed", True, "app", pid, None, position, position, None, None, left_at, None, None, None
        )
        watch = advance(
            watch,
            ReplicationSample(START + timedelta(seconds=second), 900, (slot,), (), None, None),
            Details({}, None, {}),
        )
    return watch.inactive_since(slot), watch.is_retried(slot)


def test_a_consumer_that_connects_and_confirms_nothing_does_not_restart_the_clock():
    assert watched((None, 5, 0), (None, 5, 1), (77, 5, None), (None, 5, 3)) == (START, True)
    assert watched((None, 5, 0), (77, 5, None)) == (None, False)


def test_neither_a_restart_nor_a_consumer_that_polls_counts_as_retrying():
    assert watched((None, 5, 0), (None, 5, 1), (None, 5, 1)) == (START, False)
    assert watched((None, 5, 0), (None, 6, 1), (None, 7, 2)) == (START + timedelta(seconds=2), False)
