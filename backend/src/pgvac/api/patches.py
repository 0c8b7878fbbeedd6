"""What a patched server keeps of its patches: the extension, and all that must go before it returns to stock."""

from fastapi import APIRouter

from pgvac.api.callers import ActionableServer, Admin, Operator, TheConsole, TheServer
from pgvac.api.changes import ChangeMade, made
from pgvac.domain.way_back import WayBack
from pgvac.services import extension, way_back
from pgvac.services.extension import ExtensionPreview

router = APIRouter(prefix="/servers/{server_id}", tags=["patches"])


@router.post("/extension/preview")
async def preview_extension(_: Operator, console: TheConsole, server: TheServer) -> ExtensionPreview:
    return await extension.preview(console, server)


@router.post("/extension")
async def create_extension(caller: Admin, console: TheConsole, server: ActionableServer) -> ChangeMade:
    """In the database of the server's connection string. The action role must be a superuser."""
    return made(await extension.create(console, server, caller.name))


@router.post("/way-back")
async def check_way_back(_: Operator, console: TheConsole, server: TheServer) -> WayBack:
    """Reads every database now, templates too, and lists what stock binaries would not accept. It changes nothing."""
    return await way_back.check(console, server)
