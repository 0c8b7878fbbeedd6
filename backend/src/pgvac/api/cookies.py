"""The console's cookies. No script can read them, and they stay within its sub-path."""

from fastapi import Request, Response

SIGNING_IN = "pgvac_signing_in"
REFUSAL = "pgvac_refusal"


def session_cookie(request: Request) -> str:
    # Browsers share cookies between ports, so two consoles on one host would sign each other out.
    return f"pgvac_session_{request.url.port}" if request.url.port else "pgvac_session"


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    path, secure = request.scope.get("root_path", "") + "/", request.url.scheme == "https"
    response.set_cookie(name, value, max_age=seconds, path=path, httponly=True, samesite="lax", secure=secure)


def drop_cookie(request: Request, response: Response, name: str) -> None:
    set_cookie(request, response, name, "", 0)
