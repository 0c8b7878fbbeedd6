"""Runs one claimed job, a step at a time.

When it cannot know what became of a statement, it returns with the job still marked running. The reconciler then
asks the server, just as after a crash.
"""

import asyncio
import contextlib
from collections import defaultdict
from dataclasses import replace
from functools import partial

from pgvac.domain.jobs.jobs import Job, Step, StepOutcome, cancelled, why_too_late
from pgvac.domain.problems import NotFound, OtherServer, Problem, Reason, Terminated, Unavailable
from pgvac.domain.servers.connection_errors import (
    CHECK_SERVER,
    FULL_WAIT_S,
    LASTING_S,
    PASSING_S,
    UNKNOWN_S,
    ConnectionErrorCause,
    NoConnection,
    Scope,
    waiting_for,
    why_jobs_wait,
)
from pgvac.domain.tables.tables import TableKey
from pgvac.loops.jobs.job_context import JobContext
from pgvac.loops.jobs.lag_guard import LagGuard
from pgvac.loops.jobs.statement_monitor import StatementMonitor
from pgvac.loops.jobs.step_run import StepRun, outcome_of
from pgvac.loops.supervision import patiently, stop, supervised
from pgvac.monitored import commands
from pgvac.monitored.connection import Refused
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.jobs import announce
from pgvac.services.tables import sweeps
from pgvac.store.db.leases import Lease
from pgvac.store.jobs import jobs, outputs, steps
from pgvac.store.tables import databases

_TEND_PERIOD_S = 0.25
# Each refused connection is a line in the server's log.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 30.0
_SERVER_AWAY = ConnectionErrorCause(CHECK_SERVER, PASSING_S)
# Long enough for the collector to notice a restart or a failover, or to fall silent.
_OTHER_SERVER = ConnectionErrorCause(CHECK_SERVER, 30.0)
_BUSY = ConnectionErrorCause(CHECK_SERVER, UNKNOWN_S, "database")
_INSUFFICIENT_RESOURCES = "53"
_DEADLINE = Reason("Carried over: the deadline came.", None)


class _GaveUp(Exception):
    """On every step that needs the same server, or the same database."""

    def __init__(self, reason: Reason, scope: Scope) -> None:
        self.reason, self.scope = reason, scope


def _cause_of(problem: Problem) -> ConnectionErrorCause | None:
    """Of a problem that came before the statement was sent. None if it is the step's own."""
    if isinstance(problem, NoConnection):
        return problem.cause
    if isinstance(problem, OtherServer):
        return _OTHER_SERVER
    if isinstance(problem, Refused):
        busy = problem.sqlstate.startswith(_INSUFFICIENT_RESOURCES) or "statement timeout" in problem.reason.detail
        return _BUSY if busy else None
    return _SERVER_AWAY if isinstance(problem, Unavailable) else None


