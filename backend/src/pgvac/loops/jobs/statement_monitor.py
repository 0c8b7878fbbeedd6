"""Sees to it that a step's statement ends.

A vacuum may rightly say nothing for hours, and a proxy that has lost the server answers keepalives all the same. So
silence proves nothing, and the server is asked on another connection.
"""

import asyncio
import contextlib
import time

from pgvac.domain.problems import Problem
from pgvac.domain.servers.connection_errors import NoConnection, why_jobs_wait
from pgvac.domain.servers.servers import Server, reached
from pgvac.loops.jobs.job_context import JobContext
from pgvac.loops.supervision import patiently
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.jobs.backend_state import RESTARTED, why_lost
from pgvac.services.clock import now
from pgvac.store.runs import runs

_LOOK_S, _LONGEST_LOOK_S = 3.0, 30.0
# As long as the connection's keepalives take to give up.
_UNANSWERED_S = 60.0
_CONNECT_S = 10.0
_CANCEL_PAUSES_S = (0.25, 0.5, 1.0, 2.0, 4.0)
_CANCEL_S = 8.0


class StatementMonitor:
    def __init__(self, desk: JobContext, session: Session) -> None:
        self._desk = desk
        self._session = session
        self._asking: Session | None = None

    async def pass_on_stop(self) -> None:
        """A cancel between two statements is lost, so it is repeated. If none works, the reconciler takes over."""
        await self._desk.stopping.wait()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_S):
                for pause_s in _CANCEL_PAUSES_S:
                    await self._session.cancel()
                    await asyncio.sleep(pause_s)
        self._session.abort("The server did not answer the request to cancel.")

    async def _is_seen_running(self, server: Server) -> bool:
        """A vacuum that the collector sees at work needs no connection of its own to be asked about."""
        desk, attempt = self._desk, self._desk.step.attempt
        if not attempt or why_jobs_wait(server, now()):
            return False
        running = await patiently(lambda: desk.console.store.read(runs.running, server.id))
        leaders = (run.progress.leader for run in running if run.job_id == desk.job.id)
        return any(leader.pid == attempt.pid and "Client" not in (leader.wait_event or "") for leader in leaders)

    async def _ask(self, stack: contextlib.AsyncExitStack, server: Server) -> str | None:
        desk, found = self._desk, reached(server)
        if not self._asking:
            # The role that acts can always see its own sessions, but may be allowed no second one.
            watcher = found.sees_all_activity
            dsn = desk.console.vault.open(server.sealed_dsn) if watcher else desk.console.action_dsn(server)
            async with asyncio.timeout(_CONNECT_S):
                connecting = connect(dsn, database=found.database if watcher else desk.step.database)
                self._asking = await stack.enter_async_context(connecting)
        return await why_lost(self._asking, desk.step.attempt) if desk.step.attempt else None

    async def notice_loss(self) -> None:
        """The same news twice, with no word from the statement in between, means that no answer is on its way."""
        pause_s, unanswered_s = _LOOK_S, 0.0
        suspected: float | None = None
        async with contextlib.AsyncExitStack() as stack:
            while True:
                await asyncio.sleep(pause_s)
                quiet_since, server, began = self._session.quiet_since, await self._desk.server(), time.monotonic()
                lost = None
                try:
                    if quiet_since and began - quiet_since >= _LOOK_S and not await self._is_seen_running(server):
                        lost = await self._ask(stack, server)
                    pause_s, unanswered_s = _LOOK_S, 0.0
                except (Problem, TimeoutError) as error:
                    await stack.aclose()
                    self._asking = None
                    if isinstance(error, NoConnection) and error.answered:
                        pause_s, unanswered_s = min(2 * pause_s, _LONGEST_LOOK_S), 0.0
                    else:
                        unanswered_s += pause_s + min(time.monotonic() - began, _CONNECT_S)
                        pause_s = _LOOK_S
                    lost = self._why_lost_unasked(server, unanswered_s)
                if lost and suspected == quiet_since == self._session.quiet_since:
                    self._session.abort(lost)
                    return
                suspected, pause_s = (quiet_since, _LOOK_S) if lost else (None, pause_s)

    def _why_lost_unasked(self, server: Server, unanswered_s: float) -> str | None:
        attempt = self._desk.step.attempt
        if attempt and reached(server).started_at != attempt.server_started_at:
            return RESTARTED
        if unanswered_s >= _UNANSWERED_S and why_jobs_wait(server, now()):
            return f"The server has not answered for {_UNANSWERED_S:.0f} s."
        return None
