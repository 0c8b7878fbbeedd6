"""Routes about the patched server: the checks before a swap to it and back, and creating extension pgvac."""

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.changes.changes import ChangeMade, change_made
from pgvac.api.http.callers import ActionableServer, Admin, Operator, TheConsole, TheServer
from pgvac.api.http.shapes import Body
from pgvac.domain.servers.revert_to_stock import RevertChecklist
from pgvac.domain.servers.servers import require_capabilities
from pgvac.domain.swaps.outcome import SwapCheck
from pgvac.services.servers import extension, revert_to_stock, swap
from pgvac.services.servers.extension import ExtensionPreview

router = APIRouter(prefix="/servers/{server_id}", tags=["patches"])


@router.post("/extension/preview")
async def preview_extension(_: Operator, console: TheConsole, server: TheServer) -> ExtensionPreview:
    return await extension.preview(console, server)


@router.post("/extension")
async def create_extension(caller: Admin, console: TheConsole, server: ActionableServer) -> ChangeMade:
    """Creates it in the database of the monitoring connection string. The action role must be a superuser."""
    return change_made(await extension.create(console, server, caller.name))


@router.post("/way-back")
async def check_revert_to_stock(_: Operator, console: TheConsole, server: TheServer) -> RevertChecklist:
    """Lists what must be removed before reverting to stock PostgreSQL.

    It reads every database now, templates too, and changes nothing.
    """
    return await revert_to_stock.check(console, server)


class NewBinaries(Body):
    description: str = Field(max_length=swap.MAX_DESCRIPTION_BYTES)
    """The text that `pgvac-describe-binaries` prints."""


@router.post("/swap/check")
async def check_swap(_: Admin, console: TheConsole, server: TheServer, body: NewBinaries) -> SwapCheck:
    """Lists what would break if the server were restarted with other binaries.

    It reads every database now, as the action role, and changes nothing.
    """
    new = swap.parse_description(body.description)
    async with console.request_slot(server):
        return await swap.check(console.action_login(server), new, require_capabilities(server).started_at)
