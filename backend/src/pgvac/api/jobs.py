"""Vacuum jobs."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.shapes import Body, Limit, Offset, Page, Word
from pgvac.domain.jobs import Job, JobState, OutputLine
from pgvac.domain.problems import Reason
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.services import jobs as use_cases
from pgvac.services.jobs import JobPreview
from pgvac.store import jobs

router = APIRouter(tags=["jobs"])
WorkerCount = Annotated[int, Field(ge=0, le=1024)]


class JobOptions(Body):
    """VACUUM's options under their own names, and settings for this job's session. Null leaves it to the server."""

    full: bool = False
    freeze: bool = False
    analyze: bool = False
    verbose: bool = True
    """Output is always kept, since it is the evidence that the table was vacuumed."""
    disable_page_skipping: bool = False
    skip_locked: bool = False
    """Skip a locked table at once, rather than trying again for lock_wait_seconds."""
    skip_database_stats: bool = False
    only_database_stats: bool = False
    """Runs once in each database of the tables named."""
    only: bool = False
    index_cleanup: Literal["auto", "on", "off"] | bool | None = None
    process_main: bool | None = None
    process_toast: bool | None = None
    truncate: bool | None = None
    parallel: WorkerCount | None = None
    parallel_heap: bool | None = None
    """Give the heap phases workers too. Null turns it on where the server has it."""
    buffer_usage_limit_kb: Annotated[int, Field(ge=0, le=16 * 1024 * 1024)] | None = None
    cost_delay_ms: Annotated[float, Field(ge=0, le=100)] | None = None
    cost_limit: Annotated[int, Field(ge=1, le=10_000)] | None = None
    maintenance_work_mem_kb: Annotated[int, Field(ge=64, le=2**31 - 1)] | None = None
    max_parallel_maintenance_workers: WorkerCount | None = None
    cancel_autovacuum: bool = False
    """Queue for the table's lock, which cancels an ordinary autovacuum that holds it."""
    lock_wait_seconds: Annotated[float, Field(ge=0.001, le=86_400)] | None = None
    """By default 30, or 5 for a VACUUM FULL that queues."""

    def chosen(self) -> VacuumOptions:
        values = self.model_dump(exclude={"verbose"})
        if isinstance(self.index_cleanup, bool):
            values["index_cleanup"] = "on" if self.index_cleanup else "off"
        return VacuumOptions(**values)


class NewJob(Body):
    kind: Literal["vacuum"]
    tables: Annotated[list[Word], Field(min_length=1, max_length=1000)]
    options: JobOptions = JobOptions()
    confirm: Word | None = None
    """With `full`, the words VACUUM FULL."""


@dataclass(frozen=True)
class JobView(Job):
    """`reason` is that of the first table that is in the job's state."""

    reason: Reason | None


def _view(job: Job) -> JobView:
    return JobView(reason=next((step.reason for step in job.steps if step.state == job.state), None), **vars(job))


@router.post("/servers/{server_id}/jobs/preview")
async def preview_job(_: Operator, console: TheConsole, server: TheServer, body: NewJob) -> JobPreview:
    return await use_cases.preview(console, server, body.tables, body.options.chosen())


@router.post("/servers/{server_id}/jobs", status_code=202)
async def submit_job(caller: Operator, console: TheConsole, server: TheServer, body: NewJob) -> JobView:
    return _view(await use_cases.submit(console, server, body.tables, body.options.chosen(), body.confirm, caller.name))


@router.get("/servers/{server_id}/jobs")
async def list_jobs(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    state: JobState | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Page[JobView]:
    found, total = await console.store.read(jobs.page, server.id, state, limit, offset)
    return Page(items=[_view(job) for job in found], total=total)


@router.get("/jobs/{job_id}")
async def read_job(_: Viewer, console: TheConsole, job_id: str) -> JobView:
    return _view(await console.store.read(jobs.get, job_id))


@router.get("/jobs/{job_id}/output")
async def read_job_output(_: Viewer, console: TheConsole, job_id: str) -> Page[OutputLine]:
    lines = await console.store.read(jobs.output, job_id)
    return Page(items=lines, total=len(lines))


@router.post("/jobs/{job_id}/cancel", status_code=202)
async def cancel_job(caller: Operator, console: TheConsole, job_id: str) -> JobView:
    """A running job ends shortly after; poll its state."""
    return _view(await use_cases.cancel(console, job_id, caller.name))
