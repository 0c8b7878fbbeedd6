"""Jobs and their output. Every change of state is a compare-and-set."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime

from sqlalchemy import Connection, insert, select, update

from pgvac.domain.jobs import Job, JobState, OutputLine, Step, overall_state, unfinished_as
from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.store import leases
from pgvac.store.engine import count, upsert
from pgvac.store.schema import job_backends, job_output, jobs

MAX_QUEUED = 1000
_JOBS = select(*(jobs.c[field.name] for field in fields(Job)))


def add(conn: Connection, job: Job) -> None:
    if count(conn, _JOBS.where(jobs.c.server_id == job.server_id, jobs.c.state == "queued")) >= MAX_QUEUED:
        raise Conflict(f"This server already has {MAX_QUEUED:,} jobs queued.", "Wait for some to end, or cancel some.")
    conn.execute(insert(jobs).values(vars(job)))


def get(conn: Connection, job_id: str, lock: bool = False) -> Job:
    query = _JOBS.where(jobs.c.id == job_id)
    row = conn.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise NotFound("There is no such job.", "Take ids from the server's job list.")
    return Job(*row)


def page(conn: Connection, server_id: str, state: JobState | None, limit: int, offset: int) -> tuple[list[Job], int]:
    query = _JOBS.where(jobs.c.server_id == server_id)
    if state:
        query = query.where(jobs.c.state == state)
    rows = conn.execute(query.order_by(jobs.c.created_at.desc(), jobs.c.id).limit(limit).offset(offset))
    return [Job(*row) for row in rows], count(conn, query)


def any_in(conn: Connection, server_id: str, *states: JobState) -> bool:
    found = select(jobs.c.id).where(jobs.c.server_id == server_id, jobs.c.state.in_(states))
    return conn.execute(found.limit(1)).first() is not None


def claim(conn: Connection, lease: leases.Lease, now: datetime) -> Job | None:
    """Takes the oldest queued job, if there is one."""
    leases.require(conn, lease)
    queued = jobs.c.server_id == lease.server_id, jobs.c.state == "queued"
    oldest = select(jobs.c.id).where(*queued).order_by(jobs.c.created_at).limit(1).scalar_subquery()
    claimed = update(jobs).where(jobs.c.id == oldest, *queued)
    job_id = conn.scalar(claimed.values(state="running", started_at=now, lease_fence=lease.fence).returning(jobs.c.id))
    return None if job_id is None else get(conn, job_id)


def _update_own(conn: Connection, lease: leases.Lease, job_id: str, **values: object) -> None:
    leases.require(conn, lease)
    own = jobs.c.id == job_id, jobs.c.state == "running", jobs.c.lease_fence == lease.fence
    if conn.execute(update(jobs).where(*own).values(values)).rowcount != 1:
        raise leases.LeaseLost


def set_backend(conn: Connection, lease: leases.Lease, job_id: str, pid: int, started_at: datetime) -> None:
    _update_own(conn, lease, job_id, state="running")
    upsert(conn, job_backends, [{"job_id": job_id, "started_at": started_at, "pid": pid}])


def set_steps(conn: Connection, lease: leases.Lease, job_id: str, steps: Sequence[Step]) -> None:
    _update_own(conn, lease, job_id, steps=tuple(steps))


def finish(conn: Connection, lease: leases.Lease, job_id: str, steps: Sequence[Step], now: datetime) -> None:
    _update_own(conn, lease, job_id, steps=tuple(steps), state=overall_state(steps), ended_at=now)


def _end_early(conn: Connection, job: Job, state: JobState, reason: Reason, now: datetime) -> None:
    steps = unfinished_as(job.steps, state, reason, now)
    conn.execute(update(jobs).where(jobs.c.id == job.id).values(state=overall_state(steps), steps=steps, ended_at=now))


def request_cancel(conn: Connection, job_id: str, actor: str, now: datetime) -> Job:
    """A queued job ends here; a running one is ended by its executor."""
    job = get(conn, job_id, lock=True)
    if job.state not in ("queued", "running", "cancelled"):
        raise Conflict(f"The job has already ended ({job.state}).", "There is nothing to cancel.")
    if job.cancelled_by is None:
        conn.execute(update(jobs).where(jobs.c.id == job_id).values(cancelled_by=actor))
    if job.state == "queued":
        _end_early(conn, job, "cancelled", Reason(f"Cancelled by {actor}.", None), now)
    return get(conn, job_id)


def cancelled_by(conn: Connection, job_id: str) -> str | None:
    actor: str | None = conn.scalar(select(jobs.c.cancelled_by).where(jobs.c.id == job_id))
    return actor


def orphans(
    conn: Connection, lease: leases.Lease, alive: Sequence[str]
) -> list[tuple[str, int | None, datetime | None]]:
    """The running jobs other than these, with their latest backends. A later owner's jobs are not among them."""
    orphaned = jobs.c.state == "running", jobs.c.lease_fence <= lease.fence, jobs.c.id.not_in(alive)
    query = select(jobs.c.id, *job_backends.c["pid", "started_at"]).outerjoin_from(jobs, job_backends)
    rows = conn.execute(query.where(jobs.c.server_id == lease.server_id, *orphaned).order_by(job_backends.c.started_at))
    return list({row.id: (row.id, row.pid, row.started_at) for row in rows}.values())


def interrupt(conn: Connection, lease: leases.Lease, job_id: str, reason: Reason, now: datetime) -> None:
    leases.require(conn, lease)
    if (job := get(conn, job_id, lock=True)).state == "running":
        _end_early(conn, job, "interrupted", reason, now)


def abandon(conn: Connection, server_id: str, reason: Reason, now: datetime) -> None:
    """So that a job does not start by surprise when its server comes back."""
    unfinished = _JOBS.where(jobs.c.server_id == server_id, jobs.c.state.in_(("queued", "running")))
    for row in conn.execute(unfinished.with_for_update(key_share=True)).all():
        _end_early(conn, Job(*row), "interrupted", reason, now)


def of_backends(
    conn: Connection, server_id: str, backends: Collection[tuple[int, datetime]]
) -> dict[tuple[int, datetime], str]:
    """The jobs that had these backends, each a pid and a start time."""
    query = select(job_backends).join(jobs).where(jobs.c.server_id == server_id)
    rows = conn.execute(query.where(job_backends.c.started_at.in_([started_at for _, started_at in backends])))
    return {(row.pid, row.started_at): row.job_id for row in rows}


def add_output(conn: Connection, job_id: str, position: int, lines: Sequence[OutputLine]) -> None:
    rows = [{"job_id": job_id, "position": n, **vars(line)} for n, line in enumerate(lines, start=position)]
    upsert(conn, job_output, rows)


def output(conn: Connection, job_id: str) -> list[OutputLine]:
    get(conn, job_id)
    lines = select(*job_output.c["at", "severity", "text"]).where(job_output.c.job_id == job_id)
    return [OutputLine(*row) for row in conn.execute(lines.order_by(job_output.c.position))]
