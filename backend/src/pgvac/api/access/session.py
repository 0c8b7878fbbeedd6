"""Signing in and out."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from pydantic import Field, TypeAdapter, ValidationError

from pgvac.api.http.callers import Anyone, TheConsole, Viewer
from pgvac.api.http.cookies import REFUSAL, drop_cookie, session_cookie, set_cookie
from pgvac.api.http.shapes import Body, Name, Password, Word
from pgvac.domain.access.access import Caller, User
from pgvac.domain.problems import Reason
from pgvac.services.access import access
from pgvac.services.console import Console

router = APIRouter(tags=["session"])
PasswordAttempt = Annotated[str, Field(max_length=1000)]
_REASON = TypeAdapter(Reason)


@dataclass(frozen=True)
class SessionView:
    caller: Caller | None
    """Null if the caller is not signed in."""
    needs_setup: bool
    """Whether there is no admin yet, so that the one-time link is the only way in."""
    demo: bool
    single_sign_on: bool
    """Whether single sign-on is set up."""
    refusal: Reason | None
    """Why this browser's single sign-on has just failed."""


class SignIn(Body):
    name: Name
    password: PasswordAttempt


class SetUp(Body):
    secret: Word
    name: Name
    password: Password


class NewPassword(Body):
    current: PasswordAttempt
    password: Password


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def sign_in_as(user: User, console: Console, request: Request, response: Response) -> None:
    """Ends the browser's earlier session first. Otherwise its other tabs would go on as the earlier user."""
    await access.end_session(console, request.cookies.get(session_cookie(request)))
    secret, lifetime = await access.start_session(console.store, user)
    set_cookie(request, response, session_cookie(request), secret, int(lifetime.total_seconds()))


def _single_sign_on_refusal(request: Request) -> Reason | None:
    try:
        return _REASON.validate_json(unquote(request.cookies.get(REFUSAL, "null")))
    except ValidationError:
        return None


@router.get("/session")
async def read_session(caller: Anyone, console: TheConsole, request: Request) -> SessionView:
    demo: bool = request.app.state.demo
    needs_setup = not demo and await access.needs_setup(console)
    return SessionView(caller, needs_setup, demo, console.provider is not None, _single_sign_on_refusal(request))


@router.post("/session", status_code=204)
async def sign_in(body: SignIn, console: TheConsole, request: Request, response: Response) -> None:
    user = await access.check_password(console.store, body.name, body.password, _address(request))
    await sign_in_as(user, console, request, response)


@router.delete("/session", status_code=204)
async def sign_out(_: Viewer, console: TheConsole, request: Request, response: Response) -> None:
    await access.end_session(console, request.cookies.get(session_cookie(request)))
    drop_cookie(request, response, session_cookie(request))


@router.put("/session/password", status_code=204)
async def change_password(
    caller: Viewer, body: NewPassword, console: TheConsole, request: Request, response: Response
) -> None:
    """Ends the user's other sessions."""
    user = await access.change_own_password(console, caller, body.current, body.password, _address(request))
    await sign_in_as(user, console, request, response)


@router.post("/setup", status_code=204)
async def set_up(body: SetUp, console: TheConsole, request: Request, response: Response) -> None:
    """Uses the one-time link to create an admin, and signs them in."""
    admin = await access.redeem_setup_link(console, body.secret, body.name, body.password)
    await sign_in_as(admin, console, request, response)
