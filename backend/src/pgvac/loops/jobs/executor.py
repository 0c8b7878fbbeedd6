"""Claims a server's queued jobs and runs a few at a time."""

import asyncio
import contextlib
import time

from pgvac.domain.problems import Reason, Unavailable
from pgvac.domain.servers.connection_errors import FULL_WAIT_S, why_jobs_wait
from pgvac.loops.jobs.job_run import run_job
from pgvac.loops.jobs.recovery import JobRecovery
from pgvac.loops.supervision import log, stop
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.hub import Listener
from pgvac.services.jobs.jobs import announce
from pgvac.store.db.leases import Lease, LeaseLost
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers

_POLL_S, _TURN_S = 1.0, 0.1
_TOO_LATE = Reason(
    f"The server or the console was away for over {FULL_WAIT_S / 60:.0f} minutes.",
    "A VACUUM FULL does not start at a time nobody chose. Start a new job if it is still needed.",
)


class Executor:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._reconciler = JobRecovery(console, lease)
        self._running: dict[str, asyncio.Task[None]] = {}
        self._faulty: set[str] = set()
        self._away_since: float | None = None

    async def run(self) -> None:
        if await self._unwatched_s() >= FULL_WAIT_S:
            await self._abandon_rewrites()
        try:
            with self._console.hub.listen("jobs", server_id=self._lease.server_id) as listener:
                while True:
                    # The jobs in progress must outlast a brief failure of the store.
                    with contextlib.suppress(Unavailable):
                        await self._settle_orphans()
                        await self._start_queued(listener)
                    await listener.wait(max(_POLL_S, self._console.owned.in_turn(_TURN_S)))
        finally:
            await stop(self._running.values())

    async def _unwatched_s(self) -> float:
        """By the server's last vitals, since a console that starts forgets its status."""
        watch = await self._store.read(activity.find, self._lease.server_id)
        status = (await self._store.read(servers.get, self._lease.server_id)).status
        return (now() - watch.vitals.at).total_seconds() + (status.clock_ahead_s if status else 0) if watch else 0

    async def _settle_orphans(self) -> None:
        for job_id, task in list(self._running.items()):
            if task.done() and (error := self._running.pop(job_id).exception()) and not isinstance(error, LeaseLost):
                log.error("job %s could not be completed", job_id, exc_info=error)
                self._faulty.add(job_id)
        for job in await self._store.read(jobs.orphans, self._lease, list(self._running)):
            await self._reconciler.settle(job, job.id in self._faulty)

    async def _start_queued(self, listener: Listener) -> None:
        server_id = self._lease.server_id
        while await self._store.read(jobs.any_in, server_id, "queued"):
            # A job waits while its server is out of reach, as it is just after the console starts.
            if why_jobs_wait(await self._store.read(servers.get, server_id), now()):
                self._away_since = self._away_since or time.monotonic()
                if time.monotonic() - self._away_since >= FULL_WAIT_S:
                    await self._abandon_rewrites()
                return
            self._away_since = None
            if not (job := await self._store.write(jobs.claim, self._lease, self._console.max_jobs, now())):
                return
            self._running[job.id] = task = asyncio.create_task(run_job(self._console, self._lease, job))
            task.add_done_callback(lambda _: listener.woken.set())
        self._away_since = None

    async def _abandon_rewrites(self) -> None:
        await self._store.write(jobs.abandon_rewrites, self._lease, _TOO_LATE, now())
        announce(self._console, self._lease.server_id)
        self._away_since = None
