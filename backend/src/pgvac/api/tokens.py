"""API tokens. Users manage their own; an admin sees and revokes everyone's."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.callers import TheConsole, Viewer
from pgvac.api.shapes import Body, Name, Page
from pgvac.domain.access import Caller, Role, Token
from pgvac.services import access, audit
from pgvac.store import credentials

router = APIRouter(prefix="/tokens", tags=["tokens"])


class NewToken(Body):
    name: Name
    role: Role
    expires_in_days: Annotated[int, Field(ge=1, le=3650)] | None = None


@dataclass(frozen=True)
class IssuedToken(Token):
    secret: str


def _owner(caller: Caller) -> str | None:
    return None if caller.role == "admin" else access.require_user(caller)


@router.get("")
async def list_tokens(caller: Viewer, console: TheConsole) -> Page[Token]:
    found = await console.store.read(credentials.tokens_of, _owner(caller))
    return Page(items=found, total=len(found))


@router.post("", status_code=201)
async def add_token(caller: Viewer, console: TheConsole, body: NewToken) -> IssuedToken:
    """The secret is shown this once."""
    token, secret = await access.add_token(console.store, caller, body.name, body.role, body.expires_in_days)
    await audit.note(console, None, caller.name, f"Issue token {token.name} ({token.id}) as {token.role}")
    return IssuedToken(secret=secret, **vars(token))


@router.delete("/{token_id}", status_code=204)
async def revoke_token(caller: Viewer, console: TheConsole, token_id: str) -> None:
    await console.store.write(credentials.remove_token, token_id, _owner(caller))
    await audit.note(console, None, caller.name, f"Revoke token {token_id}")
