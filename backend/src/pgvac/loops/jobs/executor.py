"""Claims a server's queued jobs and runs a few at a time."""

import asyncio
import contextlib
import time

from pgvac.domain.jobs.jobs import Job, missed_deadline
from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.servers.connection_errors import VACUUM_FULL_RETRY_S, why_jobs_wait
from pgvac.loops.jobs.job_run import run_job
from pgvac.loops.jobs.recovery import JobRecovery
from pgvac.loops.pacing import fleet_period
from pgvac.loops.supervision import log, stop
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.hub import Listener
from pgvac.services.jobs.kinds import handler_for
from pgvac.services.jobs.queue import announce_jobs
from pgvac.store.db.leases import Lease, LeaseLost
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers

_MIN_PERIOD_S, _PERIOD_PER_SERVER_S = 1.0, 0.1
_AWAY_TOO_LONG = Reason(
    f"The server or the console was away for over {VACUUM_FULL_RETRY_S / 60:.0f} minutes.",
    "A job that blocks its table does not start at a time that nobody chose. Start a new job if it is still needed.",
)


def _must_not_start_late(job: Job) -> bool:
    """A job that has a deadline is left to that deadline."""
    return handler_for(job.kind, job.options).blocking_warning is not None and job.deadline is None


class Executor:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._recovery = JobRecovery(console, lease)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._crashed_job_ids: set[str] = set()
        self._server_away_since: float | None = None

    async def run(self) -> None:
        if await self._seconds_unwatched() >= VACUUM_FULL_RETRY_S:
            await self._abandon_blocking_jobs()
        try:
            with self._console.hub.listen("jobs", server_id=self._lease.server_id) as listener:
                while True:
                    # The running jobs must outlast a brief failure of the store.
                    with contextlib.suppress(Unavailable):
                        await self._recover_orphans()
                        await self._skip_overdue()
                        await self._start_queued(listener)
                    period_s = fleet_period(self._console, per_server_s=_PERIOD_PER_SERVER_S, min_s=_MIN_PERIOD_S)
                    await listener.wait(period_s)
        finally:
            await stop(self._tasks.values())

    async def _seconds_unwatched(self) -> float:
        """This goes by the last activity snapshot, since a console clears the server's status when it starts."""
        if not (activity_state := await self._store.read(activity.find, self._lease.server_id)):
            return 0
        status = (await self._store.read(servers.get, self._lease.server_id)).status
        return (now() - activity_state.snapshot.at).total_seconds() + (status.clock_ahead_s if status else 0)

    async def _recover_orphans(self) -> None:
        for job_id, task in list(self._tasks.items()):
            if task.done() and (error := self._tasks.pop(job_id).exception()) and not isinstance(error, LeaseLost):
                log.error("job %s could not be completed", job_id, exc_info=error)
                self._crashed_job_ids.add(job_id)
        for job in await self._store.read(jobs.orphans, self._lease, list(self._tasks)):
            await self._recovery.recover(job, task_crashed=job.id in self._crashed_job_ids)

    async def _skip_overdue(self) -> None:
        """A job that stayed queued past its deadline would keep its window from opening again."""
        for job in await self._store.read(jobs.queued_with_deadline, self._lease.server_id):
            if job.deadline and job.deadline.at <= now():
                reason = missed_deadline(why_jobs_wait(await self._store.read(servers.get, job.server_id), now()))
                await self._store.write(jobs.skip_queued, self._lease, job.id, reason, now())
                announce_jobs(self._console, job.server_id)

    async def _start_queued(self, listener: Listener) -> None:
        server_id = self._lease.server_id
        while await self._store.read(jobs.any_in, server_id, "queued"):
            # A job waits while its server is out of reach, as it is just after the console starts.
            if why_jobs_wait(await self._store.read(servers.get, server_id), now()):
                self._server_away_since = self._server_away_since or time.monotonic()
                if time.monotonic() - self._server_away_since >= VACUUM_FULL_RETRY_S:
                    await self._abandon_blocking_jobs()
                return
            self._server_away_since = None
            if not (job := await self._store.write(jobs.claim, self._lease, self._console.max_jobs, now())):
                return
            self._tasks[job.id] = task = asyncio.create_task(run_job(self._console, self._lease, job))
            task.add_done_callback(lambda _: listener.woken.set())
        self._server_away_since = None

    async def _abandon_blocking_jobs(self) -> None:
        await self._store.write(jobs.abandon_queued, self._lease, _must_not_start_late, _AWAY_TOO_LONG, now())
        announce_jobs(self._console, self._lease.server_id)
        self._server_away_since = None
