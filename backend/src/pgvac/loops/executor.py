"""Claims a server's queued jobs and runs a few at a time."""

import asyncio
import contextlib

from pgvac.domain.problems import Problem, Reason, Unavailable
from pgvac.domain.servers import state_of
from pgvac.loops.job_run import JobRun
from pgvac.loops.supervision import log, stop
from pgvac.monitored import commands
from pgvac.services.console import Console, now
from pgvac.services.hub import Listener
from pgvac.store import jobs, servers
from pgvac.store.leases import Lease

_POLL_S = 1.0
_ORPHANED = "The console that ran this job went away."


class Executor:
    def __init__(self, console: Console, lease: Lease, max_jobs: int) -> None:
        self._console = console
        self._store = console.store
        self._lease = lease
        self._max_jobs = max_jobs
        self._running: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        try:
            with self._console.hub.listen("jobs", server_id=self._lease.server_id) as listener:
                while True:
                    # The jobs in progress must outlast a brief failure of the store.
                    with contextlib.suppress(Unavailable):
                        await self._end_orphans()
                        await self._start_queued(listener)
                    await listener.wait(_POLL_S)
        finally:
            await stop(self._running.values())

    async def _end_orphans(self) -> None:
        """Ends the jobs marked running that nothing here is running. They are never run again."""
        for job_id, task in list(self._running.items()):
            if task.done() and (error := self._running.pop(job_id).exception()):
                log.error("job %s could not be completed: %r", job_id, error)
        for job_id, pid, started_at in await self._store.read(jobs.orphans, self._lease, list(self._running)):
            server = await self._store.read(servers.get, self._lease.server_id)
            hint = "Check the table's last vacuum, then start it again."
            try:
                # A console that is frozen or cut off leaves its connection open, and its vacuum running.
                if pid and started_at:
                    await commands.end_backend(self._console.action_dsn(server), pid, started_at)
            except Problem:
                hint = f"Its vacuum may still be running, as pid {pid}."
            await self._store.write(jobs.interrupt, self._lease, job_id, Reason(_ORPHANED, hint), now())
            self._console.hub.announce("jobs", server.id)

    async def _start_queued(self, listener: Listener) -> None:
        server_id = self._lease.server_id
        while len(self._running) < self._max_jobs and await self._store.read(jobs.any_in, server_id, "queued"):
            # A job waits while its server is out of reach, as it is just after the console starts.
            if state_of((await self._store.read(servers.get, server_id)).status, now()) != "up":
                return
            if job := await self._store.write(jobs.claim, self._lease, now()):
                self._running[job.id] = task = asyncio.create_task(JobRun(self._console, self._lease, job).run())
                task.add_done_callback(lambda _: listener.woken.set())
