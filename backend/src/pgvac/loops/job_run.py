"""Runs one claimed job, a step at a time.

When it cannot know what became of a statement, it returns with the job still marked running. The reconciler then
asks the server, just as after a crash.
"""

import asyncio
import contextlib
from dataclasses import replace

from pgvac.domain.jobs import Job, Outcome, cancelled, why_too_late
from pgvac.domain.problems import NotFound, OtherServer, Problem, Reason, Terminated, Unavailable
from pgvac.domain.servers import state_of
from pgvac.domain.tables import TableKey
from pgvac.loops.job_desk import Desk
from pgvac.loops.lag_guard import LagGuard
from pgvac.loops.step_run import StepRun, outcome_of
from pgvac.loops.supervision import patiently, stop, supervised
from pgvac.monitored import commands
from pgvac.monitored.connection import Refused
from pgvac.services import sweeps
from pgvac.services.console import Console, now
from pgvac.services.jobs import announce
from pgvac.store import databases, jobs, outputs, steps
from pgvac.store.leases import Lease

_TEND_PERIOD_S = 0.25
# Long enough for the collector to notice a restart.
_CONNECT_TRIES, _CONNECT_RETRY_S = 10, 1.0
_DEADLINE = Reason("Carried over: the deadline came.", None)


class JobRun:
    def __init__(self, console: Console, lease: Lease, job: Job, lines_stored: int) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._job = job
        self._desk = Desk(console, lease, job, lines_stored)
        self._touched: set[int] = set()
        self._unreachable: set[str] = set()

    async def run(self) -> None:
        tender = asyncio.create_task(supervised(f"job {self._job.id}", self._tend))
        try:
            rest = await self._run_steps()
            await patiently(self._desk.store_output)
            if rest:
                await patiently(self._refresh_tables)
                await patiently(lambda: self._store.write(jobs.finish, self._lease, self._job.id, rest, now()))
                announce(self._console, self._job.server_id)
        finally:
            await stop([tender])
            with contextlib.suppress(Unavailable):
                await self._desk.store_output()

    def _stopped(self, reason: Reason | None) -> Outcome:
        reason = self._desk.stopped or reason
        return "skipped" if reason == _DEADLINE else "cancelled", reason

    async def _run_steps(self) -> Outcome | None:
        """Gives what becomes of the steps that were not reached, or None to leave the job to the reconciler."""
        desk = self._desk
        while step := await patiently(lambda: self._store.read(steps.first, self._job.id, "queued")):
            if desk.stopped:
                return self._stopped(None)
            desk.step = step
            if late := why_too_late(self._job, step, now()):
                await desk.update(state="skipped", reason=late)
                continue
            await desk.update(state="running", started_at=now())
            if not (outcome := await self._run_step()):
                return None
            state, reason = self._stopped(outcome[1]) if outcome[0] == "cancelled" else outcome
            await desk.update(state=state, reason=reason, building=None, ended_at=now())
            if state == "succeeded":
                self._touched.add(TableKey.parse(step.table.id).database_oid)
            if outcome[0] == "cancelled":
                return state, reason
        return "succeeded", None

    async def _run_step(self) -> Outcome | None:
        desk, tries = self._desk, 0
        while not desk.stopped:
            try:
                return await self._connect_and_run()
            except Refused as error:
                desk.print("ERROR", error.reason.detail)
                return outcome_of(error)
            except NotFound as problem:
                return "skipped", problem.reason
            except (Unavailable, OtherServer) as problem:
                if attempt := desk.step.attempt:
                    terminated = isinstance(problem, Terminated)
                    await desk.update(reason=problem.reason, attempt=replace(attempt, terminated=terminated))
                    return None
                if state_of((await desk.server()).status, now()) != "up":
                    return None
                tries += 1
                if tries > _CONNECT_TRIES or desk.step.database in self._unreachable:
                    self._unreachable.add(desk.step.database)
                    return "failed", problem.reason
                await desk.pause(_CONNECT_RETRY_S)
            except Problem as problem:
                return "failed", problem.reason
        return "cancelled", None

    async def _connect_and_run(self) -> Outcome:
        desk, job = self._desk, self._job
        guard = job.lag_limit and LagGuard(desk, job.lag_limit)
        options = await guard.before() if guard else job.options
        dsn = self._console.action_dsn(await desk.permitted_server())
        async with commands.connect_to_vacuum(dsn, desk.step.database) as session:
            self._unreachable.discard(desk.step.database)
            desk.session = session
            steering = [asyncio.create_task(guard.during())] if guard else []
            try:
                outcome = await StepRun(desk, session, options).run()
            finally:
                desk.session = None
                await stop(steering)
        await desk.update(most_lag_bytes=guard.most_bytes if guard else None)
        return outcome

    async def _tend(self) -> None:
        """Stores output as it comes and passes on a cancel, again and again: one sent between statements is lost."""
        deadline = self._job.deadline
        while True:
            if deadline and deadline.rule == "cancel" and now() >= deadline.at:
                await self._desk.stop(_DEADLINE)
            await self._desk.store_output()
            if actor := await self._store.read(jobs.cancelled_by, self._job.id):
                await self._desk.stop(cancelled(actor))
            await asyncio.sleep(_TEND_PERIOD_S)

    async def _refresh_tables(self) -> None:
        found = await self._store.read(databases.of_server, self._job.server_id)
        await sweeps.refresh(self._console, await self._desk.server(), *(d for d in found if d.oid in self._touched))


async def run_job(console: Console, lease: Lease, job: Job) -> None:
    await JobRun(console, lease, job, await patiently(lambda: console.store.read(outputs.length, job.id))).run()
