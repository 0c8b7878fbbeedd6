"""Clearing the way: cancelling a statement, ending a session, resolving a prepared transaction, dropping a slot."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.changes.changes import ChangeMade, made
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, require_role
from pgvac.api.http.shapes import Body, Word
from pgvac.domain.horizon.clearances import OF_BACKENDS, Action, Clearance
from pgvac.domain.problems import Invalid
from pgvac.services.horizon import clearances
from pgvac.services.horizon.clearances import ClearancePreview

router = APIRouter(prefix="/servers/{server_id}/clearances", tags=["clearances"])


class ClearanceTargetBody(Body):
    action: Action
    pid: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    name: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None = None
    """Of the prepared transaction or the slot."""

    def chosen(self) -> Clearance:
        needed = "pid" if self.action in OF_BACKENDS else "name"
        if (self.pid is None, self.name is None) != (needed != "pid", needed != "name"):
            raise Invalid(f"{self.action} takes a {needed}, and nothing else.", "The horizon and the locks give them.")
        return Clearance(self.action, self.pid, self.name)


class NewClearance(ClearanceTargetBody):
    seen: Word
    """From the preview."""
    confirm: Word = ""
    """The preview's `confirmation`."""


@router.post("/preview")
async def preview_clearance(
    _: Operator, console: TheConsole, server: TheServer, body: ClearanceTargetBody
) -> ClearancePreview:
    """Looks at the target now, and says what would be lost."""
    return await clearances.preview(console, server, body.chosen())


@router.post("")
async def clear_the_way(
    caller: Operator, console: TheConsole, server: ActionableServer, body: NewClearance
) -> ChangeMade:
    """Prepared transactions and slots need an admin."""
    require_role(caller, "operator" if body.action in OF_BACKENDS else "admin")
    return made(await clearances.carry_out(console, server, body.chosen(), body.seen, body.confirm, caller.name))
