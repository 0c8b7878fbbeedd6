"""LISTEN and NOTIFY in a PostgreSQL store. A notice may be lost, so it only ever wakes someone early."""

from collections.abc import AsyncIterator, Sequence

import psycopg
from sqlalchemy import Connection, func, select

from pgvac.store.db.engine import Store, StoreFailed

_CHANNEL = "pgvac"


def send(conn: Connection, notices: Sequence[str]) -> None:
    """Each notice must have fewer than 8,000 bytes, which is NOTIFY's limit."""
    for notice in notices:
        conn.execute(select(func.pg_notify(_CHANNEL, notice)))


async def listen(store: Store) -> AsyncIterator[str]:
    """Yields notices from a connection of its own, until that connection fails."""
    try:
        async with await psycopg.AsyncConnection.connect(autocommit=True, **store.connection_parameters) as conn:
            await conn.execute(f"LISTEN {_CHANNEL}")
            async for notice in conn.notifies():
                yield notice.payload
    except psycopg.Error as error:
        raise StoreFailed(error) from None
