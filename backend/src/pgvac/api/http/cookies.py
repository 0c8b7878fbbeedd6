"""The console's cookies. No script can read them, and they stay within its sub-path."""

from urllib.parse import quote

from fastapi import Request, Response

SIGNING_IN = "pgvac_signing_in"
"""Holds the secret of a single sign-on that is under way."""
REFUSAL = "pgvac_refusal"
"""Holds the reason why a single sign-on failed."""


def session_cookie(request: Request) -> str:
    # The name has the port and the path, because browsers share cookies between ports and send them to longer paths.
    # Two consoles would otherwise sign each other out.
    parts = "pgvac_session", request.url.port, quote(request.scope.get("root_path", ""), safe="")
    return "_".join(str(part) for part in parts if part)


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    path, secure = request.scope.get("root_path", "") + "/", request.url.scheme == "https"
    response.set_cookie(name, value, max_age=seconds, path=path, httponly=True, samesite="lax", secure=secure)


def drop_cookie(request: Request, response: Response, name: str) -> None:
    set_cookie(request, response, name, "", 0)
