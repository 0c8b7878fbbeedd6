"""Sends one step's statement once its table is free, and judges by the server's messages what it did."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pgvac.domain.jobs import verbose_output
from pgvac.domain.jobs.jobs import StepAttempt, StepOutcome, require_confirmed, why_too_late
from pgvac.domain.jobs.verbose_output import Notice, VerboseEvidence
from pgvac.domain.problems import Problem, Reason
from pgvac.domain.runs.vacuum_options import VacuumOptions, lock_wait_s
from pgvac.domain.servers.servers import reached
from pgvac.domain.tables.tables import TableKey
from pgvac.loops.jobs.job_context import JobContext
from pgvac.loops.supervision import stop
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.jobs.reindexing import is_locked, read_building, read_indexes
from pgvac.monitored.probes.tables.affected_tables import outwait_ddl, read_family
from pgvac.monitored.probes.tables.target import Target, read_target
from pgvac.services.clock import now

_SHORTEST_RETRY_S, _LONGEST_RETRY_S = 0.5, 15.0
_LOOK_S = 0.5
_QUERY_CANCELED = "57014"
_DISK_FULL = "53100"
_WAITING = Reason("Waiting for the table's lock.", "Another vacuum or a schema change holds it.")
_LOCKED_OUT = Reason(
    "Gave up waiting for a lock.",
    "A schema change or an old transaction may hold it, or a vacuum that this job may not or cannot cancel.",
)


def outcome_of(error: Refused) -> StepOutcome:
    if error.sqlstate == _QUERY_CANCELED:
        return "cancelled", Reason("Someone cancelled it on the server.", None)
    if error.sqlstate == verbose_output.LOCK_NOT_AVAILABLE:
        return "skipped", _LOCKED_OUT
    if error.sqlstate == _DISK_FULL and (error.source_file == "dsm_impl.c" or "shared memory" in error.reason.detail):
        hint = (
            "A parallel vacuum keeps its dead rows in /dev/shm. Enlarge that (Docker's shm_size), or use less memory."
        )
        return "failed", Reason(error.reason.detail, hint)
    return "failed", error.reason


class StepRun:
    def __init__(self, desk: JobContext, session: Session, options: VacuumOptions) -> None:
        self._desk = desk
        self._session = session
        self._options = options
        self._kind = desk.job.kind
        self._key = TableKey.parse(desk.step.table.id)
        self._evidence = VerboseEvidence()
        self._begun: set[str] = set()
        self._retrying = False
        self._working = asyncio.Event()
        self._give_up_at = time.monotonic() + (0 if options.skip_locked else lock_wait_s(options))

    async def run(self) -> StepOutcome:
        desk, began = self._desk, time.monotonic()
        self._session.on_notice(self._hear)
        try_once = self._reindex if self._kind == "reindex" else self._vacuum
        while not desk.stopped:
            if late := why_too_late(desk.job, desk.step, now()):
                return "skipped", late
            if self._options.cancel_autovacuum:
                # A statement that queued behind DDL would look up its table and the children only afterwards.
                await outwait_ddl(self._session, self._key, lock_wait_s(self._options))
            server = reached(await desk.permitted_server())
            target = await read_target(self._session, desk.step.table, server)
            if target.schema_obstacle and not self._options.only_database_stats:
                return "skipped", target.schema_obstacle
            if outcome := await try_once(target, server.started_at):
                return outcome
            self._retrying = True
            await desk.update(reason=_WAITING, attempt=None)
            # Each try is a line of output, and a skipped run in the patched server's record.
            pause_s = min(max((time.monotonic() - began) / 2, _SHORTEST_RETRY_S), _LONGEST_RETRY_S)
            await desk.pause(min(pause_s, self._give_up_at - time.monotonic()))
        return "cancelled", desk.stopped

    @property
    def _patient(self) -> bool:
        return time.monotonic() < self._give_up_at

    async def _send(self, script: Sequence[bytes], target: Target, server_started_at: datetime, **before: Any) -> None:
        session = self._session
        attempt = StepAttempt(
            session.pid, await commands.backend_started_at(session), server_started_at, target.at, **before
        )
        sql = statements.readable(script, session.codec)
        await self._desk.update(
            table=target.ref, sql=sql, attempt=attempt, untidy=self._kind == "reindex", started_at=now()
        )
        looking = asyncio.create_task(self._follow_build() if self._kind == "reindex" else self._end_waiting())
        try:
            await commands.run_script(session, script)
        finally:
            await stop([looking])

    async def _end_waiting(self) -> None:
        await self._working.wait()
        await asyncio.shield(self._desk.update(reason=None))

    async def _follow_build(self) -> None:
        desk = self._desk
        await asyncio.sleep(_LOOK_S)
        # The build matters more than the sight of it.
        with contextlib.suppress(Problem):
            async with connect(desk.console.action_dsn(await desk.server()), database=desk.step.database) as session:
                while True:
                    await asyncio.shield(
                        desk.update(reason=None, building=await read_building(session, self._session.pid))
                    )
                    await asyncio.sleep(_LOOK_S)

    async def _vacuum(self, target: Target, server_started_at: datetime) -> StepOutcome | None:
        """Or analyzes. None if it was locked out, and has done nothing."""
        options = self._options
        script = statements.work(self._kind, target.raw_name, options, target.deadlock_timeout_ms)
        family = await read_family(self._session, self._key, self._kind, options)
        if options.full:
            require_confirmed(self._desk.step, family.children)
        self._evidence, self._begun = VerboseEvidence(), set()
        try:
            await self._send(script, target, server_started_at, files=family.files)
        except Refused as error:
            await self._note_evidence(target)
            # A FULL that could not lock the TOAST relation has done nothing yet, so it can be tried again.
            again = options.full and not self._evidence.worked
            if error.sqlstate == verbose_output.LOCK_NOT_AVAILABLE and again and self._patient:
                return None
            raise
        await self._note_evidence(target)
        if self._evidence.locked_out and self._patient:
            return None
        skipped = verbose_output.why_skipped(self._evidence, family.expected, self._begun)
        return ("skipped", skipped) if skipped and not options.only_database_stats else ("succeeded", None)

    async def _reindex(self, target: Target, server_started_at: datetime) -> StepOutcome | None:
        if not target.owned:
            why = "MAINTAIN is not enough, since it could not drop what a failed reindex leaves."
            return "skipped", Reason(f'Role "{target.role}" does not own the table.', why)
        indexes = await read_indexes(self._session, self._key)
        if not (index := next((index for index in indexes if index.name == self._desk.step.index), None)):
            return "skipped", Reason("The table no longer has an index of that name.", None)
        if index.exclusion:
            return "skipped", Reason("The index of an exclusion constraint cannot be rebuilt concurrently.", None)
        if not self._options.cancel_autovacuum and await is_locked(self._session, self._key):
            return None if self._patient else ("skipped", _LOCKED_OUT)
        script = statements.work(
            "reindex", (target.raw_name[0], index.raw_name), self._options, target.deadlock_timeout_ms
        )
        others = tuple(other.oid for other in indexes if other is not index)
        await self._send(script, target, server_started_at, index_oid=index.oid, other_indexes=others)
        await self._desk.update(untidy=False)
        return "succeeded", None

    async def _note_evidence(self, target: Target) -> None:
        options, workers = self._options, None
        if self._evidence.launch or (self._evidence.worked and self._kind == "vacuum" and not options.full):
            allowed = options.max_parallel_maintenance_workers
            workers = verbose_output.workers_of(
                self._evidence,
                options,
                target.max_workers if allowed is None else allowed,
                None if target.relkind == "p" else target.indexes,
            )
        await self._desk.update(workers=workers, rows_not_removable=self._evidence.not_removable)

    def _hear(self, notice: Notice) -> None:
        self._evidence = verbose_output.weigh(self._evidence, notice)
        if self._evidence.worked:
            self._working.set()
        if name := verbose_output.relation_begun(notice):
            self._begun.add(name)
        if not (self._retrying and self._evidence.locked_out):
            self._desk.print(notice.severity, notice.text)
