"""Typed parameters that give an endpoint the console, its caller and its server."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pgvac.api.http.cookies import session_cookie
from pgvac.api.http.guard import SAFE_METHODS
from pgvac.domain.access.access import Caller, Role, covers, digest
from pgvac.domain.problems import Forbidden, Unauthenticated
from pgvac.domain.servers.servers import Server
from pgvac.services.clock import now
from pgvac.services.console import Console, require_actions
from pgvac.store.access import credentials
from pgvac.store.servers import servers


async def _console(request: Request) -> Console:
    console: Console = request.app.state.console
    return console


TheConsole = Annotated[Console, Depends(_console)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def identify(request: Request, console: TheConsole, bearer: Bearer) -> Caller | None:
    if bearer:
        admin_token: str | None = request.app.state.admin_token
        if admin_token and hmac.compare_digest(digest(bearer.credentials), digest(admin_token)):
            return Caller("PGVAC_ADMIN_TOKEN", "admin", None, "admin_token")
        return await console.store.read(credentials.token_caller, digest(bearer.credentials), now())
    if not (secret := request.cookies.get(session_cookie(request))):
        return None
    # A form or an image on another site can send the cookie, but not a header.
    if request.method not in SAFE_METHODS and "x-requested-with" not in request.headers:
        raise Forbidden("A change made with a session needs an X-Requested-With header.", "Scripts should use a token.")
    return await console.store.read(credentials.session_caller, digest(secret), now())


Anyone = Annotated[Caller | None, Depends(identify)]


def require_role(caller: Caller, needed: Role) -> Caller:
    if not covers(caller.role, needed):
        raise Forbidden(f"This needs the {needed} role, and yours is {caller.role}.", "Ask an admin for that role.")
    return caller


def _with_role(needed: Role) -> Callable[[Caller | None, Request], Awaitable[Caller]]:
    async def check(caller: Anyone, request: Request) -> Caller:
        request.state.caller = caller
        if caller is None:
            raise Unauthenticated("You are not signed in.", "Sign in, or send a valid token as Authorization: Bearer.")
        return require_role(caller, needed)

    return check


Viewer = Annotated[Caller, Depends(_with_role("viewer"))]
Operator = Annotated[Caller, Depends(_with_role("operator"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]


async def _not_by_token(caller: Admin) -> Caller:
    """If a token could set a password, whoever stole it would keep access after it was revoked."""
    if caller.via == "token":
        raise Forbidden("A token cannot add, change or remove users.", "Sign in as an admin, or use PGVAC_ADMIN_TOKEN.")
    return caller


AdminInPerson = Annotated[Caller, Depends(_not_by_token)]


async def _server(_: Viewer, console: TheConsole, server_id: str) -> Server:
    return await console.store.read(servers.get, server_id)


TheServer = Annotated[Server, Depends(_server)]


async def _actionable(_: Operator, server: TheServer) -> Server:
    if not server.allow_actions:
        require_actions(server)
    return server


ActionableServer = Annotated[Server, Depends(_actionable)]
"""A server that allows actions. A read-only server is refused before the request's body is validated."""
