"""What a patched server keeps of its patches: the extension, and all that must go before it returns to stock."""

from fastapi import APIRouter

from pgvac.api.changes.changes import ChangeMade, made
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
    """In the database of the server's connection string. The action role must be a superuser."""
    return made(await extension.create(console, server, caller.name))


@router.post("/way-back")
async def check_way_back(_: Operator, console: TheConsole, server: TheServer) -> RevertChecklist:
    """Reads every database now, templates too, and lists what stock binaries would not accept. It changes nothing."""
    return await revert_to_stock.check(console, server)
