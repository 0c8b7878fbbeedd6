"""Jobs and their output. Every change of state is a compare-and-set, and settles the job's audit row with it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import Connection, insert, select, update

from pgvac.domain.changes.changes import Change, ChangeState
from pgvac.domain.jobs.jobs import EMERGENCY, UNFINISHED, Job, JobState, Step, StepOutcome, cancelled, overall_state
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.store.changes import changes
from pgvac.store.db import leases
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import job_backends, jobs, servers
from pgvac.store.jobs import steps

MAX_QUEUED = 1000
_JOBS = select(*(jobs.c[field.name] for field in fields(Job)))


@dataclass(frozen=True)
class IdempotencyKey:
    """An idempotency key, with a digest of the request that it came with."""

    key: str
    digest: str


@dataclass(frozen=True)
class Entry:
    """All that is stored for a new job."""

    job: Job
    steps: Sequence[Step]
    row: Change


def submitted(conn: Connection, server_id: str, once: IdempotencyKey) -> Job | None:
    query = select(*jobs.c["id", "request_digest"]).where(jobs.c.server_id == server_id)
    if (row := conn.execute(query.where(jobs.c.idempotency_key == once.key)).first()) is None:
        return None
    if row.request_digest != once.digest:
        raise Conflict(f"That Idempotency-Key made job {row.id}, from another request.", "Use a new key for a new job.")
    return get(conn, row.id)


def lock_queue(conn: Connection, server_id: str) -> None:
    conn.execute(select(servers.c.id).where(servers.c.id == server_id).with_for_update(key_share=True))


def add(conn: Connection, entry: Entry, once: IdempotencyKey | None = None) -> Job:
    job = entry.job
    lock_queue(conn, job.server_id)
    if once and (earlier := submitted(conn, job.server_id, once)):
        return earlier
    queued = _JOBS.where(jobs.c.server_id == job.server_id, jobs.c.state == "queued")
    if job.priority < EMERGENCY and not job.after_job_id and count(conn, queued) >= MAX_QUEUED:
        raise Conflict(f"This server already has {MAX_QUEUED:,} jobs queued.", "Wait for some to end, or cancel some.")
    key = {"idempotency_key": once.key, "request_digest": once.digest} if once else {}
    conn.execute(insert(jobs).values(vars(job) | key))
    steps.save(conn, job.id, entry.steps)
    changes.add(conn, entry.row)
    return job


def get(conn: Connection, job_id: str, lock: bool = False) -> Job:
    query = _JOBS.where(jobs.c.id == job_id)
    row = conn.execute(query.with_for_update(key_share=True) if lock else query).mappings().first()
    if row is None:
        raise NotFound("There is no such job.", "Take ids from the server's job list.")
    return Job(**row)


def with_steps(
    conn: Connection, job_id: str, most: int
) -> tuple[Job, dict[JobState, tuple[int, float]], list[Step], Step | None, Step | None]:
    """As of one moment: the job, its tally, its first steps, the first that is in its state, and the running one."""
    job = get(conn, job_id)
    first, _ = steps.page(conn, job_id, (), most, 0)
    return (
        job,
        steps.tally(conn, job_id),
        first,
        steps.first(conn, job_id, job.state),
        steps.first(conn, job_id, "running"),
    )


def page(conn: Connection, server_id: str, state: JobState | None, limit: int, offset: int) -> tuple[list[Job], int]:
    """Newest first, but the queued ones alone in the order in which they will start."""
    query = _JOBS.where(jobs.c.server_id == server_id)
    if state:
        query = query.where(jobs.c.state == state)
    order = (jobs.c.priority.desc(), jobs.c.created_at) if state == "queued" else (jobs.c.created_at.desc(),)
    rows = conn.execute(query.order_by(*order, jobs.c.id).limit(limit).offset(offset))
    return [Job(**row) for row in rows.mappings()], count(conn, query)


def any_in(conn: Connection, server_id: str, *states: JobState) -> bool:
    found = select(jobs.c.id).where(jobs.c.server_id == server_id, jobs.c.state.in_(states))
    return conn.execute(found.limit(1)).first() is not None


def last_emergency(conn: Connection, server_id: str) -> Job | None:
    query = _JOBS.where(jobs.c.server_id == server_id, jobs.c.priority == EMERGENCY)
    row = conn.execute(query.order_by(jobs.c.created_at.desc()).limit(1)).mappings().first()
    return Job(**row) if row else None


def follower_of(conn: Connection, job_id: str) -> Job | None:
    row = conn.execute(_JOBS.where(jobs.c.after_job_id == job_id)).mappings().first()
    return Job(**row) if row else None


def add_emergency(conn: Connection, entries: Sequence[Entry]) -> None:
    lock_queue(conn, server_id := entries[0].job.server_id)
    if (last := last_emergency(conn, server_id)) and last.state in UNFINISHED:
        raise Conflict(f"The emergency plan is already under way, as job {last.id}.", "Follow that job.")
    for entry in entries:
        add(conn, entry)


def own_limit(conn: Connection, server_id: str) -> int | None:
    limit: int | None = conn.scalar(select(servers.c.max_jobs).where(servers.c.id == server_id))
    return limit


def claim(conn: Connection, lease: leases.Lease, default_limit: int, now: datetime) -> Job | None:
    """Takes the next job that may start, if there is one."""
    leases.require(conn, lease)
    own = jobs.c.server_id == lease.server_id
    unfinished = select(jobs.c.id).where(own, jobs.c.state.in_(UNFINISHED)).correlate(None)
    free = jobs.c.after_job_id.is_(None) | jobs.c.after_job_id.not_in(unfinished)
    ready = _JOBS.where(own, jobs.c.state == "queued", free)
    if count(conn, _JOBS.where(own, jobs.c.state == "running")) >= (own_limit(conn, lease.server_id) or default_limit):
        ready = ready.where(jobs.c.priority == EMERGENCY)
    first = ready.order_by(jobs.c.priority.desc(), jobs.c.created_at).limit(1).with_for_update(key_share=True)
    if (row := conn.execute(first).first()) is None:
        return None
    started = {"state": "running", "started_at": row.started_at or now, "lease_fence": lease.fence}
    conn.execute(update(jobs).where(jobs.c.id == row.id).values(started))
    return get(conn, row.id)


def _update_own(conn: Connection, lease: leases.Lease, job_id: str, state: JobState = "running") -> None:
    leases.require(conn, lease)
    own = jobs.c.id == job_id, jobs.c.state == "running", jobs.c.lease_fence <= lease.fence
    if conn.execute(update(jobs).where(*own).values(state=state)).rowcount != 1:
        raise leases.LeaseLost


def set_step(conn: Connection, lease: leases.Lease, job_id: str, step: Step) -> None:
    _update_own(conn, lease, job_id)
    steps.save(conn, job_id, [step])
    if attempt := step.attempt:
        upsert(conn, job_backends, [{"job_id": job_id, "started_at": attempt.backend_started_at, "pid": attempt.pid}])


def end_in_database(
    conn: Connection, lease: leases.Lease, job_id: str, database: str, rest: StepOutcome, now: datetime
) -> None:
    _update_own(conn, lease, job_id)
    steps.end_rest(conn, job_id, rest, now, database)


def set_lag_limit(conn: Connection, lease: leases.Lease, job_id: str, limit: LagLimit) -> None:
    _update_own(conn, lease, job_id)
    conn.execute(update(jobs).where(jobs.c.id == job_id).values(lag_limit=limit))


def _end(conn: Connection, job_id: str, rest: StepOutcome, now: datetime) -> None:
    steps.end_rest(conn, job_id, rest, now)
    numbers = {state: number for state, (number, _) in steps.tally(conn, job_id).items()}
    state = overall_state(numbers)
    conn.execute(update(jobs).where(jobs.c.id == job_id).values(state=state, ended_at=now))
    telling = None if state == "succeeded" else steps.first(conn, job_id, state)
    note = "Steps: " + ", ".join(f"{number:,} {name}" for name, number in sorted(numbers.items())) + "."
    audited: ChangeState = "applied" if state == "succeeded" else "failed" if "failed" in numbers else "incomplete"
    changes.settle_job(conn, job_id, audited, telling.reason if telling else None, note)
    if "succeeded" not in numbers and (follower := follower_of(conn, job_id)) and follower.state == "queued":
        _end(conn, follower.id, ("skipped", Reason("The job that it was to follow did nothing.", None)), now)


def finish(conn: Connection, lease: leases.Lease, job_id: str, rest: StepOutcome, now: datetime) -> None:
    """`rest` is what becomes of the steps that have not ended."""
    _update_own(conn, lease, job_id)
    _end(conn, job_id, rest, now)


def requeue(conn: Connection, lease: leases.Lease, job_id: str, now: datetime) -> None:
    """It will go on with the steps that were never sent, if it has any."""
    leases.require(conn, lease)
    if actor := get(conn, job_id, lock=True).cancelled_by:
        finish(conn, lease, job_id, ("cancelled", cancelled(actor)), now)
    elif steps.first(conn, job_id, "queued"):
        _update_own(conn, lease, job_id, "queued")
    else:
        finish(conn, lease, job_id, ("interrupted", None), now)


def request_cancel(conn: Connection, job_id: str, actor: str, now: datetime) -> Job:
    """A queued job ends here; a running one is ended by its executor."""
    job = get(conn, job_id, lock=True)
    if job.state not in (*UNFINISHED, "cancelled"):
        raise Conflict(f"The job has already ended ({job.state}).", "There is nothing to cancel.")
    if job.cancelled_by is None:
        conn.execute(update(jobs).where(jobs.c.id == job_id).values(cancelled_by=actor))
    if job.state == "queued":
        _end(conn, job_id, ("cancelled", cancelled(actor)), now)
    return get(conn, job_id)


def set_priority(conn: Connection, job_id: str, priority: int) -> Job:
    job = get(conn, job_id, lock=True)
    if job.state != "queued" or job.priority == EMERGENCY:
        raise Conflict("Only an ordinary job that is still queued can be given another priority.", None)
    conn.execute(update(jobs).where(jobs.c.id == job_id).values(priority=priority))
    return get(conn, job_id)


def cancelled_by(conn: Connection, job_id: str) -> str | None:
    actor: str | None = conn.scalar(select(jobs.c.cancelled_by).where(jobs.c.id == job_id))
    return actor


def orphans(conn: Connection, lease: leases.Lease, alive: Sequence[str]) -> list[Job]:
    """The running jobs other than these. A later owner's jobs are not among them."""
    orphaned = jobs.c.state == "running", jobs.c.lease_fence <= lease.fence, jobs.c.id.not_in(alive)
    return [Job(**row) for row in conn.execute(_JOBS.where(jobs.c.server_id == lease.server_id, *orphaned)).mappings()]


