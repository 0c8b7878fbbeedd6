"""Queues, reprioritizes and cancels jobs. loops/jobs/executor.py runs them."""

from collections.abc import Sequence
from dataclasses import replace

from pgvac.domain.jobs.jobs import Job, Step
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Conflict, Forbidden, Invalid
from pgvac.domain.servers.extension import extension_database
from pgvac.domain.servers.servers import Capabilities, Server, require_capabilities
from pgvac.domain.tables.tables import Database
from pgvac.monitored import commands
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, require_actions
from pgvac.services.jobs.analyze_plans import plan_database
from pgvac.services.jobs.job_plans import (
    JobRequest,
    count_steps,
    entry_for,
    plan_current_steps,
    plan_digest,
    plan_steps,
)
from pgvac.services.jobs.kinds import checked_handler, handler_for
from pgvac.services.jobs.kinds.handler import JobHandler
from pgvac.store.changes import changes
from pgvac.store.jobs import jobs, steps
from pgvac.store.jobs.jobs import IdempotencyKey
from pgvac.store.servers import servers


def require_jobs_allowed(server: Server, lag_limit: LagLimit | None = None) -> Capabilities:
    capabilities = require_actions(server)
    commands.require_direct(capabilities.pooled and server.sealed_action_dsn is None)
    if lag_limit and not capabilities.sees_all_activity:
        detail = "The monitoring role cannot see how far the standbys are behind."
        raise Forbidden(detail, "Grant it pg_monitor.", field="lag_limit")
    return capabilities


def throttle_database(handler: JobHandler, server: Server, databases: Sequence[Database]) -> str | None:
    """Returns the database whose pgvac extension can change the running job's speed, or None if nothing can."""
    capabilities = require_capabilities(server)
    can_throttle = handler.can_change_speed and capabilities.live_throttle
    return extension_database(capabilities, databases) if can_throttle else None


def announce_jobs(console: Console, server_id: str) -> None:
    """A job's audit row changes with it, so both topics are announced."""
    console.hub.announce("jobs", server_id)
    console.hub.announce("changes", server_id)


async def submit(console: Console, server: Server, request: JobRequest, idempotency_key: IdempotencyKey | None) -> Job:
    # A retried request must get its job, whatever has become of the server or the tables.
    if idempotency_key and (earlier := await console.store.read(jobs.find_by_key, server.id, idempotency_key)):
        return earlier
    job = request.job
    handler = checked_handler(job.kind, job.options, require_jobs_allowed(server, job.lag_limit))
    if job.deadline and job.deadline.at <= now():
        raise Invalid("The deadline has passed.", "Give a later one.", field="deadline")
    if request.database:
        planned_steps = await _database_steps(console, server, request, request.database)
    else:
        planned_steps = await _table_steps(console, server, handler, request)
    entry = entry_for(replace(job, options=handler.options), planned_steps)
    job = await console.store.write(jobs.add, entry, idempotency_key)
    announce_jobs(console, server.id)
    return job


async def _database_steps(console: Console, server: Server, request: JobRequest, database: str) -> list[Step]:
    plan = await plan_database(console, server, database, request.job.options)
    if request.previewed_digest and request.previewed_digest != plan.digest:
        raise Conflict("The database has been replaced since you looked. No job was started.", "Preview the job again.")
    if plan.obstacle:
        raise Forbidden(plan.obstacle.detail, plan.obstacle.hint)
    return plan.steps()


async def _table_steps(console: Console, server: Server, handler: JobHandler, request: JobRequest) -> list[Step]:
    previewed_digest = request.previewed_digest
    if warning := handler.blocking_warning:
        if request.typed_confirmation != handler.command:
            raise Invalid(warning.detail, f'To go ahead, send "confirm": "{handler.command}".', field="confirm")
        # Without a preview, the job was confirmed for the tables as the console listed them.
        previewed_digest = previewed_digest or plan_digest(await plan_steps(console.store, server, handler, request))
    planned = await plan_current_steps(console, server, handler, request)
    if previewed_digest and previewed_digest != plan_digest(planned):
        raise Conflict(
            "A table or an index has been renamed, added or removed since you looked. No job was started.",
            "Preview the job again.",
        )
    return [step.step for step in planned]


async def _describe(console: Console, job: Job) -> str:
    """Names a job for the audit trail, as in "the VACUUM of public.orders"."""
    [first], step_count = await console.store.read(steps.page, job.id, (), 1, 0)
    only_relation = f"{first.table.schema}.{first.index or first.table.name}"
    relations = only_relation if step_count == 1 and not first.batch else count_steps(first, step_count)
    return f"the {handler_for(job.kind, job.options).command} of {relations}"


async def set_priority(console: Console, job_id: str, priority: int, actor: str) -> None:
    job = await console.store.read(jobs.get, job_id)
    require_actions(await console.store.read(servers.get, job.server_id))
    summary = f"Give {await _describe(console, job)} priority {priority}"
    await audit.write(console, job.server_id, actor, summary, jobs.set_priority, job.id, priority)


async def cancel(console: Console, job_id: str, actor: str) -> None:
    job = await console.store.read(jobs.get, job_id)
    audit_row = audit.new_row(job.server_id, "job", actor, f"Cancel {await _describe(console, job)}", job_id=job.id)
    await console.store.write(
        changes.run_and_add, audit_row, lambda conn: jobs.request_cancel(conn, job_id, actor, now())
    )
    announce_jobs(console, job.server_id)
