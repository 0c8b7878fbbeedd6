"""The queue of VACUUM, ANALYZE and REINDEX CONCURRENTLY jobs."""

import hashlib
import json
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import Field

from pgvac.api.http.callers import ActionableServer, Admin, Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.refusals import describe
from pgvac.api.http.shapes import Body, Instant, Limit, Offset, Page, Word
from pgvac.api.jobs.job_options import JobOptions, LagLimitBody
from pgvac.api.jobs.job_view import STEPS_IN_LIST, JobView, StepView, view_of
from pgvac.api.tables.selections import AnyName
from pgvac.domain.jobs.jobs import AtDeadline, Deadline, JobState, OutputLine
from pgvac.domain.runs.vacuum_options import JobKind
from pgvac.domain.words import plural
from pgvac.services import audit
from pgvac.services.console import Console, require_actions
from pgvac.services.jobs import job_previews
from pgvac.services.jobs import jobs as use_cases
from pgvac.services.jobs.job_plans import JobRequest
from pgvac.services.jobs.job_previews import JobPreview
from pgvac.services.jobs.jobs import JobTerms
from pgvac.store.jobs import jobs, outputs, steps
from pgvac.store.jobs.jobs import IdempotencyKey
from pgvac.store.servers import servers

router = APIRouter(tags=["jobs"])
Priority = Annotated[int, Field(ge=-10, le=10, description="Of the queued jobs, the highest starts first.")]
Key = Annotated[
    str | None,
    Header(min_length=1, max_length=200, description="A request that repeats it gets the job that it first made."),
]


class NewJob(Body):
    kind: JobKind
    tables: Annotated[list[Word], Field(min_length=1, max_length=1000)]
    indexes: Annotated[list[AnyName], Field(max_length=1000)] = []
    """For a reindex, by name. Empty for all the valid ones."""
    options: JobOptions = JobOptions()
    priority: Priority = 0
    lag_limit: LagLimitBody | None = None
    deadline: Instant | None = None
    """No step starts that is not predicted to end by then."""
    at_deadline: AtDeadline = "finish"
    confirm: Word | None = None
    """With `full`, the words VACUUM FULL."""
    seen: Word | None = None
    """From the preview. With it, the job is refused if it would no longer work on what that showed."""

    def work(self) -> JobRequest:
        return JobRequest(self.kind, self.tables, self.options.chosen(), self.indexes)

    def digest(self) -> str:
        """Stored, so it must not follow the fields' order, or change when one is added."""
        given = json.dumps(self.model_dump(mode="json", exclude={"seen"}, exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(given.encode()).hexdigest()

    def terms(self, actor: str) -> JobTerms:
        deadline = Deadline(self.deadline, self.at_deadline) if self.deadline else None
        return JobTerms(actor, self.priority, self.lag_limit.chosen() if self.lag_limit else None, deadline)


class JobEdit(Body):
    priority: Priority


class QueueEdit(Body):
    max_jobs: Annotated[int, Field(ge=1, le=32)] | None
    """Null follows --max-jobs."""


@dataclass(frozen=True)
class JobQueue:
    max_jobs: int
    running: int
    queued: int


async def _queue(console: Console, server_id: str) -> JobQueue:
    limit = await console.store.read(jobs.own_limit, server_id) or console.max_jobs
    _, running = await console.store.read(jobs.page, server_id, "running", 0, 0)
    _, queued = await console.store.read(jobs.page, server_id, "queued", 0, 0)
    return JobQueue(limit, running, queued)


@router.post("/servers/{server_id}/jobs/preview")
async def preview_job(caller: Operator, console: TheConsole, server: TheServer, body: NewJob) -> JobPreview:
    return await job_previews.preview(console, server, body.work(), body.terms(caller.name).lag_limit)


@router.post("/servers/{server_id}/jobs", status_code=202)
async def submit_job(
    caller: Operator,
    console: TheConsole,
    server: ActionableServer,
    request: Request,
    body: NewJob,
    idempotency_key: Key = None,
) -> JobView:
    describe(
        request, f"{body.kind.upper()}{' FULL' * body.options.full} {plural(len(body.tables), 'table')}", body.tables
    )
    once = IdempotencyKey(idempotency_key, body.digest()) if idempotency_key else None
    job = await use_cases.submit(console, server, body.work(), body.terms(caller.name), body.confirm, body.seen, once)
    return await view_of(console.store, job)


@router.get("/servers/{server_id}/jobs")
async def list_jobs(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    state: JobState | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
) -> Page[JobView]:
    """Newest first. With `state=queued`, in the order in which they will start."""
    found, total = await console.store.read(jobs.page, server.id, state, limit, offset)
    return Page(items=[await view_of(console.store, job, STEPS_IN_LIST) for job in found], total=total)


@router.get("/servers/{server_id}/queue")
async def read_queue(_: Viewer, console: TheConsole, server: TheServer) -> JobQueue:
    return await _queue(console, server.id)


@router.put("/servers/{server_id}/queue")
async def limit_queue(caller: Admin, console: TheConsole, server: TheServer, body: QueueEdit) -> JobQueue:
    """Jobs that are running go on."""
    summary = f"Run {body.max_jobs or 'the default number of'} jobs at once"
    await audit.stored(console, server.id, caller.name, summary, servers.edit, server.id, {"max_jobs": body.max_jobs})
    return await _queue(console, server.id)


@router.get("/jobs/{job_id}")
async def read_job(_: Viewer, console: TheConsole, job_id: str) -> JobView:
    return await view_of(console.store, await console.store.read(jobs.get, job_id))


@router.patch("/jobs/{job_id}")
async def prioritize_job(caller: Operator, console: TheConsole, job_id: str, body: JobEdit) -> JobView:
    job = await console.store.read(jobs.get, job_id)
    require_actions(await console.store.read(servers.get, job.server_id))
    summary = f"Give job {job.id} priority {body.priority}"
    job = await audit.stored(console, job.server_id, caller.name, summary, jobs.set_priority, job.id, body.priority)
    return await view_of(console.store, job)


@router.get("/jobs/{job_id}/steps")
async def list_job_steps(
    _: Viewer,
    console: TheConsole,
    job_id: str,
    state: Annotated[list[JobState] | None, Query()] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[StepView]:
    job = await console.store.read(jobs.get, job_id)
    found, total = await console.store.read(steps.page, job.id, state or (), limit, offset)
    return Page(items=[StepView(**vars(step)) for step in found], total=total)


@router.get("/jobs/{job_id}/output")
async def read_job_output(_: Viewer, console: TheConsole, job_id: str) -> Page[OutputLine]:
    lines = await console.store.read(outputs.of_job, (await console.store.read(jobs.get, job_id)).id)
    return Page(items=lines, total=len(lines))


@router.post("/jobs/{job_id}/cancel", status_code=202)
async def cancel_job(caller: Operator, console: TheConsole, job_id: str) -> JobView:
    """A running job ends shortly after; poll its state. This works on a server that has been made read-only too."""
    return await view_of(console.store, await use_cases.cancel(console, job_id, caller.name))
