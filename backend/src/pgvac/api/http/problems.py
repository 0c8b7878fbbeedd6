"""Answers every error as RFC 9457 problem details, with a hint and the fields that are at fault."""

from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from itertools import islice
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from pgvac.api.http.bounds import OverLimit
from pgvac.api.http.validation import FieldError, field_errors, message_of
from pgvac.domain.problems import (
    Conflict,
    Forbidden,
    Invalid,
    JobAlreadyStarted,
    NotFound,
    Problem,
    Reason,
    TooManyAttempts,
    Unauthenticated,
    Unavailable,
)
from pgvac.domain.words import printable

_STATUS = {
    Invalid: 422,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooManyAttempts: 429,
    Unavailable: 503,
}
SEE_DOCS = "The API is described at /docs."
_MAX_FIELD_ERRORS, _MAX_ERRORS_IN_DETAIL = 20, 5


class ProblemDetails(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    type: str
    title: str
    status: int
    detail: str
    """What went wrong."""
    hint: str | None
    """What to do about it."""
    errors: list[FieldError]
    """The same problem, field by field. Empty unless a field of the request is at fault."""
    job_id: str | None
    """The job that an earlier request started, if that is why this one was refused."""


RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {"model": ProblemDetails}, "5XX": {"model": ProblemDetails}}


def problem_response(
    status: int, detail: str, hint: str | None, errors: Sequence[FieldError] = (), job_id: str | None = None
) -> JSONResponse:
    title = HTTPStatus(status).phrase
    body = ProblemDetails(
        type="about:blank", title=title, status=status, detail=detail, hint=hint, errors=[*errors], job_id=job_id
    )
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return JSONResponse(body.model_dump(), status, headers, media_type="application/problem+json")


def _explain(invalid: RequestValidationError) -> tuple[str, list[FieldError]]:
    """Returns one line that names the wrong parameters and fields, and the errors of the body's fields."""
    parameter_errors, body_errors = [], []
    for error in islice(invalid.errors(), _MAX_FIELD_ERRORS):
        source, *location = error["loc"]
        if source == "body":
            body_errors.append(error | {"loc": location})
        else:
            parameter_errors.append(FieldError(tuple(location), message_of(error)))
    errors = field_errors(body_errors, invalid.body)
    sentences = [
        f"{'.'.join(map(str, error.path)) or 'body'}: {error.message}" for error in (*parameter_errors, *errors)
    ]
    return printable(" ".join(sentences[:_MAX_ERRORS_IN_DETAIL])), errors


def install(app: FastAPI, on_refusal: Callable[[Request, Reason], Awaitable[None]]) -> None:
    @app.exception_handler(Problem)
    async def on_problem(request: Request, problem: Problem) -> JSONResponse:
        if not problem.audited:
            await on_refusal(request, problem.reason)
        status = next(status for kind, status in _STATUS.items() if isinstance(problem, kind))
        detail, hint = problem.reason.detail, problem.reason.hint
        errors = [FieldError(problem.field, f"{detail} {hint}" if hint else detail)] if problem.field else []
        job_id = problem.job_id if isinstance(problem, JobAlreadyStarted) else None
        response = problem_response(status, detail, hint, errors, job_id)
        if isinstance(problem, TooManyAttempts):
            response.headers["Retry-After"] = str(problem.wait_s)
        return response

    @app.exception_handler(RequestValidationError)
    async def on_invalid_request(request: Request, invalid: RequestValidationError) -> JSONResponse:
        detail, errors = _explain(invalid)
        await on_refusal(request, Reason(detail, None))
        return problem_response(422, detail, SEE_DOCS, errors)

    @app.exception_handler(HTTPException)
    async def on_http_error(_request: Request, error: HTTPException) -> JSONResponse:
        hint = error.hint if isinstance(error, OverLimit) else SEE_DOCS
        response = problem_response(error.status_code, error.detail, hint)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def on_bug(_request: Request, _error: Exception) -> JSONResponse:
        return problem_response(500, "pgvac hit an internal error.", "The console's log has the details.")
