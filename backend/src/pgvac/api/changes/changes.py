"""Undoing a change, keeping one that would expire, and seeing what it did."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.http.callers import Operator, TheConsole, Viewer, require_role
from pgvac.api.http.shapes import Body, Instant
from pgvac.domain.access.access import Caller
from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import NotFound
from pgvac.domain.servers.servers import Server
from pgvac.services import audit
from pgvac.services.changes import undo
from pgvac.services.changes.effects import Effect, effect_of
from pgvac.services.changes.reloptions import ChangeRequest, LockWait
from pgvac.services.changes.undo import UndoPreview
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.changes import changes
from pgvac.store.servers import servers

router = APIRouter(tags=["changes"])


@dataclass(frozen=True, kw_only=True)
class ChangeMade(Change):
    change_id: str


def made(change: Change) -> ChangeMade:
    return ChangeMade(change_id=change.id, **vars(change))


class LockWaitBody(Body):
    cancel_autovacuum: bool = False
    """Wait for the lock long enough that an ordinary autovacuum holding it is cancelled."""
    lock_timeout_ms: Annotated[int, Field(ge=1, le=60_000)] | None = None
    """By default, half of the server's deadlock_timeout."""

    def patience(self) -> LockWait:
        return LockWait(self.cancel_autovacuum, self.lock_timeout_ms)


class Expiry(Body):
    expires_at: Instant | None = None
    """pgvac undoes the change then, but for any value that has changed since."""


async def _with_server(console: Console, caller: Caller, change_id: str) -> tuple[Change, Server]:
    change = await console.store.read(changes.get, change_id)
    if change.server_id is None:
        raise NotFound("There is no such change to a server.", "Take ids from the server's list of changes.")
    require_role(caller, "admin" if change.kind == "settings" else "operator")
    return change, await console.store.read(servers.get, change.server_id)


@router.post("/changes/{change_id}/undo/preview")
async def preview_undo(caller: Operator, console: TheConsole, change_id: str) -> UndoPreview:
    change, server = await _with_server(console, caller, change_id)
    return await undo.preview(console, server, change)


@router.post("/changes/{change_id}/undo")
async def undo_change(
    caller: Operator, console: TheConsole, change_id: str, body: LockWaitBody | None = None
) -> ChangeMade:
    """Puts back the exact earlier text, or resets what was unset. Refuses if a value has changed since."""
    change, server = await _with_server(console, caller, change_id)
    return made(
        await undo.undo(console, server, ChangeRequest(caller.name, (body or LockWaitBody()).patience(), undoes=change))
    )


@router.delete("/changes/{change_id}/expiry")
async def keep_change(caller: Operator, console: TheConsole, change_id: str) -> Change:
    """It then stays in force. This also ends the finding of a late expiry."""
    change, server = await _with_server(console, caller, change_id)
    summary = f"Keep change {change.id} from expiring: {change.summary}"
    return await audit.stored(console, server.id, caller.name, summary, changes.keep, change.id, now())


@router.get("/changes/{change_id}/effect")
async def read_effect(_: Viewer, console: TheConsole, change_id: str) -> Effect:
    """Autovacuum before and since a change to a table's or the server's settings."""
    return await effect_of(console.store, await console.store.read(changes.get, change_id))
