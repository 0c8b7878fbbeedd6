"""An advisory lock among the consoles that share a store, for work that takes more than one transaction."""

import contextlib
from collections.abc import AsyncIterator

import psycopg

from pgvac.domain.problems import Conflict
from pgvac.store.db.engine import Store, StoreFailed

# The idle timeout frees the lock of a console that has frozen.
_LIMITS = "SET LOCAL lock_timeout = '15s'; SET LOCAL idle_in_transaction_session_timeout = '2min'"


@contextlib.asynccontextmanager
async def hold_advisory_lock(store: Store, work: str, server_id: str) -> AsyncIterator[None]:
    """An open transaction holds the lock, so it works through a pooler and ends with its console.

    `work` names the lock, in words that follow "Another console is still".
    """
    async with contextlib.AsyncExitStack() as stack:
        try:
            if not store.file:
                conn = await psycopg.AsyncConnection.connect(**store.connection_parameters)
                stack.push_async_callback(conn.close)
                await conn.execute(_LIMITS)
                await conn.execute("SELECT pg_advisory_xact_lock(hashtext(%s), hashtext(%s))", [work, server_id])
        except psycopg.errors.LockNotAvailable:
            raise Conflict(f"Another console is still {work}.", "Try again in a moment.") from None
        except psycopg.Error as error:
            raise StoreFailed(error) from None
        yield
