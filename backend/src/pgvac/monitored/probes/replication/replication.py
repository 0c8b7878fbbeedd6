"""How far are the server's slots and subscriptions, and what are its apply workers doing?"""

from datetime import datetime
from typing import Any

from pgvac.domain.problems import Reason
from pgvac.domain.quoting import quoted
from pgvac.domain.replication.replication import (
    ApplyRole,
    ApplyState,
    Fallback,
    Pool,
    PoolSample,
    ReplicationSample,
    ReplicationSlot,
    ScannedTable,
    SubscribedTables,
    Subscription,
    SubscriptionWorker,
    Transaction,
    position_of,
)
from pgvac.domain.servers.servers import Capabilities
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

Row = dict[str, Any]
_REPLICATION, _POOLS, _SUBSCRIBED = (
    query("replication/replication"),
    query("replication/pools"),
    query("replication/subscribed"),
)
_ORIGINS = "SELECT external_id, remote_lsn::text FROM pg_show_replication_origin_status() WHERE external_id ~ '^pg_'"
_COUNTERS = "SELECT subid, to_jsonb(s) - 'subname' AS counters FROM pg_stat_subscription_stats s"
_COUNTERS_FROM = 150000
_KEY_CONFLICTS = ("insert_exists", "update_exists", "multiple_unique_conflicts")
_TIMES: dict[ApplyState, str] = {
    "applying": "apply_time",
    "dependency wait": "dependency_wait_time",
    "commit wait": "commit_wait_time",
    "idle": "idle_time",
}


def _name(session: Session, in_hex: str | None) -> str | None:
    return None if in_hex is None else decode_shared(bytes.fromhex(in_hex[2:]), session.codec)


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text and text[0].isdigit() else None


def _oid(text: str | None) -> int | None:
    return None if text is None else int(text)


def _invalidation(row: Row) -> str | None:
    if reason := row.get("invalidation_reason"):
        return str(reason)
    # PostgreSQL 16 calls every invalidated logical slot conflicting. Only one that lost its WAL has no restart_lsn.
    if row.get("conflicting") and row["restart_lsn"]:
        return "conflict"
    return "wal_removed" if row["wal_status"] == "lost" else None


def _slot(session: Session, row: Row) -> ReplicationSlot:
    logical, invalidated = row["slot_type"] == "logical", _invalidation(row)
    return ReplicationSlot(
        name=row["slot_name"],
        logical=logical,
        database=_name(session, row["database"]),
        active_pid=row["active_pid"],
        consumer=row["consumer"] or None,
        position=position_of(row["confirmed_flush_lsn" if logical else "restart_lsn"]),
        restart_position=None if invalidated else position_of(row["restart_lsn"]),
        safe_wal_bytes=row["safe_wal_size"],
        invalidated=invalidated,
        inactive_since=_moment(row.get("inactive_since")),
        reported_lag_s=row["lag_s"],
        xmin_age=None if invalidated else row["xmin_age"],
        catalog_xmin_age=None if invalidated else row["catalog_xmin_age"],
        restart_lsn=row["restart_lsn"],
    )


def _process(row: Row, found: Capabilities) -> SubscriptionWorker:
    role: ApplyRole = "sync" if row["relid"] else "streaming" if row.get("leader_pid") else "leader"
    state: ApplyState | None
    if not found.sees_all_activity:
        state = None
    elif row["wait_event"] == "applytransaction":
        state = "waiting for workers" if role == "leader" else "idle"
    elif row["wait_event_type"] == "Lock":
        state = "lock wait"
    elif row["wait_event"] == "LogicalApplyPoolWorkers":
        state = "waiting for workers"
    else:
        state = "idle" if row["wait_event_type"] == "Activity" else "applying"
    return SubscriptionWorker(row["pid"], role, state, _oid(row["relid"]))


