"""Claims a server's queued jobs and runs a few at a time."""

import asyncio

from pgvac.domain.problems import Reason
from pgvac.domain.servers import state_of
from pgvac.loops.job_run import JobRun
from pgvac.loops.supervision import log, stop
from pgvac.services.console import Console, now
from pgvac.store import jobs, servers
from pgvac.store.leases import Lease

_POLL_S = 1.0
_ORPHANED = Reason(
    "The console lost track of this job while it ran.", "Check the table's last vacuum, then start it again."
)


async def execute_jobs(console: Console, lease: Lease, max_jobs: int) -> None:
    running: dict[str, asyncio.Task[None]] = {}

    async def end_orphans() -> None:
        await console.store.write(jobs.interrupt_orphans, lease, list(running), _ORPHANED, now())
        console.hub.announce("jobs", lease.server_id)

    async def has_work() -> bool:
        """A queued job waits while its server is out of reach, as it is just after the console starts."""
        if not await console.store.read(jobs.any_in, lease.server_id, "queued"):
            return False
        return state_of((await console.store.read(servers.get, lease.server_id)).status, now()) == "up"

    try:
        with console.hub.listen("jobs", server_id=lease.server_id) as listener:
            await end_orphans()
            while True:
                for job_id, task in list(running.items()):
                    if task.done() and (error := running.pop(job_id).exception()):
                        log.error("job %s could not be completed", job_id, exc_info=error)
                        await end_orphans()
                if len(running) < max_jobs and await has_work():
                    if job := await console.store.write(jobs.claim, lease, now()):
                        running[job.id] = task = asyncio.create_task(JobRun(console, lease, job).run())
                        task.add_done_callback(lambda _: listener.woken.set())
                    continue
                await listener.wait(_POLL_S)
    finally:
        await stop(running.values())