class JobRun:
    def __init__(self, console: Console, lease: Lease, job: Job, lines_stored: int) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._job = job
        self._desk = JobContext(console, lease, job, lines_stored)
        self._touched: set[int] = set()
        self._put_off: set[str] = set()
        self._may_put_off = True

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

    def _stopped(self, reason: Reason | None) -> StepOutcome:
        reason = self._desk.stopped or reason
        return "skipped" if reason == _DEADLINE else "cancelled", reason

    async def _next_step(self, after: int) -> Step | None:
        """The steps of a database that takes no connections for now come last, so that it holds up no other."""
        if step := await self._store.read(steps.next_queued, self._job.id, after, self._put_off):
            return step
        self._put_off, self._may_put_off = set(), False
        return await self._store.read(steps.first, self._job.id, "queued")

    async def _run_steps(self) -> StepOutcome | None:
        """Gives what becomes of the steps that were not reached, or None to leave the job to the reconciler."""
        desk, position = self._desk, -1
        while step := await patiently(partial(self._next_step, position)):
            if desk.stopped:
                return self._stopped(None)
            desk.step, position = step, step.position
            if late := why_too_late(self._job, step, now()):
                await desk.update(state="skipped", reason=late)
                continue
            await desk.update(state="running", reason=None, started_at=now())
            try:
                outcome = await self._run_step()
            except _GaveUp as gave_up:
                if gave_up.scope == "server":
                    return "failed", gave_up.reason
                await desk.end_in_database(("failed", gave_up.reason))
                continue
            if not outcome:
                return None
            state, reason = self._stopped(outcome[1]) if outcome[0] == "cancelled" else outcome
            times = {"started_at": None} if state == "queued" else {"ended_at": desk.step_time()}
            await desk.update(state=state, reason=reason, building=None, **times)
            if state == "succeeded":
                self._touched.add(TableKey.parse(step.table.id).database_oid)
            if outcome[0] == "cancelled":
                return state, reason
        return "succeeded", None

    async def _run_step(self) -> StepOutcome | None:
        """Outwaits whatever keeps its statement from being sent."""
        desk, waited_s, pause_s = self._desk, 0.0, _SHORTEST_PAUSE_S
        waited_for: dict[float, float] = defaultdict(float)
        while not desk.stopped:
            if late := why_too_late(self._job, desk.step, now()):
                return "skipped", late
            server = await desk.server()
            if away := why_jobs_wait(server, now()):
                # The queue is the place to wait, but a VACUUM FULL does not come back from it.
                if not self._job.options.full:
                    return None
                reason, cause, pause_s = away, _SERVER_AWAY, _SHORTEST_PAUSE_S
            else:
                try:
                    return await self._connect_and_run()
                except Problem as problem:
                    if not desk.step.attempt and why_jobs_wait(await desk.server(), now()):
                        continue
                    if desk.step.attempt or not (found := _cause_of(problem)):
                        return await self._outcome_of(problem)
                    reason, cause = problem.reason, found
            if desk.stopped:
                break
            if cause.scope == "database" and cause.patience_s > LASTING_S and self._may_put_off:
                self._put_off.add(desk.step.database)
                return "queued", waiting_for(reason)
            if waited_for[cause.patience_s] >= cause.patience_s or (self._job.options.full and waited_s >= FULL_WAIT_S):
                raise _GaveUp(reason, cause.scope)
            if desk.step.reason != (waiting := waiting_for(reason)):
                desk.print("PGVAC", waiting.detail)
                await desk.update(reason=waiting)
            await desk.pause(pause_s)
            waited_for[cause.patience_s] += pause_s
            waited_s, pause_s = waited_s + pause_s, min(2 * pause_s, _LONGEST_PAUSE_S)
        return "cancelled", None

    async def _outcome_of(self, problem: Problem) -> StepOutcome | None:
        desk = self._desk
        if isinstance(problem, Refused):
            desk.print("ERROR", problem.reason.detail)
            return outcome_of(problem)
        if isinstance(problem, Unavailable | OtherServer) and (attempt := desk.step.attempt):
            terminated = isinstance(problem, Terminated)
            await desk.update(reason=problem.reason, attempt=replace(attempt, terminated=terminated))
            return None
        return "skipped" if isinstance(problem, NotFound) else "failed", problem.reason

    async def _connect_and_run(self) -> StepOutcome:
        desk = self._desk
        guard = LagGuard(desk, desk.job.lag_limit) if desk.job.lag_limit else None
        options = await guard.before() if guard else desk.job.options
        dsn = self._console.action_dsn(await desk.permitted_server())
        async with contextlib.AsyncExitStack() as stack:
            async with desk.unless_stopped():
                session = await stack.enter_async_context(commands.connect_to_vacuum(dsn, desk.step.database))
            await desk.update(reason=None)
            watch = StatementMonitor(desk, session)
            beside = [watch.pass_on_stop(), watch.notice_loss(), *([guard.during()] if guard else [])]
            stack.push_async_callback(stop, [asyncio.create_task(one) for one in beside])
            outcome = await StepRun(desk, session, options).run()
        await desk.update(most_lag_bytes=guard.most_bytes if guard else None)
        return outcome

    async def _tend(self) -> None:
        """Looks for an order to stop, and stores output as it comes."""
        deadline = self._job.deadline
        while True:
            if deadline and deadline.rule == "cancel" and now() >= deadline.at:
                self._desk.stop(_DEADLINE)
            if actor := await self._store.read(jobs.cancelled_by, self._job.id):
                self._desk.stop(cancelled(actor))
            await self._desk.store_output()
            await asyncio.sleep(_TEND_PERIOD_S)

    async def _refresh_tables(self) -> None:
        found = await self._store.read(databases.of_server, self._job.server_id)
        await sweeps.refresh(self._console, await self._desk.server(), *(d for d in found if d.oid in self._touched))


async def run_job(console: Console, lease: Lease, job: Job) -> None:
    await JobRun(console, lease, job, await patiently(lambda: console.store.read(outputs.length, job.id))).run()
