"""A job as the API shows it."""

from dataclasses import dataclass, replace

from pgvac.api.http.shapes import Private
from pgvac.domain.jobs.effects import JobEffect
from pgvac.domain.jobs.jobs import UNFINISHED, AnalyzeBatch, Job, JobState, Step, StepAttempt
from pgvac.domain.problems import Reason
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.connection_errors import waiting_for, why_jobs_wait
from pgvac.domain.tables.tables import TableRef
from pgvac.services.clock import now
from pgvac.services.jobs.kinds import handler_for
from pgvac.store.db.engine import Store
from pgvac.store.jobs import jobs
from pgvac.store.jobs.steps import StepTotal
from pgvac.store.runs import runs
from pgvac.store.servers import servers

STEPS_IN_JOB, STEPS_IN_LIST = 100, 3


@dataclass(frozen=True)
class BatchView(AnalyzeBatch):
    """The tables that one step of an ANALYZE in stages analyzes."""

    tables: Private[tuple[TableRef, ...]]


@dataclass(frozen=True, kw_only=True)
class StepView(Step):
    """One table of a job, one index, or one batch of tables."""

    attempt: Private[StepAttempt | None]
    children: Private[tuple[int, ...]]
    batch: BatchView | None = None
    """If this is set, `table` is only the first of the step's tables."""


def step_view(step: Step) -> StepView:
    return StepView(**vars(replace(step, batch=BatchView(**vars(step.batch))) if step.batch else step))


@dataclass(frozen=True, kw_only=True)
class JobView(Job):
    command_name: str
    """The SQL command, such as VACUUM FULL."""
    has_runs: bool
    """Whether its statements appear among the server's runs."""
    reason: Reason | None
    """Why the job ended as it did, or what it is waiting for. The first step in the same state supplies it."""
    effect: JobEffect | None
    """What the job has achieved. It is null while a job of over 100 steps runs."""
    step_count: int
    step_counts: dict[JobState, int]
    steps: list[StepView]
    """The first 100 steps, or the first 3 in a list of jobs."""
    current: StepView | None
    phase: str | None
    share: float
    """The fraction of the job that is done, with each step weighted by its predicted duration."""
    remaining_seconds: float | None
    """It is null while the job is stalled or waits for a lock, a standby or the server, and once it has ended."""


@dataclass(frozen=True)
class _StepProgress:
    phase: str | None = None
    fraction: float = 0
    remaining_seconds: float | None = None
    stalled: bool = False


def _step_progress(step: Step, run: Run | None) -> _StepProgress:
    if step.building:
        return _StepProgress(step.building.phase)
    if not run:
        return _StepProgress()
    # A run on a partition or a TOAST relation is only part of the step.
    if not run.forecast or not run.forecast.outlook or str(run.progress.table) != step.table.id:
        return _StepProgress(run.progress.phase, stalled=bool(run.stall))
    return _StepProgress(run.progress.phase, run.forecast.share, run.forecast.outlook.remaining.likely, bool(run.stall))


async def read_job_view(store: Store, job_id: str, max_steps: int = STEPS_IN_JOB) -> JobView:
    stored = await store.read(jobs.get_with_steps, job_id, max_steps)
    job, current, reason, progress = stored.job, stored.running_step, stored.reason, _StepProgress()
    if current:
        running = await store.read(runs.running, job.server_id)
        progress = _step_progress(current, next((run for run in running if run.job_id == job.id), None))
    if job.state == "queued" and (server_away := why_jobs_wait(await store.read(servers.get, job.server_id), now())):
        reason = waiting_for(server_away)

    total_s = sum(total.predicted_seconds for total in stored.totals.values())
    queued_s = stored.totals.get("queued", StepTotal()).predicted_seconds
    current_s = stored.totals.get("running", StepTotal()).predicted_seconds
    current_remaining_s = current_s if progress.remaining_seconds is None else progress.remaining_seconds
    is_waiting = progress.stalled or (reason is not None and not (current and current.attempt))
    handler = handler_for(job.kind, job.options)
    return JobView(
        command_name=handler.command,
        has_runs=handler.appears_as_run,
        reason=reason,
        effect=stored.effect,
        step_count=sum(total.count for total in stored.totals.values()),
        step_counts={state: total.count for state, total in stored.totals.items()},
        steps=[step_view(step) for step in stored.first_steps],
        current=step_view(current) if current else None,
        phase=progress.phase,
        share=min(max(1 - (queued_s + current_s * (1 - progress.fraction)) / total_s, 0), 1),
        remaining_seconds=queued_s + current_remaining_s if job.state in UNFINISHED and not is_waiting else None,
        **vars(job),
    )
