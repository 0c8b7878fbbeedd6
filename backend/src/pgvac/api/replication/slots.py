"""Replication slots: how far behind their consumers are, and what that holds back."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Page
from pgvac.domain.problems import Reason
from pgvac.domain.replication.consumers import Consumer
from pgvac.domain.replication.replication import ReplicationSlot, lsn_of
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.replication.slot_lag import Lag, lag_of, retained_bytes
from pgvac.domain.servers.servers import why_unheard
from pgvac.services.clock import now
from pgvac.services.replication import consumers
from pgvac.store.replication import replication

router = APIRouter(prefix="/servers/{server_id}", tags=["replication"])
_CHARTED = timedelta(minutes=15)


@dataclass(frozen=True)
class LagPoint:
    at: datetime
    bytes: int


@dataclass(frozen=True)
class SlotView:
    name: str
    kind: Literal["logical", "physical"]
    database: str | None
    pid: int | None
    """Null while nothing reads it."""
    consumer: str | None
    awaits: Reason | None
    """The subscription or standby that should be reading it, where pgvac watches that too."""
    inactive_since: datetime | None
    """At the latest."""
    invalidated: str | None
    """Why the server gave it up."""
    confirmed_lsn: str | None
    lag: Lag | None
    """Null if it is invalidated, or has never been used."""
    recent: list[LagPoint]
    retained_bytes: int | None
    safe_wal_bytes: int | None
    """How much more WAL can be written before it is invalidated. Null if there is no limit."""
    xmin_age: int | None
    """How far it holds back vacuum of every table."""
    catalog_xmin_age: int | None
    """How far it holds back vacuum of the catalogs."""


class Slots(Page[SlotView]):
    observed_at: datetime
    incomplete: Reason | None


def slot_view(slot: ReplicationSlot, watch: ReplicationState, awaited: Consumer | None = None) -> SlotView:
    recent = (mark for mark in watch.trail if slot.name in mark.positions and watch.sample.at - mark.at <= _CHARTED)
    return SlotView(
        name=slot.name,
        kind="logical" if slot.logical else "physical",
        database=slot.database,
        pid=slot.active_pid,
        consumer=slot.consumer,
        awaits=Reason(awaited.sentence, awaited.fix) if awaited and not slot.active_pid else None,
        inactive_since=watch.inactive_since(slot),
        invalidated=slot.invalidated,
        confirmed_lsn=lsn_of(slot.position),
        lag=lag_of(slot, watch.trail),
        recent=[LagPoint(mark.at, max(mark.wal_position - mark.positions[slot.name], 0)) for mark in recent],
        retained_bytes=retained_bytes(slot, watch.sample),
        safe_wal_bytes=slot.safe_wal_bytes,
        xmin_age=slot.xmin_age,
        catalog_xmin_age=slot.catalog_xmin_age,
    )


@router.get("/slots")
async def list_slots(_: Viewer, console: TheConsole, server: TheServer) -> Slots:
    """By name. Of more than 200, those that keep the most WAL."""
    watch = await console.store.read(replication.get, server.id)
    awaited = await consumers.of_slots(console.store, server.id)
    items = [slot_view(slot, watch, awaited.get(slot.name)) for slot in watch.sample.slots]
    incomplete = why_unheard(server, now()) or watch.error
    return Slots(items=items, total=len(items), observed_at=watch.sample.at, incomplete=incomplete)
