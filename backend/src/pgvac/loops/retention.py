"""Deletes finished runs and gaps past their age, and expired sessions. Jobs and changes are kept."""

import asyncio
from datetime import timedelta

from pgvac.services.console import now
from pgvac.store import credentials, gaps, runs
from pgvac.store.engine import Store

_PERIOD_S = 3600


async def expire_old(store: Store, retention_days: int) -> None:
    while True:
        oldest = now() - timedelta(days=retention_days)
        while await store.write(runs.expire, oldest):
            pass
        await store.write(gaps.expire, oldest)
        await store.write(credentials.expire, now())
        await asyncio.sleep(_PERIOD_S)
