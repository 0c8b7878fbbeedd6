"""Samples a server's running vacuums on one standing connection, with one query in flight."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from pgvac.domain.horizon.activity_state import shifted
from pgvac.domain.problems import Problem, Reason
from pgvac.domain.runs.progress import Progress, ProgressSample
from pgvac.domain.runs.runs import Run, advance, id_from_server, with_names
from pgvac.domain.servers.clock_steps import ClockReading, step_between
from pgvac.domain.servers.servers import Capabilities, Status
from pgvac.loops.horizon.activity_poller import ActivityPoller
from pgvac.loops.replication.replication_poller import ReplicationPoller
from pgvac.loops.runs.history_reader import HistoryReader
from pgvac.loops.supervision import log
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.restores.identity import read_identity
from pgvac.monitored.probes.runs.progress import read_progress
from pgvac.monitored.probes.servers.capabilities import read_capabilities
from pgvac.monitored.probes.servers.databases import read_databases
from pgvac.services.clock import now, steady_s
from pgvac.services.console import Console, new_id
from pgvac.services.hub import Listener
from pgvac.services.restores import clusters
from pgvac.services.runs.estimates import Estimator
from pgvac.store import clock_steps
from pgvac.store.db.leases import Lease
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.runs import merging, runs
from pgvac.store.servers import servers
from pgvac.store.tables import databases, tables

BUSY_PERIOD_S = 0.25
IDLE_PERIOD_S = 0.5
_TURN_S, _LONGEST_IDLE_S = 0.01, 2.0
_SURVEY_PERIOD_S = 4.0
_LONGEST_RETRY_S = 8.0


class Collector:
    def __init__(self, console: Console, lease: Lease, drainer: HistoryReader, replication: ReplicationPoller) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._server_id = lease.server_id
        self._running: list[Run] = []
        self._drainer = drainer
        self._replication = replication
        self._lookout = ActivityPoller(console, lease)
        self._estimator = Estimator(console.store, lease.server_id)
        self._watched_since: datetime | None = None
        self._started_at: datetime | None = None
        self._cluster = 0
        self._clock: ClockReading | None = None
        self._databases: dict[int, str] | None = None
        self._asked_for_names: set[str] = set()
        self._retry_s = BUSY_PERIOD_S

    async def run(self) -> None:
        self._running = await self._store.read(runs.running, self._server_id)
        with self._console.hub.listen("config", server_id=self._server_id) as edits:
            while True:
                server = await self._store.read(servers.get, self._server_id)
                try:
                    async with connect(self._console.vault.open(server.sealed_dsn)) as session:
                        await self._sample(session, server.sealed_dsn, edits)
                except Problem as problem:
                    server = await self._store.read(servers.get, self._server_id)
                    if server.status is None or server.status.error != problem.reason:
                        log.warning("%s: %s", server.name, problem)
                    await self._report(problem.reason, server.capabilities)
                    await edits.wait(self._retry_s)
                    self._retry_s = min(self._retry_s * 2, _LONGEST_RETRY_S)

    async def _report(self, error: Reason | None, found: Capabilities | None, hidden: int = 0) -> None:
        at, troubles = now(), (self._drainer.error, self._lookout.error)
        ahead_s = (self._clock.at - at).total_seconds() + steady_s() - self._clock.answered_s if self._clock else 0.0
        status = Status(at, error, found, hidden, *troubles, self._watched_since, ahead_s)
        await self._store.write(servers.set_status, self._lease, status)
        self._console.hub.announce("servers", self._server_id)

    async def _recognised(self, session: Session, found: Capabilities) -> Capabilities:
        """Nothing is stored of a server that has restarted until it is clear which cluster it now is."""
        if found.started_at != self._started_at:
            number = await clusters.recognise(self._console, self._lease, await read_identity(session))
            if number is None:
                await asyncio.Future()  # Until the owner starts this server's loops again.
            else:
                self._started_at, self._cluster = found.started_at, number
        return replace(found, cluster=self._cluster)

    async def _sample(self, session: Session, sealed_dsn: str, edits: Listener) -> None:
        """Returns when the server's connection string has been changed."""
        previous_at: datetime | None = None
        while (await self._store.read(servers.get, self._server_id)).sealed_dsn == sealed_dsn:
            found = await self._recognised(session, await read_capabilities(session))
            names = await read_databases(session)
            await self._drainer.survey(found, self._console.vault.open(sealed_dsn))
            reported, idle_s = None, min(max(IDLE_PERIOD_S, self._console.owned.in_turn(_TURN_S)), _LONGEST_IDLE_S)
            survey_at = time.monotonic() + _SURVEY_PERIOD_S
            while (began := time.monotonic()) < survey_at:
                sample, step = await self._read(session, found)
                if step or reported is None:
                    await self._refile_runs(sample.at)
                await self._record(found, *advance(self._running, sample, previous_at, self._new_id, step))
                if step:
                    await self._follow_clock(step, names)
                behind = await self._drainer.step(session, self._running)
                await self._lookout.step(session, found, self._running)
                await self._replication.step(session, found)
                self._watched_since = self._watched_since if previous_at else sample.at
                previous_at, self._retry_s = sample.at, BUSY_PERIOD_S
                if reported != (reported := (sample.hidden, self._drainer.error, self._lookout.error)) or step:
                    await self._report(None, found, sample.hidden)
                    await self._note_databases(names)
                period_s = 0 if behind else BUSY_PERIOD_S if self._running else idle_s
                if await edits.wait(began + period_s - time.monotonic()):
                    break

    async def _read(self, session: Session, found: Capabilities) -> tuple[ProgressSample, timedelta]:
        """With how far the server's clock was set forward since the sample before."""
        asked_s = steady_s()
        sample = await read_progress(session, found)
        before, self._clock = self._clock, ClockReading(sample.at, asked_s, steady_s())
        if before:
            return sample, step_between(before, self._clock)
        # Of a step that nobody watched, only a set-back shows, and only its least size.
        return sample, min([timedelta(0), *(sample.at - run.observed_at for run in self._running)])

    async def _follow_clock(self, step: timedelta, database_oids: Iterable[int]) -> None:
        server = await self._store.read(servers.get, self._server_id)
        log.warning("%s: the server's clock was set %+.1f s", server.name, step.total_seconds())
        self._watched_since = self._watched_since and self._watched_since + min(step, timedelta(0))
        if watch := await self._store.read(activity.find, self._server_id):
            await self._store.write(activity.save, self._lease, shifted(watch, step))
        self._lookout = ActivityPoller(self._console, self._lease)
        for oid in database_oids:
            self._console.hub.announce("sweep_wanted", self._server_id, oid)

    async def _refile_runs(self, present: datetime) -> None:
        """Not only at a step: a record or a counter from before it may come later, and nobody may have watched it."""
        if await self._store.read(clock_steps.has_future_runs, self._server_id, present):
            await self._store.write(clock_steps.refile_runs, self._server_id, present)
            self._console.hub.announce("runs", self._server_id)

    def _new_id(self, progress: Progress) -> str:
        return id_from_server(self._server_id, progress.server_run_id) if progress.server_run_id else new_id()

    async def _note_databases(self, names: dict[int, str]) -> None:
        if names != self._databases:
            await self._store.write(databases.replace, self._lease, names)
            self._databases = names
            self._console.hub.announce("databases", self._server_id)

    async def _record(self, found: Capabilities, running: list[Run], ended: list[Run]) -> None:
        if not running and not ended:
            return
        known = {run.id for run in self._running}
        running = [await self._named(run if run.id in known else await self._with_job(run)) for run in running]
        ended = [await self._named(run) for run in ended]
        running = await self._estimator.advance(running, self._running, found)
        await self._store.write(merging.save_sample, self._lease, running, ended)
        self._running = running
        self._asked_for_names -= {run.id for run in ended}
        self._console.hub.announce("vacuums", self._server_id)
        if ended:
            self._console.hub.announce("runs", self._server_id)
        if {run.id for run in running} != known:
            self._console.hub.announce("servers", self._server_id)

    async def _with_job(self, run: Run) -> Run:
        backend = run.progress.leader.pid, run.progress.backend_started_at
        return replace(run, job_id=(await self._store.read(jobs.of_backends, self._server_id, [backend])).get(backend))

    async def _named(self, run: Run) -> Run:
        """An OID means nothing outside its database, so names come from that database's sweep."""
        if not run.needs_names:
            return run
        key = run.progress.table
        if stored := await self._store.read(tables.find, self._server_id, key):
            run = with_names(run, stored[0])
        if run.needs_names and run.id not in self._asked_for_names:
            self._asked_for_names.add(run.id)
            self._console.hub.announce("sweep_wanted", self._server_id, key.database_oid)
        return run
