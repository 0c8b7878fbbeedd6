"""What the parts of a running job share: its current step, its output, and the order to stop."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from pgvac.domain.jobs import Job, OutputLine, Step
from pgvac.domain.problems import Reason
from pgvac.domain.servers import Server
from pgvac.loops.supervision import patiently
from pgvac.monitored.connection import Session
from pgvac.services.console import Console, now, require_actions
from pgvac.store import jobs, outputs, servers
from pgvac.store.leases import Lease

MAX_OUTPUT_LINES = 50_000


class Desk:
    step: Step

    def __init__(self, console: Console, lease: Lease, job: Job, lines_stored: int) -> None:
        self.console = console
        self.job = job
        self.session: Session | None = None
        self.stopped: Reason | None = None
        self._lease = lease
        self._stopping = asyncio.Event()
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
        async with self._storing_step:
            if (updated := replace(self.step, **fields)) != self.step:
                await patiently(lambda: self.console.store.write(jobs.set_step, self._lease, self.job.id, updated))
                self.step = updated
                self.console.hub.announce("jobs", self.job.server_id)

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

    async def stop(self, reason: Reason) -> None:
        self.stopped = self.stopped or reason
        self._stopping.set()
        if self.session:
            await self.session.cancel()

    async def pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
