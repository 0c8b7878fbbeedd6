"""The audit trail, and undoing what it lists."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.callers import Operator, TheConsole, TheServer, Viewer, require_role
from pgvac.api.shapes import Body, Limit, Offset, Page
from pgvac.domain.changes import Change
from pgvac.domain.problems import Conflict
from pgvac.services import reloptions, server_settings
from pgvac.services.reloptions import Patience
from pgvac.store import changes, servers

router = APIRouter(tags=["changes"])


@dataclass(frozen=True, kw_only=True)
class ChangeMade(Change):
    change_id: str


def made(change: Change) -> ChangeMade:
    return ChangeMade(change_id=change.id, **vars(change))


class LockWait(Body):
    cancel_autovacuum: bool = False
    """Wait for the lock long enough that an ordinary autovacuum holding it is cancelled."""
    lock_timeout_ms: Annotated[int, Field(ge=1, le=60_000)] | None = None
    """By default, half of the server's deadlock_timeout."""

    def patience(self) -> Patience:
        return Patience(self.cancel_autovacuum, self.lock_timeout_ms)


@router.get("/servers/{server_id}/changes")
async def list_changes(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    table_id: str | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Page[Change]:
    found, total = await console.store.read(changes.page, server.id, table_id, limit, offset)
    return Page(items=found, total=total)


@router.post("/changes/{change_id}/undo")
async def undo_change(
    caller: Operator, console: TheConsole, change_id: str, body: LockWait | None = None
) -> ChangeMade:
    """Puts back the exact earlier text, or resets what was unset. Refuses if a value has changed since."""
    undone = await console.store.read(changes.get, change_id)
    server = await console.store.read(servers.get, undone.server_id)
    if undone.state == "failed":
        raise Conflict("That change failed, so there is nothing to undo.", "The server was left as it was.")
    match undone.kind:
        case "reloptions":
            return made(await reloptions.undo(console, server, undone, (body or LockWait()).patience(), caller.name))
        case "settings":
            return made(await server_settings.undo(console, server, undone, require_role(caller, "admin").name))
        case "throttle":
            raise Conflict("A change of speed ends with its vacuum.", "While that runs, set its speed again.")
        case "extension":
            raise Conflict("pgvac does not drop its extension.", "The way back to stock binaries has the SQL.")
