"""Errors that a user can act on. Each states a fact, and hints at the remedy."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

FieldPath = tuple[str | int, ...]
"""The keys and list positions that lead from the top of a request's body to one field."""


@dataclass(frozen=True)
class Reason:
    """Why something is unknown or did not happen, and what to do about it."""

    detail: str
    hint: str | None


class Problem(Exception):
    """`field` names the field of the request that is at fault, so that a form can show the message there."""

    def __init__(self, detail: str, hint: str | None = None, *, field: str | FieldPath = ()) -> None:
        super().__init__(detail)
        self.reason = Reason(detail, hint)
        self.field: FieldPath = (field,) if isinstance(field, str) else field
        self.audited = False
        """Whether the audit trail already has this failure."""


@contextlib.contextmanager
def in_field(*path: str | int) -> Iterator[None]:
    """Blames any `Invalid` raised inside on this field, or on the part of it that the error names."""
    try:
        yield
    except Invalid as problem:
        problem.field = (*path, *problem.field)
        raise


class Invalid(Problem):
    """The request can never succeed as written."""


class Unauthenticated(Problem):
    """The caller is not signed in."""


class Forbidden(Problem):
    """The caller, or the database role, may not do this."""


class TooManyAttempts(Problem):
    """The caller has made too many attempts, and has to wait."""

    def __init__(self, detail: str, hint: str, wait_s: int) -> None:
        super().__init__(detail, hint)
        self.wait_s = wait_s


class NotFound(Problem):
    """What the request names does not exist, or no longer does."""


class ClusterReplaced(NotFound):
    """The table's cluster or database has been replaced by another. A restore may bring the table back."""


class Conflict(Problem):
    """The present state forbids the request, which may succeed later."""


class JobAlreadyStarted(Conflict):
    """An earlier request started the job that this one asks for."""

    def __init__(self, detail: str, hint: str, job_id: str) -> None:
        super().__init__(detail, hint)
        self.job_id = job_id


class ChangedSince(Conflict):
    """Someone has since changed the value that was to be undone."""


class TableRenamed(Conflict):
    """The table with that OID no longer has the name that the user confirmed."""


class OtherServer(Conflict):
    """The connection led to another PostgreSQL instance than the one that pgvac monitors."""


class Unavailable(Problem):
    """A monitored server, an alert receiver or the store cannot be reached."""


class Terminated(Unavailable):
    """The server ended the session, because of pg_terminate_backend or a shutdown."""
