"""Keeps a loop alive through its own faults and its store's."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection

from pgvac.domain.problems import Problem
from pgvac.store.leases import LeaseLost

log = logging.getLogger("pgvac")
_RESTART_PAUSE_S = 2


async def supervised(name: str, loop: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await loop()
        except LeaseLost:
            log.warning("%s: another console has taken over", name)
            return
        except Problem as problem:
            log.warning("%s: %s", name, problem)
        except Exception:
            log.exception("%s failed and will restart", name)
        await asyncio.sleep(_RESTART_PAUSE_S)


async def stop(tasks: Collection[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
