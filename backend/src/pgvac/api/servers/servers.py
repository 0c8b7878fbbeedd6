"""Servers. Connection strings go in and never come out."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import StringConstraints

from pgvac.api.http.callers import Admin, Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Body, Name, Page
from pgvac.domain.diagnosis.diagnosis import FindingCounts
from pgvac.domain.problems import Reason
from pgvac.domain.runs import vacuum_options
from pgvac.domain.servers.extension import Recording, recording_of
from pgvac.domain.servers.servers import (
    BlindSpot,
    Capabilities,
    Server,
    ServerState,
    blind_spots,
    state_of,
    why_read_only,
)
from pgvac.domain.tables.tables import Database
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.servers import servers as use_cases
from pgvac.services.tables import sweeps
from pgvac.store.diagnosis import diagnoses
from pgvac.store.runs import runs
from pgvac.store.servers import servers
from pgvac.store.tables import databases

router = APIRouter(prefix="/servers", tags=["servers"])
Dsn = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$")]


@dataclass(frozen=True)
class DatabaseView:
    name: str
    swept_at: datetime | None
    error: Reason | None
    table_count: int | None
    due_count: int | None
    oldest_xid_age: int | None
    freeze_max_age: int | None


@dataclass(frozen=True)
class ServerView:
    id: str
    name: str
    address: str
    source: Literal["configured", "added"]
    state: ServerState
    error: Reason | None
    checked_at: datetime | None
    capabilities: Capabilities | None
    blind_spots: list[BlindSpot]
    recording: Recording | None
    allow_actions: bool
    has_action_dsn: bool
    read_only: Reason | None
    unsupported_vacuum_options: list[str]
    running_count: int | None
    findings: FindingCounts | None
    databases: list[DatabaseView]


@dataclass(frozen=True)
class ServerCheck:
    capabilities: Capabilities
    blind_spots: list[BlindSpot]
    action_capabilities: Capabilities | None
    another_cluster: Reason | None
    """Of an edit: it would lead away from the cluster that is being watched."""


class Connections(Body):
    dsn: Annotated[Dsn, StringConstraints(min_length=1)]
    action_dsn: Dsn | None = None
    """A stronger role, used only for changes and jobs."""


class NewServer(Connections):
    name: Name | None = None
    allow_actions: bool = False


class NewConnections(Body):
    dsn: Dsn | None = None
    action_dsn: Dsn | None = None
    """An empty string removes it."""


class ServerEdit(NewConnections):
    name: Name | None = None
    allow_actions: bool | None = None
    restored: bool = False
    """Confirms that a string which leads to another cluster leads to this server after a restore or an upgrade."""
    leave_changes: bool = False
    """Makes it read-only even though temporary changes have yet to be undone."""


def _database_view(database: Database, standby: bool) -> DatabaseView:
    reading = database.reading
    return DatabaseView(
        name=database.name,
        swept_at=reading.at if reading else None,
        error=database.error,
        table_count=database.table_count if reading else None,
        due_count=database.due_count if reading and not standby else None,
        oldest_xid_age=database.oldest_xid_age,
        freeze_max_age=int(reading.settings["autovacuum_freeze_max_age"].text) if reading else None,
    )


def _view(server: Server, found_databases: list[Database], running: int, standing: FindingCounts | None) -> ServerView:
    status, found = server.status, server.capabilities
    state = state_of(status, now())
    return ServerView(
        id=server.id,
        name=server.name,
        address=server.address,
        source=server.source,
        state=state,
        error=status.error if status else None,
        checked_at=status.checked_at if status else None,
        capabilities=found,
        blind_spots=blind_spots(found) if found else [],
        recording=recording_of(server, found_databases),
        allow_actions=server.allow_actions,
        has_action_dsn=server.sealed_action_dsn is not None,
        read_only=why_read_only(server),
        unsupported_vacuum_options=vacuum_options.unsupported(found) if found else [],
        running_count=running + status.hidden_vacuums
        if status and found and found.tracks_activities and state == "up"
        else None,
        findings=standing,
        databases=[_database_view(database, bool(found and found.standby)) for database in found_databases],
    )


def _check_view(checked: use_cases.Checked) -> ServerCheck:
    return ServerCheck(checked.watching, blind_spots(checked.watching), checked.acting, checked.another_cluster)


async def _read_view(console: Console, server_id: str) -> ServerView:
    server = await console.store.read(servers.get, server_id)
    running = await console.store.read(runs.running, server_id)
    standing = (await console.store.read(diagnoses.standings)).get(server_id)
    return _view(server, await console.store.read(databases.of_server, server_id), len(running), standing)


async def fleet(console: Console) -> Page[ServerView]:
    standings = await console.store.read(diagnoses.standings)
    views = [_view(*entry, standings.get(entry[0].id)) for entry in await console.store.read(servers.fleet)]
    return Page[ServerView](items=views, total=len(views))


@router.get("")
async def list_servers(_: Viewer, console: TheConsole) -> Page[ServerView]:
    return await fleet(console)


@router.post("", status_code=201)
async def add_server(caller: Admin, console: TheConsole, body: NewServer) -> ServerView:
    """The server need not be reachable yet; pgvac keeps trying."""
    server = await use_cases.add(console, body.name, body.dsn, body.action_dsn, body.allow_actions)
    actions = "allowed" if body.allow_actions else "not allowed"
    await audit.note(console, server.id, caller.name, f"Add server {server.name}, with actions {actions}")
    return await _read_view(console, server.id)


@router.post("/check")
async def check_server(_: Admin, body: Connections) -> ServerCheck:
    """Connects once and stores nothing: what would these roles see?"""
    return _check_view(await use_cases.check(body.dsn, body.action_dsn))


@router.post("/{server_id}/check")
async def check_server_edit(_: Admin, console: TheConsole, server: TheServer, body: NewConnections) -> ServerCheck:
    """The same for an edit. A string that is left out is checked as it is stored."""
    return _check_view(await use_cases.check_edit(console, server, use_cases.Edit(**body.model_dump())))


@router.get("/{server_id}")
async def read_server(_: Viewer, console: TheConsole, server_id: str) -> ServerView:
    return await _read_view(console, server_id)


@router.patch("/{server_id}")
async def edit_server(caller: Admin, console: TheConsole, server: TheServer, body: ServerEdit) -> ServerView:
    await use_cases.edit(console, server, use_cases.Edit(**body.model_dump()))
    edited = [
        {"allow_actions": f"actions {'allowed' if value else 'withdrawn'}"}.get(name, f"new {name}")
        for name, value in body.model_dump(exclude_none=True, exclude={"restored", "leave_changes"}).items()
    ]
    await audit.note(console, server.id, caller.name, f"Edit server {server.name}: {', '.join(edited) or 'no change'}")
    return await _read_view(console, server.id)


@router.delete("/{server_id}", status_code=204)
async def remove_server(caller: Admin, console: TheConsole, server: TheServer, leave_changes: bool = False) -> None:
    """With `leave_changes`, temporary changes that have yet to be undone stay in force."""
    await use_cases.remove(console, server, leave_changes)
    await audit.note(console, server.id, caller.name, f"Remove server {server.name}")


@router.post("/{server_id}/temporary-changes/end", status_code=202)
async def end_temporary_changes(caller: Operator, console: TheConsole, server: TheServer) -> None:
    """Has them all expire now. Each leaves `changes?expiring=true` once it is undone."""
    await use_cases.end_temporary_changes(console, server, caller.name)


@router.post("/{server_id}/refresh", status_code=204)
async def refresh_server(_: Operator, console: TheConsole, server: TheServer) -> None:
    """Reads the tables of every known database now, rather than at the next sweep."""
    await sweeps.refresh(console, server, *await console.store.read(databases.of_server, server.id))
