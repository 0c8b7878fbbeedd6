"""A job as the API shows it."""

from dataclasses import dataclass

from pgvac.api.http.shapes import Private
from pgvac.domain.jobs.jobs import UNFINISHED, Job, JobState, Step, StepAttempt
from pgvac.domain.problems import Reason
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.connection_errors import waiting_for, why_jobs_wait
from pgvac.services.clock import now
from pgvac.store.db.engine import Store
from pgvac.store.jobs import jobs
from pgvac.store.runs import runs
from pgvac.store.servers import servers

STEPS_IN_ONE, STEPS_IN_LIST = 100, 3


@dataclass(frozen=True, kw_only=True)
class StepView(Step):
    """One table of a job, or one index."""

    attempt: Private[StepAttempt | None]
    children: Private[tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class JobView(Job):
    reason: Reason | None
    """That of the first step that is in the job's state, or why a queued job's server cannot take it."""
    step_count: int
    step_counts: dict[JobState, int]
    steps: list[StepView]
    """The first 100, or 3 in a list."""
    current: StepView | None
    phase: str | None
    share: float
    """Of the whole job, with each step weighed by its predicted duration."""
    remaining_seconds: float | None


def _progress(current: Step | None, run: Run | None) -> tuple[str | None, float, float | None]:
    """The current step's phase, share and remaining seconds."""
    if current and current.building:
        return current.building.phase, 0, None
    if not run:
        return None, 0, None
    if not run.forecast or not run.forecast.outlook or str(run.progress.table) != (current and current.table.id):
        return run.progress.phase, 0, None
    return run.progress.phase, run.forecast.share, run.forecast.outlook.remaining.likely


async def view_of(store: Store, job: Job, most_steps: int = STEPS_IN_ONE) -> JobView:
    job, tally, first, telling, current = await store.read(jobs.with_steps, job.id, most_steps)
    running = await store.read(runs.running, job.server_id) if current else []
    phase, share, left_s = _progress(current, next((run for run in running if run.job_id == job.id), None))
    reason = telling.reason if telling else None
    if job.state == "queued" and (away := why_jobs_wait(await store.read(servers.get, job.server_id), now())):
        reason = waiting_for(away)
    whole, queued, going = sum(weight for _, weight in tally.values()), *(tally.get(s, (0, 0.0))[1] for s in UNFINISHED)
    # Nobody knows how long a wait will last.
    foreseeable = job.state in UNFINISHED and not (reason and not (current and current.attempt))
    return JobView(
        reason=reason,
        step_count=sum(number for number, _ in tally.values()),
        step_counts={state: number for state, (number, _) in tally.items()},
        steps=[StepView(**vars(step)) for step in first],
        current=StepView(**vars(current)) if current else None,
        phase=phase,
        share=min(max(1 - (queued + going * (1 - share)) / whole, 0), 1),
        remaining_seconds=queued + (going if left_s is None else left_s) if foreseeable else None,
        **vars(job),
    )
