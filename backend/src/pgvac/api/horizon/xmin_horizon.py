"""What stops vacuum from cleaning: the holders of the horizon, now and in the past, and lock chains."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant, Limit, Offset, Page
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.lock_chains import LockChain, chains_of
from pgvac.domain.horizon.query_text import holder_for, node_for
from pgvac.domain.horizon.xmin_horizon import Holder, PastHolder, Release
from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.servers.servers import why_no_vitals
from pgvac.domain.tables.history import Period
from pgvac.services.clock import now
from pgvac.store.horizon import activity

router = APIRouter(prefix="/servers/{server_id}", tags=["diagnosis"])
_ALL_TIME = Period(datetime(1990, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))


@dataclass(frozen=True, kw_only=True)
class HolderView(Holder):
    release: Release
    """How far the horizon moves if it goes."""


@dataclass(frozen=True)
class DatabaseHorizon:
    name: str
    xid_age: int
    since: datetime | None
    """Null if nothing holds it."""


class Horizon(Page[HolderView]):
    database: str
    cutoff: str
    """The oldest XID whose deletions must stay, with its epoch."""
    catalog_items: list[Holder]
    """Slots that hold back the catalogs alone."""
    databases: list[DatabaseHorizon]
    """Most held first."""
    observed_at: datetime
    incomplete: Reason | None


class Chains(Page[LockChain]):
    observed_at: datetime
    incomplete: Reason | None


def _database(watch: ActivityState, name: str) -> DatabaseAge:
    if found := next((database for database in watch.vitals.databases if database.name == name), None):
        return found
    raise NotFound(f'This server has no database "{name}".', "Take names from the server's list of databases.")


@router.get("/horizon")
async def read_horizon(
    caller: Viewer,
    console: TheConsole,
    server: TheServer,
    database: Annotated[str | None, Query(description="By default the one that is held back most.")] = None,
) -> Horizon:
    """What holds back that database's ordinary tables, oldest first."""
    watch = await console.store.read(activity.get, server.id)
    vitals, everyone = watch.vitals, [holder_for(caller.role, holder) for holder in xmin_horizon.holders_of(watch)]
    held = {d.name: xmin_horizon.of_database(everyone, watch, d.oid) for d in vitals.databases if d.connectable}
    ranked = [
        DatabaseHorizon(name, vitals.next_xid - xmin_horizon.cutoff_of(own, vitals), own[0].since if own else None)
        for name, own in held.items()
    ]
    ranked.sort(
        key=lambda one: (one.since or vitals.at, one.name.startswith("template"), one.name == "postgres", one.name)
    )
    chosen = _database(watch, database or ranked[0].name)
    own = xmin_horizon.of_database(everyone, watch, chosen.oid)
    return Horizon(
        items=[HolderView(**vars(holder), release=xmin_horizon.release_of(holder, own, vitals)) for holder in own],
        total=len(own),
        database=chosen.name,
        cutoff=str(xmin_horizon.cutoff_of(own, vitals)),
        catalog_items=[holder for holder in everyone if holder.via == "catalog_xmin"],
        databases=ranked,
        observed_at=vitals.at,
        incomplete=why_no_vitals(server, now()),
    )


@router.get("/horizon/history")
async def list_past_holders(
    caller: Viewer,
    console: TheConsole,
    server: TheServer,
    database: str | None = None,
    since: Instant | None = None,
    until: Instant | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Page[PastHolder]:
    """Who held it for 10 seconds or more within that time, longest first."""
    oid = _database(await console.store.read(activity.get, server.id), database).oid if database else None
    shown = Period(since or _ALL_TIME.started_at, until or _ALL_TIME.ended_at)
    found, total = await console.store.read(activity.past_holds, server.id, oid, shown, limit, offset)
    return Page(items=[replace(hold, holder=holder_for(caller.role, hold.holder)) for hold in found], total=total)


@router.get("/locks")
async def list_lock_chains(caller: Viewer, console: TheConsole, server: TheServer) -> Chains:
    """Those that involve a vacuum, most victims first."""
    vitals = (await console.store.read(activity.get, server.id)).vitals
    chains = [replace(chain, root=node_for(caller.role, chain.root)) for chain in chains_of(vitals)]
    return Chains(items=chains, total=len(chains), observed_at=vitals.at, incomplete=why_no_vitals(server, now()))
