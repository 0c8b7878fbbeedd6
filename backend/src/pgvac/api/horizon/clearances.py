"""Clearances: cancel a statement, end a session, finish a prepared transaction or drop a replication slot."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.changes.changes import ChangeMade, change_made
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, require_role
from pgvac.api.http.shapes import Body, Word
from pgvac.api.http.validation import NO_NUL
from pgvac.domain.horizon.clearances import Clearance, ClearanceAction
from pgvac.domain.problems import Invalid
from pgvac.services.horizon import clearances
from pgvac.services.horizon.clearances import ClearancePreview

router = APIRouter(prefix="/servers/{server_id}/clearances", tags=["clearances"])


class ClearanceTargetBody(Body):
    action: ClearanceAction
    pid: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    """The backend to `cancel`, `terminate` or `disconnect`."""
    name: Annotated[str, Field(max_length=200, pattern=NO_NUL)] | None = None
    """The name of the prepared transaction or replication slot."""
    server_id: Word | None = None
    """The server that has the target. It must be the one in the path."""
    server_name: Annotated[str, Field(max_length=4000)] | None = None
    """It is ignored, and lets a clearance be sent as it was received."""

    def to_clearance(self) -> Clearance:
        clearance = Clearance(self.action, self.pid, self.name, self.server_id)
        required, forbidden = ("pid", "name") if clearance.signals_backend else ("name", "pid")
        if getattr(self, required) is None or getattr(self, forbidden) is not None:
            raise Invalid(
                f"The action {self.action} takes a {required}, and no {forbidden}.",
                "Take it from the `clearances` of a holder or a lock chain.",
            )
        return clearance


class NewClearance(ClearanceTargetBody):
    seen: Word
    """The preview's `seen`."""
    confirm: Word = ""
    """The preview's `confirmation`."""


@router.post("/preview")
async def preview_clearance(
    _: Operator, console: TheConsole, server: TheServer, body: ClearanceTargetBody
) -> ClearancePreview:
    """Reads the target from the server now, and says what would be lost."""
    clearance = body.to_clearance()
    await clearances.require_on_server(console, server, clearance)
    return await clearances.preview(console, server, clearance)


@router.post("")
async def clear_the_way(
    caller: Operator, console: TheConsole, server: ActionableServer, body: NewClearance
) -> ChangeMade:
    """Applies a previewed clearance. Only an admin may finish a prepared transaction or drop a replication slot.

    This is the one action that a standby takes, since its sessions and replication slots are its own.
    """
    clearance = body.to_clearance()
    require_role(caller, "operator" if clearance.signals_backend else "admin")
    await clearances.require_on_server(console, server, clearance)
    return change_made(await clearances.apply(console, server, clearance, body.seen, body.confirm, caller.name))