def abandon(conn: Connection, server_id: str, reason: Reason, now: datetime) -> None:
    """So that a job does not start by surprise when its server comes back."""
    unfinished = select(jobs.c.id).where(jobs.c.server_id == server_id, jobs.c.state.in_(UNFINISHED))
    for job_id in conn.scalars(unfinished.with_for_update(key_share=True)).all():
        _end(conn, job_id, ("interrupted", reason), now)


def abandon_rewrites(conn: Connection, lease: leases.Lease, reason: Reason, now: datetime) -> None:
    """Ends every queued VACUUM FULL that has no deadline to end it."""
    leases.require(conn, lease)
    queued = _JOBS.where(jobs.c.server_id == lease.server_id, jobs.c.state == "queued")
    for row in conn.execute(queued.with_for_update(key_share=True)).all():
        if row.options.full and not row.deadline:
            _end(conn, row.id, ("interrupted", reason), now)


def of_backends(
    conn: Connection, server_id: str, backends: Collection[tuple[int, datetime]]
) -> dict[tuple[int, datetime], str]:
    """The jobs that had these backends, each a pid and a start time."""
    query = select(job_backends).join(jobs).where(jobs.c.server_id == server_id)
    rows = conn.execute(query.where(job_backends.c.started_at.in_([started_at for _, started_at in backends])))
    return {(row.pid, row.started_at): row.job_id for row in rows}
