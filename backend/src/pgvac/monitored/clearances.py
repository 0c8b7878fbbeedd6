"""Sends the statements that end a session, drop a slot or finish a prepared transaction."""

from collections.abc import Sequence

from pgvac.domain.problems import Conflict, Forbidden
from pgvac.monitored.commands import INSUFFICIENT_PRIVILEGE
from pgvac.monitored.connection import Refused, Session


async def clear(session: Session, script: Sequence[bytes]) -> None:
    try:
        for statement in script:
            if not statement.startswith(b"SELECT"):
                await session.execute(statement)
            elif not any(row["done"] for row in await session.fetch(statement.decode())):
                raise Conflict("It had moved on, so nothing was done.", "Look at it again.")
    except Refused as error:
        if error.sqlstate == INSUFFICIENT_PRIVILEGE:
            raise Forbidden(error.reason.detail, error.reason.hint) from None
        raise
