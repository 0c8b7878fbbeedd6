"""Runs one claimed job, a table at a time, and records what really happened to each."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from pgvac.domain import verbose
from pgvac.domain.jobs import Job, JobState, OutputLine, unfinished_as
from pgvac.domain.problems import NotFound, Problem, Reason, Unavailable
from pgvac.domain.servers import Server, reached
from pgvac.domain.tables import TableKey
from pgvac.domain.verbose import Evidence, Notice
from pgvac.loops.supervision import stop, supervised
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Refused, Session
from pgvac.monitored.probes.family import read_family
from pgvac.monitored.probes.target import Target, read_target
from pgvac.services import sweeps
from pgvac.services.console import Console, now, require_actions
from pgvac.store import databases, jobs, servers
from pgvac.store.leases import Lease, LeaseLost

MAX_OUTPUT_LINES = 50_000
_TEND_PERIOD_S = 0.25
_SHORTEST_RETRY_S, _LONGEST_RETRY_S = 0.5, 15.0
_QUERY_CANCELED = "57014"
_DISK_FULL = "53100"
_SHUT_DOWN = Reason("The console stopped, and stopped this vacuum with it.", "Start the job again.")
_WAITING = Reason("Waiting for the table's lock.", "Another vacuum or a schema change holds it.")

T = TypeVar("T")
Outcome = tuple[JobState, Reason | None]


async def _patiently(use_store: Callable[[], Awaitable[T]]) -> T:
    """Outlasts a brief failure of the store. A long one costs the lease, and that cancels the job."""
    while True:
        with contextlib.suppress(Unavailable):
            return await use_store()
        await asyncio.sleep(_TEND_PERIOD_S)


def _outcome_of(error: Refused) -> Outcome:
    if error.sqlstate == _QUERY_CANCELED:
        return "cancelled", Reason("Someone cancelled it on the server.", None)
    if error.sqlstate == verbose.LOCK_NOT_AVAILABLE:
        return "skipped", Reason(
            "Gave up waiting for a lock.",
            "A schema change may hold it, or a vacuum that this job may not or cannot cancel.",
        )
    if error.sqlstate == _DISK_FULL and (error.source_file == "dsm_impl.c" or "shared memory" in error.reason.detail):
        hint = (
            "A parallel vacuum keeps its dead rows in /dev/shm. Enlarge that (Docker's shm_size), or use less memory."
        )
        return "failed", Reason(error.reason.detail, hint)
    return "failed", error.reason


class JobRun:
    def __init__(self, console: Console, lease: Lease, job: Job) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._job = job
        self._steps = list(job.steps)
        self._session: Session | None = None
        self._cancelled: Reason | None = None
        self._stopping = asyncio.Event()
        self._evidence = Evidence()
        self._begun: set[str] = set()
        self._output: list[OutputLine] = []
        self._lines_stored = 0
        self._storing = asyncio.Lock()

    async def run(self) -> None:
        tender = asyncio.create_task(supervised(f"job {self._job.id}", self._tend))
        try:
            state, reason = await self._run_steps()
            await _patiently(self._refresh_tables)
            await _patiently(lambda: self._finish(state, reason))
        except asyncio.CancelledError:
            with contextlib.suppress(Unavailable, LeaseLost):
                await self._finish("interrupted", _SHUT_DOWN)
            raise
        finally:
            await stop([tender])

    async def _run_steps(self) -> Outcome:
        """Gives what becomes of the tables that were not reached."""
        for position in range(len(self._steps)):
            if self._cancelled:
                return "cancelled", self._cancelled
            await self._update(position, state="running", started_at=now())
            state, reason = await self._run_step(position)
            if state == "cancelled":
                reason = self._cancelled or reason
            await self._update(position, state=state, reason=reason, ended_at=now())
            if state in ("cancelled", "interrupted"):
                return state, reason
        return "succeeded", None

    async def _run_step(self, position: int) -> Outcome:
        step = self._steps[position]
        try:
            server = await self._permitted_server()
            async with commands.connect_to_vacuum(self._console.action_dsn(server), step.database) as session:
                started_at = await commands.backend_started_at(session)
                await _patiently(
                    lambda: self._store.write(jobs.set_backend, self._lease, self._job.id, session.pid, started_at)
                )
                session.on_notice(self._hear)
                self._session = session
                return await self._vacuum_when_free(position, session)
        except Refused as error:
            self._print("ERROR", error.reason.detail)
            return _outcome_of(error)
        except NotFound as problem:
            return "skipped", problem.reason
        except Problem as problem:
            return "interrupted" if self._session and isinstance(problem, Unavailable) else "failed", problem.reason
        finally:
            self._session = None

    async def _permitted_server(self) -> Server:
        server = await _patiently(lambda: self._store.read(servers.get, self._job.server_id))
        require_actions(server)
        return server

    async def _vacuum_when_free(self, position: int, session: Session) -> Outcome:
        options = self._job.options
        key = TableKey.parse(self._steps[position].table.id)
        began = time.monotonic()
        give_up_at = began + (0 if options.skip_locked else options.lock_wait_s)
        while not self._cancelled:
            target = await read_target(session, key, reached(await self._permitted_server()).started_at)
            script = statements.vacuum(target.raw_name, options, target.deadlock_timeout_ms)
            await self._update(position, table=target.ref, sql=statements.readable(script, session.codec))
            expected = await read_family(session, key, options)
            self._evidence, self._begun = Evidence(), set()
            try:
                await commands.run_script(session, script)
            except Refused as error:
                # A FULL that could not lock the TOAST relation has done nothing yet, so it can be tried again.
                again = options.full and not self._evidence.worked
                if error.sqlstate != verbose.LOCK_NOT_AVAILABLE or not again or time.monotonic() >= give_up_at:
                    raise
            else:
                if not self._evidence.locked_out or time.monotonic() >= give_up_at:
                    skipped = verbose.why_skipped(self._evidence, expected, self._begun)
                    return ("skipped", skipped) if skipped and not options.only_database_stats else ("succeeded", None)
            finally:
                self._note_evidence(position, target)
            await self._update(position, reason=_WAITING)
            # Each try is a line of output, and a skipped run in the patched server's record.
            pause_s = min(max((time.monotonic() - began) / 2, _SHORTEST_RETRY_S), _LONGEST_RETRY_S)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), min(pause_s, give_up_at - time.monotonic()))
        return "cancelled", self._cancelled

    def _note_evidence(self, position: int, target: Target) -> None:
        options = self._job.options
        if self._evidence.launch or (self._evidence.worked and not options.full):
            allowed = options.max_parallel_maintenance_workers
            workers = verbose.workers_of(
                self._evidence,
                options,
                target.max_workers if allowed is None else allowed,
                None if target.relkind == "p" else target.indexes,
            )
            self._steps[position] = replace(self._steps[position], workers=workers)
        self._steps[position] = replace(self._steps[position], rows_not_removable=self._evidence.not_removable)

    def _hear(self, notice: Notice) -> None:
        self._evidence = verbose.weigh(self._evidence, notice)
        if name := verbose.relation_begun(notice):
            self._begun.add(name)
        retrying = any(step.reason == _WAITING for step in self._steps)
        if not (retrying and self._evidence.locked_out):
            self._print(notice.severity, notice.text)

    def _print(self, severity: str, text: str) -> None:
        lines = self._lines_stored + len(self._output)
        if lines < MAX_OUTPUT_LINES:
            self._output.append(OutputLine(now(), severity, text))
        elif lines == MAX_OUTPUT_LINES:
            self._output.append(OutputLine(now(), "PGVAC", f"Only the first {MAX_OUTPUT_LINES:,} messages are kept."))

    async def _update(self, position: int, **fields: Any) -> None:
        updated = replace(self._steps[position], **fields)
        if updated != self._steps[position]:
            self._steps[position] = updated
            await _patiently(lambda: self._store.write(jobs.set_steps, self._lease, self._job.id, tuple(self._steps)))
            self._console.hub.announce("jobs", self._job.server_id)

    async def _store_output(self) -> None:
        async with self._storing:
            if lines := list(self._output):
                await self._store.write(jobs.add_output, self._job.id, self._lines_stored, lines)
                self._lines_stored += len(lines)
                del self._output[: len(lines)]
                self._console.hub.announce("jobs", self._job.server_id)

    async def _tend(self) -> None:
        """Stores output as it comes and passes on a cancel, again and again: one sent between statements is lost."""
        while True:
            await self._store_output()
            if actor := await self._store.read(jobs.cancelled_by, self._job.id):
                self._cancelled = Reason(f"Cancelled by {actor}.", None)
                self._stopping.set()
                if self._session:
                    await self._session.cancel()
            for position, step in enumerate(self._steps):
                if step.reason == _WAITING and self._evidence.worked:
                    await self._update(position, reason=None)
            await asyncio.sleep(_TEND_PERIOD_S)

    async def _refresh_tables(self) -> None:
        touched = {TableKey.parse(step.table.id).database_oid for step in self._steps if step.state == "succeeded"}
        server = await self._store.read(servers.get, self._job.server_id)
        found = await self._store.read(databases.of_server, server.id)
        await sweeps.refresh(self._console, server, *(database for database in found if database.oid in touched))

    async def _finish(self, rest: JobState, reason: Reason | None) -> None:
        await self._store_output()
        await self._store.write(
            jobs.finish, self._lease, self._job.id, unfinished_as(self._steps, rest, reason, now()), now()
        )
        self._console.hub.announce("jobs", self._job.server_id)
