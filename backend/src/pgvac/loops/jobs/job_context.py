"""What the parts of a running job share: its current step, its output, and the request to stop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from pgvac.domain.jobs.jobs import Job, OutputLine, Step, StepOutcome
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Server
from pgvac.loops.supervision import retry_on_store_failure
from pgvac.monitored.connection import Session
from pgvac.services.clock import monotonic_s, now
from pgvac.services.console import Console, require_actions
from pgvac.services.jobs.kinds import handler_for
from pgvac.store.db.leases import Lease
from pgvac.store.jobs import jobs, outputs
from pgvac.store.runs import reports
from pgvac.store.servers import servers

MAX_OUTPUT_LINES = 50_000


class JobContext:
    step: Step

    def __init__(self, console: Console, lease: Lease, job: Job, lines_stored: int) -> None:
        self.console = console
        self.job = job
        self.handler = handler_for(job.kind, job.options)
        self.stop_reason: Reason | None = None
        self._lease = lease
        self._step_started_s = 0.0
        self.stopping = asyncio.Event()
        self._unstored_lines: list[OutputLine] = []
        self._unstored_runs: list[Run] = []
        self._lines_stored = lines_stored
        self._step_lock, self._output_lock = asyncio.Lock(), asyncio.Lock()

    async def read_server(self) -> Server:
        return await retry_on_store_failure(lambda: self.console.store.read(servers.get, self.job.server_id))

    async def require_actions(self) -> Server:
        """Reads the server again, since it may have been made read-only while the job ran."""
        require_actions(server := await self.read_server())
        return server

    async def update_step(self, **fields: Any) -> None:
        """Returns once the change is stored."""
        if "started_at" in fields:
            self._step_started_s = monotonic_s()
        async with self._step_lock:
            if (updated := replace(self.step, **fields)) != self.step:
                await retry_on_store_failure(
                    lambda: self.console.store.write(jobs.set_step, self._lease, self.job.id, updated)
                )
                self.step = updated
                self.console.hub.announce("jobs", self.job.server_id)

    def step_clock(self) -> datetime:
        """Returns the time, counted from the step's start, so that setting the system clock changes no duration."""
        assert self.step.started_at
        return self.step.started_at + timedelta(seconds=monotonic_s() - self._step_started_s)

    def add_output(self, severity: str, text: str) -> None:
        line_count = self._lines_stored + len(self._unstored_lines)
        if line_count < MAX_OUTPUT_LINES:
            self._unstored_lines.append(OutputLine(now(), severity, text))
        elif line_count == MAX_OUTPUT_LINES:
            self._unstored_lines.append(
                OutputLine(now(), "PGVAC", f"Only the first {MAX_OUTPUT_LINES:,} messages are kept.")
            )

    def add_run(self, run: Run) -> None:
        self._unstored_runs.append(run)

    async def store_output(self) -> None:
        """Stores the server's messages, and the runs that they report."""
        async with self._output_lock:
            if reported := list(self._unstored_runs):
                await self.console.store.write(reports.add_from_job, self.job.server_id, reported)
                del self._unstored_runs[: len(reported)]
                self.console.hub.announce("runs", self.job.server_id)
            if lines := list(self._unstored_lines):
                await self.console.store.write(outputs.add, self.job.id, self._lines_stored, lines)
                self._lines_stored += len(lines)
                del self._unstored_lines[: len(lines)]
                self.console.hub.announce("jobs", self.job.server_id)

    async def end_steps_in_database(self, outcome: StepOutcome) -> None:
        """Ends the current step, and all the others in its database."""
        store, database = self.console.store, self.step.database
        await retry_on_store_failure(
            lambda: store.write(jobs.end_steps_in_database, self._lease, self.job.id, database, outcome, now())
        )

    async def set_lag_limit(self, limit: LagLimit) -> None:
        await retry_on_store_failure(
            lambda: self.console.store.write(jobs.set_lag_limit, self._lease, self.job.id, limit)
        )
        self.job = replace(self.job, lag_limit=limit)

    def stop(self, reason: Reason) -> None:
        self.stop_reason = self.stop_reason or reason
        self.stopping.set()

    @contextlib.asynccontextmanager
    async def unless_stopped(self, connecting: AbstractAsyncContextManager[Session]) -> AsyncIterator[Session]:
        """Opens the connection, but gives up when the job is stopped. A cancel request cannot reach the attempt."""

        async def expire_on_stop() -> None:
            await self.stopping.wait()
            timeout.reschedule(0)

        async with contextlib.AsyncExitStack() as stack:
            expiry = asyncio.create_task(expire_on_stop())
            try:
                async with asyncio.timeout(None) as timeout:
                    session = await stack.enter_async_context(connecting)
            except TimeoutError:
                raise Unavailable("The job was stopped while it was connecting.") from None
            finally:
                expiry.cancel()
            yield session

    async def pause(self, seconds: float) -> None:
        """Sleeps, but wakes as soon as the job is stopped."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)
