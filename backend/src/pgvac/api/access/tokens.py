"""API tokens. Users manage their own; an admin sees and revokes everyone's."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.http.callers import TheConsole, Viewer
from pgvac.api.http.shapes import Body, Name, Page
from pgvac.domain.access.access import Role, Token
from pgvac.services.access import access
from pgvac.store.access import credentials

router = APIRouter(prefix="/tokens", tags=["tokens"])


class Lifetime(Body):
    expires_in_days: Annotated[int, Field(ge=1, le=3650)] | None = 90
    """Counted from now. With null, the token never expires."""


class NewToken(Lifetime):
    name: Name
    role: Role


@dataclass(frozen=True, kw_only=True)
class IssuedToken(Token):
    secret: str


@router.get("")
async def list_tokens(caller: Viewer, console: TheConsole) -> Page[Token]:
    tokens = await console.store.read(credentials.tokens_of, access.token_owner_filter(caller))
    return Page(items=tokens, total=len(tokens))


@router.post("", status_code=201)
async def add_token(caller: Viewer, console: TheConsole, body: NewToken) -> IssuedToken:
    """Only this response ever shows the secret."""
    token, secret = await access.add_token(console, caller, body.name, body.role, body.expires_in_days)
    return IssuedToken(secret=secret, **vars(token))


@router.patch("/{token_id}")
async def renew_token(caller: Viewer, console: TheConsole, token_id: str, body: Lifetime) -> Token:
    """Gives the token a new expiry, even after it has expired. Its secret stays the same."""
    return await access.renew_token(console, caller, token_id, body.expires_in_days)


@router.delete("/{token_id}", status_code=204)
async def revoke_token(caller: Viewer, console: TheConsole, token_id: str) -> None:
    await access.revoke_token(console, caller, token_id)
