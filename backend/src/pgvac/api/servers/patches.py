"""Routes for patched servers only: creating extension pgvac, and checking for a revert to stock PostgreSQL."""

from fastapi import APIRouter

from pgvac.api.changes.changes import ChangeMade, change_made
from pgvac.api.http.callers import ActionableServer, Admin, Operator, TheConsole, TheServer
from pgvac.domain.servers.revert_to_stock import RevertChecklist
from pgvac.services.servers import extension, revert_to_stock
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
