"""Keeps loops alive through their own errors and through failures of the store."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Hashable
from typing import TypeVar

from pgvac.domain.problems import Problem, Unavailable
from pgvac.store.db.leases import LeaseLost

log = logging.getLogger("pgvac")
_RESTART_PAUSE_S = 2
_MAX_BACKOFF_S = 900
_STORE_RETRY_S = 0.25
T = TypeVar("T")


async def supervised(name: str, loop: Callable[[], Awaitable[None]]) -> None:
    """Restarts the loop whenever it returns or fails, until its lease is lost."""
    while True:
        try:
            await loop()
        except LeaseLost:
            log.warning("%s: its lease has ended, as when another console takes over", name)
            return
        except Problem as problem:
            log.warning("%s: %s", name, problem)
        except Exception:
            log.exception("%s failed and will restart", name)
        await asyncio.sleep(_RESTART_PAUSE_S)


class Backoff:
    """Spaces out the attempts at things that keep failing: 2 s, then twice as long each time, up to 15 minutes."""

    def __init__(self) -> None:
        self._waits: dict[Hashable, tuple[float, float]] = {}
        """For each key, when to try next and how long the last pause was."""

    def ready(self, key: Hashable) -> bool:
        return key not in self._waits or time.monotonic() >= self._waits[key][0]

    def failed(self, key: Hashable) -> None:
        pause_s = min(2 * self._waits.get(key, (0, 1))[1], _MAX_BACKOFF_S)
        self._waits[key] = time.monotonic() + pause_s, pause_s

    def keep_only(self, keys: Collection[Hashable]) -> None:
        self._waits = {key: wait for key, wait in self._waits.items() if key in keys}


async def retry_on_store_failure(use_store: Callable[[], Awaitable[T]]) -> T:
    """Retries until the store answers. A long failure costs the lease, and that cancels the caller."""
    while True:
        with contextlib.suppress(Unavailable):
            return await use_store()
        await asyncio.sleep(_STORE_RETRY_S)


async def stop(tasks: Collection[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
