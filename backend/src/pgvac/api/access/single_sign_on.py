"""Signing in through an OpenID Connect provider. A browser follows these routes; they are of no use to a script."""

import hmac
import json
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse

from pgvac.api.access.session import sign_in_as
from pgvac.api.http.callers import TheConsole
from pgvac.api.http.cookies import REFUSAL, SIGNING_IN, drop_cookie, set_cookie
from pgvac.domain.problems import NotFound, Problem, Unauthenticated
from pgvac.integrations.oidc import Provider, SignInAttempt
from pgvac.services.access import access
from pgvac.services.console import Console

router = APIRouter(prefix="/session/oidc", tags=["session"], default_response_class=RedirectResponse)
_SIGN_IN_TIMEOUT_S = 600
_REFUSAL_SHOWN_S = 60
_TRY_AGAIN = "Try again, from the address that pgvac has as --public-url."
ProviderParameter = Annotated[str, Query(max_length=8000)]


def _provider(console: Console) -> Provider:
    if console.provider is None:
        raise NotFound("Single sign-on is not set up.", "Start pgvac with --oidc-issuer.")
    return console.provider


def _attempt(console: Console, secret: str) -> SignInAttempt:
    return SignInAttempt(secret, f"{console.public_url}/api/v1{router.prefix}/callback")


def _redirect_with_refusal(console: Console, request: Request, problem: Problem) -> RedirectResponse:
    """The reason travels in a cookie, so that no link can put words on the sign-in page."""
    response = RedirectResponse(f"{console.public_url}/", 303)
    set_cookie(request, response, REFUSAL, quote(json.dumps(vars(problem.reason))), _REFUSAL_SHOWN_S)
    return response


@router.get("", status_code=303)
async def begin_single_sign_on(
    console: TheConsole, request: Request, then: Annotated[str, Query(max_length=1000, pattern="^/[!-~]*$")] = "/"
) -> RedirectResponse:
    """`then` is the page of the console to return to."""
    provider, secret = _provider(console), secrets.token_urlsafe(32)
    try:
        response = RedirectResponse(await provider.authorization_url(_attempt(console, secret)), 303)
    except Problem as problem:
        return _redirect_with_refusal(console, request, problem)
    set_cookie(request, response, SIGNING_IN, f"{secret}.{quote(then[1:], safe='')}", _SIGN_IN_TIMEOUT_S)
    drop_cookie(request, response, REFUSAL)
    return response


@router.get("/callback", status_code=303)
async def end_single_sign_on(
    console: TheConsole,
    request: Request,
    state: ProviderParameter = "",
    code: ProviderParameter = "",
    error: ProviderParameter = "",
) -> RedirectResponse:
    provider = _provider(console)
    secret, _, then = request.cookies.get(SIGNING_IN, "").partition(".")
    attempt = _attempt(console, secret)
    response = RedirectResponse(f"{console.public_url}/{unquote(then)}", 303)
    try:
        if not secret or not hmac.compare_digest(state.encode(), attempt.derived("state").encode()):
            raise Unauthenticated("This sign-in did not begin in this browser, or took over 10 minutes.", _TRY_AGAIN)
        if error or not code:
            raise Unauthenticated(f"The provider did not sign you in: {error[:100] or 'it sent no code'}.", None)
        user = await access.admit_from_provider(console, await provider.identify(attempt, code))
        await sign_in_as(user, console, request, response)
    except Problem as problem:
        response = _redirect_with_refusal(console, request, problem)
    drop_cookie(request, response, SIGNING_IN)
    return response
