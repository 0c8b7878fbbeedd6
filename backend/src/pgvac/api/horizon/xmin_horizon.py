"""What blocks vacuum: the present and past holders of the xmin horizon, and lock chains."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant, Limit, Offset, Page
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import ActivitySnapshot, DatabaseAge
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.headlines import HorizonHeadline, headline_of
from pgvac.domain.horizon.lock_chains import LockChain, find_lock_chains
from pgvac.domain.horizon.query_text import holder_visible_to, session_visible_to
from pgvac.domain.horizon.xmin_horizon import Holder, HorizonAdvance, PastHolder
from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.servers.servers import Server, blind_spots, why_activity_incomplete
from pgvac.domain.tables.history import Period
from pgvac.services.clock import now
from pgvac.store.diagnosis import diagnoses
from pgvac.store.horizon import activity

router = APIRouter(prefix="/servers/{server_id}", tags=["diagnosis"])
_ALL_TIME = Period(datetime(1990, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
_HORIZON_RULES = ("held_horizon", "trailing_horizon", "standby_feedback")


@dataclass(frozen=True, kw_only=True)
class CurrentHolder(Holder):
    lasting: bool
    """False if the hold is too short to matter, keeps no dead rows yet, or is caused by the transaction in `behind`."""


@dataclass(frozen=True, kw_only=True)
class HolderView(CurrentHolder):
    release: HorizonAdvance
    """How far the xmin horizon would advance without this holder."""


@dataclass(frozen=True)
class DatabaseHorizon:
    name: str
    xid_age: int
    since: datetime | None
    """Null if nothing holds this database's xmin horizon back."""


class Horizon(Page[HolderView]):
    database: str
    headline: HorizonHeadline
    cutoff: str
    """The xmin horizon, with its epoch. Vacuum can remove only the rows that an older transaction deleted."""
    catalog_items: list[CurrentHolder]
    """The replication slots whose catalog_xmin holds back the system catalogs."""
    databases: list[DatabaseHorizon]
    """The database that has been held back longest comes first."""
    observed_at: datetime
    incomplete: Reason | None


class LockChains(Page[LockChain]):
    observed_at: datetime
    incomplete: Reason | None


def _database_named(snapshot: ActivitySnapshot, name: str) -> DatabaseAge:
    for database in snapshot.databases:
        if database.name == name:
            return database
    raise NotFound(f'This server has no database "{name}".', "Choose one of the server's databases.")


def _database_horizons(holders: list[Holder], state: ActivityState) -> list[DatabaseHorizon]:
    snapshot = state.snapshot
    horizons = []
    for database in snapshot.databases:
        if database.connectable:
            holding = xmin_horizon.holders_of_database(holders, state, database.oid)
            xid_age = snapshot.next_xid - xmin_horizon.removable_cutoff(holding, snapshot)
            horizons.append(DatabaseHorizon(database.name, xid_age, holding[0].since if holding else None))
    # Among equals, an application's database is a better default than postgres or a template.
    return sorted(
        horizons, key=lambda h: (h.since or snapshot.at, h.name.startswith("template"), h.name == "postgres", h.name)
    )


def _why_incomplete(server: Server) -> Reason | None:
    """A standby hides its primary's vacuums, but none of its own holders or locks."""
    reason = why_activity_incomplete(server, now())
    spots = blind_spots(server.capabilities) if server.capabilities else []
    return None if any(spot.kind == "standby" and spot.reason == reason for spot in spots) else reason


def _release(holder: Holder, holders: list[Holder], state: ActivityState) -> HorizonAdvance:
    trace = state.traced_holds.get(holder.trace_key)
    return xmin_horizon.advance_without(holder, holders, state.snapshot, trace.next_hold if trace else None)


@router.get("/horizon")
async def read_horizon(
    caller: Viewer,
    console: TheConsole,
    server: TheServer,
    database: Annotated[str | None, Query(description="The default is the database held back longest.")] = None,
) -> Horizon:
    """Lists what holds back the xmin horizon of a database's ordinary tables, oldest first."""
    state = await console.store.read(activity.get, server.id)
    snapshot = state.snapshot
    all_holders = [holder_visible_to(caller.role, holder) for holder in xmin_horizon.find_holders(state)]
    horizons = _database_horizons(all_holders, state)
    chosen = _database_named(snapshot, database or horizons[0].name)
    holders = xmin_horizon.holders_of_database(all_holders, state, chosen.oid)
    diagnosis, incomplete = await console.store.read(diagnoses.find, server.id), _why_incomplete(server)
    titles = [finding.title for finding in diagnosis.findings if finding.rule in _HORIZON_RULES] if diagnosis else []
    return Horizon(
        items=[
            HolderView(
                **vars(holder),
                lasting=xmin_horizon.is_lasting(holder, snapshot),
                release=_release(holder, holders, state),
            )
            for holder in holders
        ],
        total=len(holders),
        database=chosen.name,
        headline=headline_of(state, chosen, titles, is_complete=incomplete is None),
        cutoff=str(xmin_horizon.removable_cutoff(holders, snapshot)),
        catalog_items=[
            CurrentHolder(**vars(holder), lasting=xmin_horizon.is_lasting(holder, snapshot))
            for holder in all_holders
            if holder.via == "catalog_xmin"
        ],
        databases=horizons,
        observed_at=snapshot.at,
        incomplete=incomplete,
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
    """Lists what held the xmin horizon back for 10 seconds or more during the period, longest hold first."""
    database_oid = None
    if database:
        state = await console.store.read(activity.get, server.id)
        database_oid = _database_named(state.snapshot, database).oid
    period = Period(since or _ALL_TIME.started_at, until or _ALL_TIME.ended_at)
    page, total = await console.store.read(activity.past_holders, server.id, database_oid, period, limit, offset)
    return Page(items=[replace(past, holder=holder_visible_to(caller.role, past.holder)) for past in page], total=total)


@router.get("/locks")
async def list_lock_chains(caller: Viewer, console: TheConsole, server: TheServer) -> LockChains:
    """Lists the lock chains that include a vacuum. The one with the most blocked sessions comes first."""
    snapshot = (await console.store.read(activity.get, server.id)).snapshot
    chains = [replace(chain, root=session_visible_to(caller.role, chain.root)) for chain in find_lock_chains(snapshot)]
    return LockChains(items=chains, total=len(chains), observed_at=snapshot.at, incomplete=_why_incomplete(server))
