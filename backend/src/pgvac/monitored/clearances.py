"""Sends the statements that cancel or end a session, drop a replication slot or finish a prepared transaction."""

from collections.abc import Sequence

from pgvac.domain.problems import Conflict, Forbidden
from pgvac.monitored.commands import INSUFFICIENT_PRIVILEGE
from pgvac.monitored.connection import ServerError, Session


async def run_clearance(session: Session, script: Sequence[bytes]) -> None:
    try:
        for statement in script:
            # A SELECT checks its own target, and returns no row if that has changed.
            if not statement.startswith(b"SELECT"):
                await session.execute(statement)
            elif not any(row["done"] for row in await session.fetch(statement.decode())):
                raise Conflict("The target changed at the last moment, so nothing was done.", "Preview it again.")
    except ServerError as error:
        if error.sqlstate == INSUFFICIENT_PRIVILEGE:
            raise Forbidden(error.reason.detail, error.reason.hint) from None
        raise
