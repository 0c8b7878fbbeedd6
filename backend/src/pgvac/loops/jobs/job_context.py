"""What the parts of a running job share: its current step, its output, and the order to stop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pgvac.domain.jobs.jobs import Job, OutputLine, Step, StepOutcome
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.servers.servers import Server
from pgvac.loops.supervision import patiently
from pgvac.services.clock import now, steady_s
from pgvac.services.console import Console, require_actions
from pgvac.store.db.leases import Lease
from pgvac.store.jobs import jobs, outputs
from pgvac.store.servers import servers

MAX_OUTPUT_LINES = 50_000


class JobContext:
    step: Step

    def __init__(self, console: Console, lease: Lease, job: Job, lines_stored: int) -> None:
        self.console = console
        self.job = job
        self.stopped: Reason | None = None
        self._lease = lease
        self._started_s = 0.0
        self.stopping = asyncio.Event()
        self._output: list[OutputLine] = []
        self._lines_stored = lines_stored
        self._storing_step, self._storing_output = asyncio.Lock(), asyncio.Lock()

    async def server(self) -> Server:
        return await patiently(lambda: self.console.store.read(servers.get, self.job.server_id))

    async def permitted_server(self) -> Server:
        require_actions(server := await self.server())
        return server

    async def update(self, **fields: Any) -> None:
        """Returns once it is stored."""
        if "started_at" in fields:
            self._started_s = steady_s()
        async with self._storing_step:
            if (updated := replace(self.step, **fields)) != self.step:
                await patiently(lambda: self.console.store.write(jobs.set_step, self._lease, self.job.id, updated))
                self.step = updated
                self.console.hub.announce("jobs", self.job.server_id)

    def step_time(self) -> datetime:
        """Counted from the step's start, so that setting the clock changes no duration."""
        assert self.step.started_at
        return self.step.started_at + timedelta(seconds=steady_s() - self._started_s)

    def print(self, severity: str, text: str) -> None:
        lines = self._lines_stored + len(self._output)
        if lines < MAX_OUTPUT_LINES:
            self._output.append(OutputLine(now(), severity, text))
        elif lines == MAX_OUTPUT_LINES:
            self._output.append(OutputLine(now(), "PGVAC", f"Only the first {MAX_OUTPUT_LINES:,} messages are kept."))

    async def store_output(self) -> None:
        async with self._storing_output:
            if lines := list(self._output):
                await self.console.store.write(outputs.add, self.job.id, self._lines_stored, lines)
                self._lines_stored += len(lines)
                del self._output[: len(lines)]
                self.console.hub.announce("jobs", self.job.server_id)

    async def end_in_database(self, outcome: StepOutcome) -> None:
        """Ends the current step, and all the others in its database."""
        store, database = self.console.store, self.step.database
        await patiently(lambda: store.write(jobs.end_in_database, self._lease, self.job.id, database, outcome, now()))

    async def set_lag_limit(self, limit: LagLimit) -> None:
        await patiently(lambda: self.console.store.write(jobs.set_lag_limit, self._lease, self.job.id, limit))
        self.job = replace(self.job, lag_limit=limit)

    def stop(self, reason: Reason) -> None:
        self.stopped = self.stopped or reason
        self.stopping.set()

    @contextlib.asynccontextmanager
    async def unless_stopped(self) -> AsyncIterator[None]:
        """For connecting, which no cancel request can reach, and which the connection string may let take for ever."""

        async def cut_short() -> None:
            await self.stopping.wait()
            limit.reschedule(0)

        try:
            async with asyncio.timeout(None) as limit:
                waiting = asyncio.create_task(cut_short())
                try:
                    yield
                finally:
                    waiting.cancel()
        except TimeoutError:
            raise Unavailable("The job was stopped while it was connecting.") from None

    async def pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
