"""Every error leaves as RFC 9457 problem details, with a hint."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pgvac.api.http.bounds import OverLimit
from pgvac.domain.problems import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Problem,
    Reason,
    TooMany,
    Unauthenticated,
    Unavailable,
)

_STATUS = {
    Invalid: 422,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooMany: 429,
    Unavailable: 503,
}
_SEE_DOCS = "The API is described at /docs."


class ProblemDetails(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    hint: str | None


RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": ProblemDetails}, "5XX": {"model": ProblemDetails}}


def problem_response(status: int, detail: str, hint: str | None) -> JSONResponse:
    body = ProblemDetails(type="about:blank", title=HTTPStatus(status).phrase, status=status, detail=detail, hint=hint)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def _printable(text: object) -> str:
    return str(text).encode(errors="replace").decode()


def install(app: FastAPI, on_refusal: Callable[[Request, Reason], Awaitable[None]]) -> None:
    @app.exception_handler(Problem)
    async def known(request: Request, error: Problem) -> JSONResponse:
        if not error.audited:
            await on_refusal(request, error.reason)
        status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
        response = problem_response(status, error.reason.detail, error.reason.hint)
        if isinstance(error, TooMany):
            response.headers["Retry-After"] = str(error.wait_s)
        return response

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        # The offending input is left out: it may be a password.
        faults = [f"{'.'.join(map(str, e['loc'][1:])) or e['loc'][0]}: {e['msg']}" for e in error.errors()[:5]]
        detail = _printable("; ".join(faults)).replace("\x00", "?")
        await on_refusal(request, Reason(detail, _SEE_DOCS))
        return problem_response(422, detail, _SEE_DOCS)

    @app.exception_handler(HTTPException)
    async def refused(_request: Request, error: HTTPException) -> JSONResponse:
        hint = error.hint if isinstance(error, OverLimit) else _SEE_DOCS
        response = problem_response(error.status_code, error.detail, hint)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def unexpected(_request: Request, _error: Exception) -> JSONResponse:
        return problem_response(500, "pgvac hit a fault of its own.", "The console's log has the details.")
