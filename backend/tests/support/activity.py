"""Activity snapshots and replication samples with plain defaults, for tests that need no server.

Times are seconds after `values.START`. The default server is idle, with the databases app and other.
"""

from dataclasses import replace

from pgvac.domain.horizon.activity import (
    ActivitySnapshot,
    Backend,
    DatabaseAge,
    MultixactMembers,
    VacuumLimits,
    WaitingLock,
)
from pgvac.domain.horizon.activity_state import next_activity_state
from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot, Subscription, SubscriptionWorker
from pgvac.domain.replication.replication_state import SubscriptionDetails, next_replication_state
from pgvac.domain.tables.tables import TableKey
from tests.support.values import at

APP_OID, OTHER_OID = 1, 2
TABLE = TableKey(APP_OID, 100)
LIMITS = VacuumLimits(200_000_000, 1_600_000_000, 400_000_000, 1_600_000_000, 0, 60, 3)


def backend(pid, began=0, **changes):
    """A session in database app that has been running its statement since `began`."""
    default = Backend(
        pid=pid,
        leader_pid=None,
        database_oid=APP_OID,
        database="app",
        role="ada",
        application="",
        type="client backend",
        state="active",
        started_at=at(0),
        transaction_at=at(began),
        query_at=at(began),
        query="SELECT 1",
        xid=None,
        xmin=None,
        command=None,
        table=None,
        phase=None,
    )
    return replace(default, **changes)


def autovacuum(pid, anti_wraparound=False, **changes):
    query = "autovacuum: VACUUM public.t" + (" (to prevent wraparound)" if anti_wraparound else "")
    default = backend(pid, type="autovacuum worker", query=query, command="vacuum", table=TABLE, phase="scanning heap")
    return replace(default, **changes)


def lock_wait(pid, *blockers, mode="AccessShareLock", since=0):
    return WaitingLock(pid, mode, TABLE, at(since), blockers)


def slot(name="feed", **changes):
    return replace(ReplicationSlot(name=name, logical=True, database="app", active_pid=None), **changes)


def snapshot(seconds=0, *backends, next_xid=1000, **changes):
    default = ActivitySnapshot(
        at=at(seconds),
        standby=False,
        next_xid=next_xid,
        completed_xid=next_xid,
        next_multixact=1,
        members=MultixactMembers(0, None),
        limits=LIMITS,
        databases=(DatabaseAge(APP_OID, "app", True, 0, 0), DatabaseAge(OTHER_OID, "other", True, 0, 0)),
        backends=backends,
        prepared=(),
        slots=(),
        waits=(),
    )
    return replace(default, **changes)


def activity_after(*snapshots):
    state = None
    for each in snapshots:
        state = next_activity_state(state, each)
    return state


def subscription(*processes, leader_pid=None, **changes):
    leader = (SubscriptionWorker(leader_pid, "leader", "idle"),) if leader_pid else ()
    default = Subscription(7, "sub", APP_OID, "app", True, "feed", None, None, None, 0, 0, 0, leader + processes)
    return replace(default, **changes)


def replication_sample(seconds=0, wal_position=900, slots=(), subscriptions=()):
    return ReplicationSample(at(seconds), wal_position, tuple(slots), tuple(subscriptions), None, None)


def replication_after(*samples, tables=None):
    state = None
    for sample in samples:
        state = next_replication_state(state, sample, SubscriptionDetails({}, None, tables or {}))
    return state
