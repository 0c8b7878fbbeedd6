"""Routes that undo a change, keep a temporary one, and show a change's effect."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.http.callers import Operator, TheConsole, Viewer, require_role
from pgvac.api.http.shapes import Body, Instant
from pgvac.domain.access.access import Caller, Role
from pgvac.domain.changes.changes import Change, for_display
from pgvac.domain.changes.requests import LockWait
from pgvac.domain.changes.undo import required_role, why_not_undoable
from pgvac.domain.problems import NotFound
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings.values import Edits
from pgvac.services.changes import keep, undo
from pgvac.services.changes.effects import ChangeEffect, effect_of
from pgvac.services.changes.undo import UndoPreview
from pgvac.services.console import Console
from pgvac.store.changes import changes
from pgvac.store.servers import servers

router = APIRouter(tags=["changes"])


@dataclass(frozen=True, kw_only=True)
class ChangeView(Change):
    """A row of the audit trail, with what can still be done about it."""

    display_before: Edits
    display_after: Edits
    """`before` and `after` as a DBA would write them, such as `1GB`. They are empty for a change of speed."""
    expiring_names: list[str]
    """The names of the values that have yet to expire."""
    undoable: bool
    """Whether an undo can be tried. It is still refused if someone has changed one of the values since."""
    required_role: Role
    """The role that is needed to undo or keep the change."""
    has_effect: bool
    """Whether `/changes/{change_id}/effect` can compare autovacuum before and after the change."""


@dataclass(frozen=True, kw_only=True)
class ChangeMade(ChangeView):
    change_id: str


def change_view(change: Change) -> ChangeView:
    return ChangeView(
        **vars(change),
        display_before=for_display(change.kind, change.before),
        display_after=for_display(change.kind, change.after),
        expiring_names=change.expiring,
        undoable=why_not_undoable(change) is None,
        required_role=required_role(change),
        has_effect=change.changed_settings,
    )


def change_made(change: Change) -> ChangeMade:
    return ChangeMade(change_id=change.id, **vars(change_view(change)))


class LockWaitBody(Body):
    cancel_autovacuum: bool = False
    """Wait for the lock long enough that PostgreSQL cancels an ordinary autovacuum that holds it."""
    lock_timeout_ms: Annotated[int, Field(ge=1, le=60_000)] | None = None
    """The default is half of the server's deadlock_timeout, or a few seconds more than it with `cancel_autovacuum`."""

    def lock_wait(self) -> LockWait:
        return LockWait(self.cancel_autovacuum, self.lock_timeout_ms)


class ExpiryBody(Body):
    expires_at: Instant | None = None
    """Makes the change temporary. At this time pgvac undoes it, except for any value that has been changed since."""


async def _change_and_server(console: Console, caller: Caller, change_id: str) -> tuple[Change, Server]:
    change = await console.store.read(changes.get, change_id)
    if change.server_id is None:
        raise NotFound("There is no such change to a server.", "Take the id from the server's list of changes.")
    require_role(caller, required_role(change))
    return change, await console.store.read(servers.get, change.server_id)


@router.post("/changes/{change_id}/undo/preview")
async def preview_undo(
    caller: Operator, console: TheConsole, change_id: str, body: LockWaitBody | None = None
) -> UndoPreview:
    change, server = await _change_and_server(console, caller, change_id)
    return await undo.preview(console, server, change, (body or LockWaitBody()).lock_wait())


@router.post("/changes/{change_id}/undo")
async def undo_change(
    caller: Operator, console: TheConsole, change_id: str, body: LockWaitBody | None = None
) -> ChangeMade:
    """Puts back the earlier values, and resets those that were unset. It is refused if a value has changed since."""
    change, server = await _change_and_server(console, caller, change_id)
    return change_made(await undo.undo(console, server, change, caller.name, (body or LockWaitBody()).lock_wait()))


@router.delete("/changes/{change_id}/expiry")
async def keep_change(caller: Operator, console: TheConsole, change_id: str) -> ChangeView:
    """Makes a temporary change permanent. This also ends the finding about a late expiry."""
    change, _ = await _change_and_server(console, caller, change_id)
    return change_view(await keep.keep_change(console, change, caller.name))


@router.get("/changes/{change_id}/effect")
async def read_effect(_: Viewer, console: TheConsole, change_id: str) -> ChangeEffect:
    """Compares autovacuum before and after a change to a table's reloptions or to the server's settings."""
    return await effect_of(console.store, await console.store.read(changes.get, change_id))
