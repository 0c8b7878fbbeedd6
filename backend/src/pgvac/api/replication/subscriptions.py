"""Subscriptions: how far behind they are, and what their apply workers do."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Page
from pgvac.api.replication.slots import SlotView, slot_view
from pgvac.domain.problems import Reason
from pgvac.domain.replication.apply_lanes import ApplyLane, ApplySlice
from pgvac.domain.replication.fallbacks import explain
from pgvac.domain.replication.replication import (
    ApplyRole,
    ApplyState,
    Fallback,
    Pool,
    Subscription,
    Transaction,
    lsn_of,
)
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.replication.slot_lag import could_feed
from pgvac.domain.servers.servers import why_unheard
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication
from pgvac.store.servers import servers
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}", tags=["replication"])
_UNWATCHED = Reason("Only the publisher knows how much is left to send.", "Add it to pgvac to see the lag.")


@dataclass(frozen=True)
class Publisher:
    server_id: str
    server_name: str
    slot: SlotView


@dataclass(frozen=True)
class ApplyProcess:
    pid: int
    role: ApplyRole
    state: ApplyState | None
    table: TableRef | None
    waiting_for_pid: int | None
    transaction: Transaction | None
    measured: bool
    """Its slices give the time that it spent in each state, and not just the state that it was found in."""
    slices: tuple[ApplySlice, ...]


@dataclass(frozen=True)
class FallbackView:
    reason: str
    explanation: Reason
    table: TableRef | None
    serial: bool
    """The leader applied them. Otherwise workers did, in the order of the table."""
    transactions: int
    last_at: datetime


@dataclass(frozen=True)
class SubscriptionView:
    id: str
    name: str
    database: str
    enabled: bool
    slot_name: str | None
    publisher: Publisher | None
    publisher_unknown: Reason | None
    received_lsn: str | None
    applied_lsn: str | None
    last_message_at: datetime | None
    apply_errors: int | None
    """From PostgreSQL 15 on, like the next."""
    sync_errors: int | None
    conflicts: int | None
    """From 18 on."""
    table_count: int | None
    unready_table_count: int | None
    processes: list[ApplyProcess]
    pool: Pool | None
    fallbacks: list[FallbackView]


class Subscriptions(Page[SubscriptionView]):
    max_apply_workers: int | None
    """Null without the patch."""
    pools_unknown: Reason | None
    applied_unknown: Reason | None
    observed_at: datetime
    incomplete: Reason | None


async def _publisher(store: Store, subscription: Subscription) -> Publisher | Reason:
    named = await store.read(replication.with_slot, subscription.slot_name) if subscription.slot_name else []
    found = [
        Publisher(server_id, name, slot_view(slot, watch))
        for server_id, name, watch in named
        for slot in watch.sample.slots
        if could_feed(slot, watch.trail, subscription)
    ]
    if len(found) > 1:
        names = ", ".join(sorted(one.server_name for one in found))
        return Reason(f"Slot {subscription.slot_name} could be on any of {names}.", "See their Replication screens.")
    if found and why_unheard(await store.read(servers.get, found[0].server_id), now()):
        return Reason(f"Its publisher, {found[0].server_name}, does not answer.", None)
    return found[0] if found else _UNWATCHED


def _process(lane: ApplyLane, names: Mapping[int | None, TableRef]) -> ApplyProcess:
    process = lane.process
    return ApplyProcess(
        pid=process.pid,
        role=process.role,
        state=process.state,
        table=names.get(process.relid),
        waiting_for_pid=process.waiting_for_pid,
        transaction=process.transaction,
        measured=process.spent_s is not None,
        slices=lane.slices,
    )


def _fallback(one: Fallback, names: Mapping[int | None, TableRef]) -> FallbackView:
    return FallbackView(
        one.reason, explain(one.reason), names.get(one.relid), one.serial, one.transactions, one.last_at
    )


async def _view(store: Store, server_id: str, subscription: Subscription, watch: ReplicationState) -> SubscriptionView:
    lanes, pool = watch.lanes[subscription.oid], watch.details.pools.get(subscription.oid)
    fallbacks, subscribed = pool.fallbacks if pool else (), watch.details.tables.get(subscription.oid)
    oids = {*(lane.process.relid for lane in lanes), *(one.relid for one in fallbacks)}
    cluster = await store.read(servers.cluster, server_id)
    keys = [TableKey(subscription.database_oid, oid, cluster) for oid in oids if oid]
    names: dict[int | None, TableRef] = {
        key.oid: table.ref for key, table in (await store.read(tables.by_key, server_id, keys)).items()
    }
    publisher = await _publisher(store, subscription)
    return SubscriptionView(
        id=str(subscription.oid),
        name=subscription.name,
        database=subscription.database,
        enabled=subscription.enabled,
        slot_name=subscription.slot_name,
        publisher=publisher if isinstance(publisher, Publisher) else None,
        publisher_unknown=publisher if isinstance(publisher, Reason) else None,
        received_lsn=lsn_of(subscription.received),
        applied_lsn=lsn_of(subscription.applied),
        last_message_at=subscription.last_message_at,
        apply_errors=subscription.apply_errors,
        sync_errors=subscription.sync_errors,
        conflicts=subscription.conflicts,
        table_count=subscribed.count if subscribed else None,
        unready_table_count=subscribed.unready if subscribed else None,
        processes=[_process(lane, names) for lane in lanes],
        pool=pool.pool if pool else None,
        fallbacks=[_fallback(one, names) for one in fallbacks],
    )


@router.get("/subscriptions")
async def list_subscriptions(_: Viewer, console: TheConsole, server: TheServer) -> Subscriptions:
    """By name, at most 200. Their lag is that of their slot, so it is known where pgvac watches the publisher too."""
    watch = await console.store.read(replication.get, server.id)
    items = [await _view(console.store, server.id, one, watch) for one in watch.sample.subscriptions]
    return Subscriptions(
        items=items,
        total=len(items),
        max_apply_workers=watch.sample.max_apply_workers,
        pools_unknown=watch.details.pools_unknown,
        applied_unknown=watch.sample.applied_unknown,
        observed_at=watch.sample.at,
        incomplete=why_unheard(server, now()) or watch.error,
    )
