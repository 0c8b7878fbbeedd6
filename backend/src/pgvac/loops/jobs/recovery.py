"""Settles a job that is marked running while nothing here runs it, by what the server shows.

A statement that may have been sent is never sent again. The job goes on with the steps that were not.
"""

import asyncio
import time
from dataclasses import dataclass, replace

from pgvac.domain.jobs.jobs import Job, Step, StepAttempt, StepOutcome, cancelled
from pgvac.domain.problems import NotFound, Problem, Reason
from pgvac.domain.servers.connection_errors import PASSING_S, UNKNOWN_S, NoConnection
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored import commands
from pgvac.monitored.probes.jobs.reindexing import read_indexes, was_rebuilt
from pgvac.monitored.probes.tables.affected_tables import read_done
from pgvac.monitored.probes.tables.target import read_target
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.jobs import announce
from pgvac.store.db.leases import Lease
from pgvac.store.jobs import jobs, steps
from pgvac.store.servers import servers

_GIVE_UP_S, _ANSWER_S, _LONGEST_PAUSE_S = 30.0, 15.0, 15.0
_COUNTERS_LATE_BEFORE, _COUNTERS_LATE_S = 150000, 0.6
_CONSOLE_GONE = "The console that ran it went away."
_FINISHED = Reason("Its answer was lost, but the server shows that it finished.", None)
_AGAIN = "It was not run again. Start a new job if it is still needed."
_FAULT = Reason("pgvac hit a fault of its own.", "The console's log has the details.")


@dataclass
class _Asking:
    since: float
    next_at: float


class JobRecovery:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._asking: dict[str, _Asking] = {}

    async def _finished(self, server: Server, job: Job, step: Step, attempt: StepAttempt) -> bool:
        key = TableKey.parse(step.table.id)
        async with commands.connect_to_change(self._console.action_dsn(server), step.database) as session:
            # A console that is frozen or cut off leaves its connection open, and its statement running.
            await commands.end_backend(session, attempt.pid, attempt.backend_started_at)
            try:
                await read_target(session, step.table, reached(server), renamed_too=True)
            except NotFound:
                return False
            if job.kind == "reindex":
                return was_rebuilt(await read_indexes(session, key), step.index, attempt)
            await asyncio.sleep(_COUNTERS_LATE_S * (session.version_num < _COUNTERS_LATE_BEFORE))
            return await read_done(session, key, job.kind, job.options, attempt)

    async def _outcome(self, server: Server, job: Job, step: Step, attempt: StepAttempt) -> StepOutcome | None:
        """None while it is worth asking again."""
        cause = step.reason.detail if step.reason and step.reason.detail.startswith("The ") else _CONSOLE_GONE
        asking = self._asking.setdefault(job.id, _Asking(time.monotonic(), time.monotonic()))
        if time.monotonic() < asking.next_at and not job.cancelled_by:
            return None
        try:
            async with asyncio.timeout(_ANSWER_S):
                if await self._finished(server, job, step, attempt):
                    return "succeeded", _FINISHED
        except (Problem, TimeoutError) as error:
            asked_s = time.monotonic() - asking.since
            # A server that says that it is full or starting will soon be able to tell.
            passing = isinstance(error, NoConnection) and error.cause.patience_s == PASSING_S
            if asked_s < (UNKNOWN_S if passing else _GIVE_UP_S) and not job.cancelled_by:
                asking.next_at = time.monotonic() + min(asked_s / 2, _LONGEST_PAUSE_S)
                return None
            why = error.reason.detail if isinstance(error, Problem) else "The server does not answer."
            unknown = f"Its outcome is unknown, and pid {attempt.pid} may still be at it: {why}"
            return "interrupted", Reason(f"{cause} {unknown}", _AGAIN)
        if job.cancelled_by:
            return "cancelled", cancelled(job.cancelled_by)
        return "interrupted", Reason(cause, f"The server does not show it as finished. {_AGAIN}")

    async def settle(self, job: Job, faulty: bool) -> None:
        server = await self._store.read(servers.get, job.server_id)
        rest = _FAULT if faulty else None
        if step := await self._store.read(steps.first, job.id, "running"):
            if attempt := step.attempt:
                if not (outcome := await self._outcome(server, job, step, attempt)):
                    return
                step = replace(step, state=outcome[0], reason=outcome[1], building=None, ended_at=now())
                if (
                    attempt.terminated
                    and server.status
                    and not server.status.error
                    and attempt.server_started_at == reached(server).started_at
                ):
                    rest = Reason("Someone ended the job's session on the server.", "So the rest was not started.")
            else:
                step = replace(step, state="queued", reason=None, started_at=None)
            await self._store.write(jobs.set_step, self._lease, job.id, step)
        self._asking.pop(job.id, None)
        if job.options.full and not job.cancelled_by:
            rest = rest or Reason("The job was interrupted.", "A VACUUM FULL does not resume at a time nobody chose.")
        if rest:
            await self._store.write(jobs.finish, self._lease, job.id, ("interrupted", rest), now())
        else:
            await self._store.write(jobs.requeue, self._lease, job.id, now())
        announce(self._console, job.server_id)
