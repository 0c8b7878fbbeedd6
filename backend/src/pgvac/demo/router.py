"""One-click sign-in. Only `pgvac demo` mounts this."""

from fastapi import APIRouter, Request, Response

from pgvac.api.callers import TheConsole
from pgvac.api.session import sign_in_as
from pgvac.services.access import add_user
from pgvac.store import users

router = APIRouter(tags=["demo"])


@router.post("/demo/session", status_code=204)
async def enter_demo(console: TheConsole, request: Request, response: Response) -> None:
    user, _ = await console.store.read(users.with_password, "demo")
    await sign_in_as(user or await add_user(console.store, "demo", "admin", None), console, request, response)
