"""Queueing and cancelling jobs. The executor loop runs them."""

from dataclasses import dataclass, replace

from pgvac.domain.jobs.jobs import Deadline, Job
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Conflict, Forbidden, Invalid
from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.servers.extension import home_of
from pgvac.domain.servers.servers import Capabilities, Server, reached
from pgvac.monitored import commands
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.services.jobs.job_plans import JobRequest, digest_of, entry_for, plan
from pgvac.services.tables.affected_tables import catch_up
from pgvac.store.changes import changes
from pgvac.store.jobs import jobs
from pgvac.store.jobs.jobs import IdempotencyKey
from pgvac.store.tables import databases

FULL_CONFIRMATION = "VACUUM FULL"


@dataclass(frozen=True)
class JobTerms:
    actor: str
    priority: int = 0
    lag_limit: LagLimit | None = None
    deadline: Deadline | None = None
    purpose: str | None = None


def require_jobs(server: Server, lag_limit: LagLimit | None = None) -> Capabilities:
    found = require_actions(server)
    commands.require_direct(found.pooled and server.sealed_action_dsn is None)
    if lag_limit and not found.sees_all_activity:
        raise Forbidden("pgvac's role cannot see how far the standbys are behind.", "Grant it pg_monitor.")
    return found


async def throttle_home(console: Console, server: Server, kind: JobKind, options: VacuumOptions) -> str | None:
    """The database through which such a job's speed can be changed while it runs, if it can."""
    found = reached(server)
    if kind != "vacuum" or options.full or not found.live_throttle:
        return None
    return home_of(found, await console.store.read(databases.of_server, server.id))


def new_job(server: Server, kind: JobKind, options: VacuumOptions, terms: JobTerms) -> Job:
    rest = {name: value for name, value in vars(terms).items() if name != "actor"}
    return Job(
        id=new_id(), server_id=server.id, kind=kind, options=options, created_by=terms.actor, created_at=now(), **rest
    )


def announce(console: Console, server_id: str) -> None:
    console.hub.announce("jobs", server_id)
    console.hub.announce("changes", server_id)


async def submit(
    console: Console,
    server: Server,
    work: JobRequest,
    terms: JobTerms,
    confirm: str | None,
    seen: str | None,
    once: IdempotencyKey | None,
) -> Job:
    # A retry must get its job, whatever has become of the server or the tables.
    if once and (earlier := await console.store.read(jobs.submitted, server.id, once)):
        return earlier
    work = replace(
        work, options=vacuum_options.for_server(work.kind, work.options, require_jobs(server, terms.lag_limit))
    )
    if terms.deadline and terms.deadline.at <= now():
        raise Invalid("The deadline has passed.", "Give a later one.")
    planned = await plan(console.store, server, work)
    if work.options.full and confirm != FULL_CONFIRMATION:
        raise Invalid(
            "VACUUM FULL blocks every read and write of a table while it rewrites it.",
            f'To go ahead, send "confirm": "{FULL_CONFIRMATION}".',
        )
    # A VACUUM FULL with no preview was confirmed for the tables as the console listed them.
    seen = seen or (digest_of(planned) if work.options.full else None)
    if await catch_up(console, server, work.table_ids):
        planned = await plan(console.store, server, work)
    if seen not in (None, digest_of(planned)):
        raise Conflict(
            "A table or an index has been renamed, added or removed since you looked. No job was started.",
            "Preview it again.",
        )
    entry = entry_for(new_job(server, work.kind, work.options, terms), [one.step for one in planned])
    job = await console.store.write(jobs.add, entry, once)
    announce(console, server.id)
    return job


async def cancel(console: Console, job_id: str, actor: str) -> Job:
    job = await console.store.read(jobs.get, job_id)
    row = audit.entry(job.server_id, "job", actor, f"Cancel job {job.id}", job_id=job.id)
    job = await console.store.write(
        changes.along_with, row, lambda conn: jobs.request_cancel(conn, job_id, actor, now())
    )
    announce(console, job.server_id)
    return job
