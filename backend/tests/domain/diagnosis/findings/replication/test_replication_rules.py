"""The rules abandoned_slot, lagging_slot and unindexed_replica."""

from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings.replication import abandoned_slot, lagging_slot, unindexed_replica
from pgvac.domain.replication.consumers import SlotConsumer
from pgvac.domain.replication.replication import (
    ReplicationSample,
    ScannedTable,
    SubscribedTables,
)
from pgvac.domain.replication.replication_state import ReplicationState, SubscriptionDetails
from pgvac.domain.replication.slot_lag import WalReading
from tests.support.activity import slot, subscription
from tests.support.diagnosis_facts import (
    DAY_S,
    GB,
    MB,
    NOW,
    PERSISTENT_S,
    activity,
    ago,
    server,
    severities,
)


def replication(slots=(), subscriptions=(), wal_readings=(), subscribed_tables=None):
    sample = ReplicationSample(NOW, GB, slots, subscriptions, None, None)
    return ReplicationState(sample, SubscriptionDetails({}, None, subscribed_tables or {}), wal_readings, {}, {})


def behind(lag_bytes=16 * MB, seconds=PERSISTENT_S, **slot_fields):
    """Builds the replication state of one slot that has not moved for that long."""
    position = GB - lag_bytes
    stalled = slot("feed", position=position, restart_position=position)
    wal_readings = tuple(WalReading(at, GB, {"feed": position}) for at in (ago(seconds), NOW))
    inactive_since = None if "active_pid" in slot_fields else ago(seconds)
    return replication(
        (replace(stalled, **{"inactive_since": inactive_since} | slot_fields),), wal_readings=wal_readings
    )


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"lag_bytes": 16 * MB - 1}, False),
        ({"seconds": PERSISTENT_S - 1}, False),
        ({"lag_bytes": 1, "seconds": DAY_S}, True),
        ({"lag_bytes": 1, "seconds": DAY_S - 1}, False),
        ({"lag_bytes": 0, "seconds": 1, "invalidated": "wal_removed"}, True),
        ({"active_pid": 7}, False),
    ],
)
def test_an_abandoned_slot_is_far_behind_or_unread_for_a_day_or_invalidated(changes, fires):
    assert bool(severities(abandoned_slot, server(replication=behind(**changes)))) == fires


@pytest.mark.parametrize(("invalidated", "droppable"), [(None, False), ("wal_removed", True)])
def test_a_slot_with_a_known_consumer_is_not_dropped_unless_it_is_invalidated(invalidated, droppable):
    state = activity(slot_consumers={"feed": SlotConsumer("s", "standby b", "", "")})
    [finding] = abandoned_slot.find(server(activity=state, replication=behind(invalidated=invalidated)))
    assert (bool(finding.sql), bool(finding.clearances)) == (droppable, droppable)


@pytest.mark.parametrize(("reconnections", "droppable"), [(1, True), (2, False)])
def test_a_slot_whose_consumer_keeps_reconnecting_is_not_dropped(reconnections, droppable):
    state = replace(
        behind(inactive_since=ago(5)),
        first_seen_inactive={"feed": ago(PERSISTENT_S)},
        disconnects_without_progress={"feed": reconnections},
    )
    [finding] = abandoned_slot.find(server(replication=state))
    assert (bool(finding.sql), bool(finding.clearances)) == (droppable, droppable)


@pytest.mark.parametrize(
    ("changes", "fires"),
    [
        ({}, True),
        ({"lag_bytes": 16 * MB - 1}, False),
        ({"seconds": PERSISTENT_S - 1}, False),
        ({"active_pid": None}, False),
    ],
)
def test_a_lagging_slot_is_connected_and_behind_in_both_bytes_and_time(changes, fires):
    assert bool(severities(lagging_slot, server(replication=behind(**{"active_pid": 7} | changes)))) == fires


@pytest.mark.parametrize(("logical", "words"), [(True, "waits for a lock"), (False, "standby's disk")])
def test_the_fix_for_a_stalled_slot_depends_on_its_kind(logical, words):
    [finding] = lagging_slot.find(server(replication=behind(active_pid=7, logical=logical)))
    assert words in finding.fix


@pytest.mark.parametrize(("rule", "slot_fields"), [(abandoned_slot, {}), (lagging_slot, {"active_pid": 7})])
@pytest.mark.parametrize(("safe_bytes", "severity"), [(None, "warning"), (4 * MB, "warning"), (4 * MB - 1, "critical")])
def test_a_slot_is_critical_past_four_fifths_of_its_wal_limit(rule, slot_fields, safe_bytes, severity):
    assert severities(rule, server(replication=behind(safe_wal_bytes=safe_bytes, **slot_fields))) == [severity]


def scanned(changes=100, scans=50, rows_read=100_000, subscription_oids=(1,)):
    tables = SubscribedTables(1, 0, (ScannedTable(1, "public", "t", changes, scans, rows_read),))
    subscriptions = tuple(subscription(oid=oid) for oid in subscription_oids)
    return replication(subscriptions=subscriptions, subscribed_tables=dict.fromkeys(subscription_oids, tables))


@pytest.mark.parametrize(
    ("counters", "count"),
    [({}, 1), ({"changes": 99}, 0), ({"scans": 49}, 0), ({"rows_read": 99_999}, 0), ({"subscription_oids": (1, 2)}, 1)],
)
def test_an_unindexed_replica_has_had_100_changes_that_each_scanned_1000_rows(counters, count):
    assert len(severities(unindexed_replica, server(replication=scanned(**counters)))) == count


@pytest.mark.parametrize(("version", "words"), [(15, "primary key"), (16, "B-tree index")])
def test_before_16_only_a_primary_key_helps_an_unindexed_replica(version, words):
    [finding] = unindexed_replica.find(server(replication=scanned(), version=version))
    assert words in finding.fix