def _subscription(
    session: Session, found: Capabilities, row: Row, processes: list[Row], applied: str | None, counters: Row
) -> Subscription:
    own = [process for process in processes if int(process["subid"]) == row["oid"]]
    leader = next((process for process in own if not (process["relid"] or process.get("leader_pid"))), {})
    conflicts = [number for name, number in counters.items() if name.startswith("confl_")]
    row |= {name: _name(session, row[name]) or "" for name in ("name", "database")}
    return Subscription(
        **row,
        received=position_of(leader.get("received_lsn")),
        last_message_at=_moment(leader.get("last_msg_receipt_time")) if leader.get("received_lsn") else None,
        applied=position_of(applied),
        apply_errors=counters.get("apply_error_count"),
        sync_errors=counters.get("sync_error_count"),
        conflicts=sum(conflicts) if conflicts else None,
        processes=tuple(_process(process, found) for process in own),
        key_conflicts={kind: counters[f"confl_{kind}"] for kind in _KEY_CONFLICTS if f"confl_{kind}" in counters},
    )


async def read_replication(session: Session, found: Capabilities) -> ReplicationSample:
    [row] = await session.fetch(_REPLICATION)
    # A standby has its primary's subscriptions, and runs none.
    subscriptions = [] if found.standby else row["subscriptions"] or []
    origins: dict[str, str] = {}
    counters: dict[int, Row] = {}
    if subscriptions and row["sees_origins"]:
        origins = {one["external_id"]: one["remote_lsn"] for one in await session.fetch(_ORIGINS)}
    if subscriptions and found.version_num >= _COUNTERS_FROM:
        counters = {one["subid"]: one["counters"] for one in await session.fetch(_COUNTERS)}
    grant = f"GRANT EXECUTE ON FUNCTION pg_show_replication_origin_status() TO {quoted(found.role)};"
    return ReplicationSample(
        at=row["at"],
        wal_position=position_of(row["wal_lsn"]),
        slots=tuple(_slot(session, slot) for slot in row["slots"] or ()),
        subscriptions=tuple(
            _subscription(
                session,
                found,
                one,
                row["processes"] or [],
                origins.get(f"pg_{one['oid']}"),
                counters.get(one["oid"], {}),
            )
            for one in subscriptions
        ),
        applied_unknown=None if row["sees_origins"] else Reason("This role may not read replication origins.", grant),
        max_apply_workers=int(row["max_apply_workers"]) if found.parallel_apply else None,
        primary_slot_name=row["primary_slot_name"],
    )


def _worker(row: Row) -> SubscriptionWorker:
    committed_at = _moment(row["remote_commit_time"])
    return SubscriptionWorker(
        pid=row["pid"],
        role="pool",
        state=row["state"],
        relid=_oid(row["relid"]),
        waiting_for_pid=row["waiting_for_pid"],
        transaction=Transaction(row["remote_xid"], committed_at, row["changes_done"], row["changes_total"])
        if committed_at
        else None,
        spent_s={state: row[column] / 1000 for state, column in _TIMES.items()},
    )


def _pool(row: Row, in_use: bool) -> PoolSample:
    leader = (
        [SubscriptionWorker(row["leader_pid"], "leader", row["leader_state"])] if row["leader_pid"] and in_use else []
    )
    return PoolSample(
        at=row["at"],
        pool=Pool(
            workers=row["workers"],
            queued_transactions=row["queued_xacts"],
            queued_bytes=row["queued_bytes"],
            oldest_committed_at=row["oldest_commit_time"],
            parallel_transactions=row["parallel_xacts"],
            dependent_transactions=row["dependent_xacts"],
            serial_transactions=row["serial_xacts"],
            retries=row["retries"],
            counted_since=row["counted_since"],
        ),
        processes=(*leader, *map(_worker, row["members"] or ())),
        fallbacks=tuple(
            Fallback(
                one["reason"], _oid(one["relid"]), one["serial"], one["xacts"], datetime.fromisoformat(one["last_time"])
            )
            for one in row["fallbacks"] or ()
        ),
    )


async def read_pools(session: Session) -> dict[int, PoolSample]:
    """A leader without workers does not keep its state up to date."""
    return {row["subid"]: _pool(row, in_use=row["workers"] > 0) for row in await session.fetch(_POOLS)}


async def read_subscribed_tables(session: Session) -> dict[int, SubscribedTables]:
    return {
        row["subid"]: SubscribedTables(
            row["count"], row["unready"], tuple(ScannedTable(**one) for one in row["scanned"] or ())
        )
        for row in await session.fetch(_SUBSCRIBED)
    }
