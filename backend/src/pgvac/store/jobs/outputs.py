"""The messages that the server sent while a job ran."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select

from pgvac.domain.jobs.jobs import OutputLine
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import job_output, jobs


def add(conn: Connection, job_id: str, first_position: int, lines: Sequence[OutputLine]) -> None:
    rows = [
        {"job_id": job_id, "position": position, **vars(line)} for position, line in enumerate(lines, first_position)
    ]
    upsert(conn, job_output, rows)


def line_count(conn: Connection, job_id: str) -> int:
    return count(conn, select(job_output.c.position).where(job_output.c.job_id == job_id))


def of_job(conn: Connection, job_id: str) -> list[OutputLine]:
    lines = select(*job_output.c["at", "severity", "text"]).where(job_output.c.job_id == job_id)
    return [OutputLine(*row) for row in conn.execute(lines.order_by(job_output.c.position))]


def expire(conn: Connection, oldest: datetime) -> None:
    conn.execute(delete(job_output).where(job_output.c.job_id.in_(select(jobs.c.id).where(jobs.c.ended_at < oldest))))
