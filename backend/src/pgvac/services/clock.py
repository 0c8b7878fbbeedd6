"""Tells the time by the store's clock, so that consoles which share a store agree whatever their own clocks say."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

from pgvac.store.db import clock
from pgvac.store.db.engine import Store

_SYNC_PERIOD_S = 2.0
# On Linux, only CLOCK_BOOTTIME keeps counting while the machine is suspended.
_MONOTONIC_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_origin: datetime | None = None
"""The store's time when monotonic_s() was 0. It is None for a SQLite store, whose clock is this machine's."""


def monotonic_s() -> float:
    """Reads a monotonic clock, which nobody can set."""
    return time.clock_gettime(_MONOTONIC_CLOCK)


def now() -> datetime:
    return _origin + timedelta(seconds=monotonic_s()) if _origin else datetime.now(UTC)


async def sync_with_store(store: Store) -> None:
    """Moves the time no further than the store's answer proves necessary, so a slow answer moves nothing."""
    global _origin
    if store.file:
        return
    asked_s = monotonic_s()
    at = await store.read(clock.read)
    earliest, latest = at - timedelta(seconds=monotonic_s()), at - timedelta(seconds=asked_s)
    _origin = min(max(now() - timedelta(seconds=monotonic_s()), earliest), latest)


async def keep_in_sync(store: Store) -> None:
    while True:
        await asyncio.sleep(_SYNC_PERIOD_S)
        await sync_with_store(store)
