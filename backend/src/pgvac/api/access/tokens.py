"""API tokens. Users manage their own; an admin sees and revokes everyone's."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.http.callers import TheConsole, Viewer
from pgvac.api.http.shapes import Body, Name, Page
from pgvac.domain.access.access import Caller, Role, Token
from pgvac.domain.problems import Forbidden
from pgvac.services import audit
from pgvac.services.access import access
from pgvac.store.access import credentials

router = APIRouter(prefix="/tokens", tags=["tokens"])


class Lifetime(Body):
    expires_in_days: Annotated[int, Field(ge=1, le=3650)] | None = Field(90, description="From now. Null is never.")


class NewToken(Lifetime):
    name: Name
    role: Role


@dataclass(frozen=True, kw_only=True)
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


@router.patch("/{token_id}")
async def renew_token(caller: Viewer, console: TheConsole, token_id: str, body: Lifetime) -> Token:
    """Gives it a new expiry, also after it has expired. Its secret stays the same."""
    if caller.via == "token":
        raise Forbidden("A token cannot renew tokens.", "Sign in, or use PGVAC_ADMIN_TOKEN.")
    expires_at = access.expiry_in(body.expires_in_days)
    token = await console.store.write(credentials.renew_token, token_id, _owner(caller), expires_at)
    lifetime = f"until {expires_at:%Y-%m-%d}" if expires_at else "with no expiry"
    await audit.note(console, None, caller.name, f"Renew token {token.name} ({token.id}) {lifetime}")
    return token


@router.delete("/{token_id}", status_code=204)
async def revoke_token(caller: Viewer, console: TheConsole, token_id: str) -> None:
    await console.store.write(credentials.remove_token, token_id, _owner(caller))
    access.announce_change(console)
    await audit.note(console, None, caller.name, f"Revoke token {token_id}")
