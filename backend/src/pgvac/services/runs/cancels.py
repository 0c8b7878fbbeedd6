"""Tells a run that pgvac cancelled it, since a stock server reports no outcome."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from pgvac.domain.problems import Unavailable
from pgvac.services.console import Console
from pgvac.store.runs import reports, runs

_END_TIMEOUT_S = 5.0


@contextlib.asynccontextmanager
async def noting_cancel(console: Console, server_id: str, pid: int | None, reason: str) -> AsyncIterator[None]:
    """Wraps the sending of a signal to `pid`. Unless that raises, the backend's run is marked as cancelled.

    It is marked only once the collector has seen it end, because a backend that is stuck does not heed a signal.
    """

    async def run_ids() -> set[str]:
        running = await console.store.read(runs.running, server_id)
        return {run.id for run in running if run.progress.leader.pid == pid}

    signalled = await run_ids()
    yield
    # The signal has been sent, so a failure here must not look like one of the action.
    with contextlib.suppress(TimeoutError, Unavailable), console.hub.listen("runs", server_id=server_id) as listener:
        async with asyncio.timeout(_END_TIMEOUT_S):
            while signalled & await run_ids():
                await listener.wait(0.25)
        for run_id in signalled:
            await console.store.write(reports.note_cancel, server_id, run_id, reason)
            console.hub.announce("runs", server_id)
