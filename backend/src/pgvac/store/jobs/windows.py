"""Maintenance windows, and what came of each opening."""

from sqlalchemy import Connection, delete, insert, select

from pgvac.domain.jobs.jobs import UNFINISHED
from pgvac.domain.jobs.windows import Opening, Window
from pgvac.domain.problems import Conflict, JobAlreadyStarted, NotFound
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import openings, windows
from pgvac.store.jobs import jobs
from pgvac.store.jobs.jobs import JobEntry

MAX_WINDOWS = 100
_OPENINGS_SEARCHED = 50


def of_server(conn: Connection, server_id: str) -> list[Window]:
    stored: list[Window] = list(conn.scalars(select(windows.c.document).where(windows.c.server_id == server_id)))
    return sorted(stored, key=lambda window: window.name)


def get(conn: Connection, server_id: str, window_id: str) -> Window:
    for window in of_server(conn, server_id):
        if window.id == window_id:
            return window
    raise NotFound(
        "There is no such maintenance window.", "It may have been removed. See the server's list of windows."
    )


def save(conn: Connection, window: Window) -> None:
    other_names = [other.name for other in of_server(conn, window.server_id) if other.id != window.id]
    if window.name in other_names:
        raise Conflict(f'This server already has a window "{window.name}".', "Choose another name.", field="name")
    if len(other_names) >= MAX_WINDOWS:
        raise Conflict(f"This server already has {MAX_WINDOWS} windows.", "Remove one.")
    upsert(conn, windows, [{"id": window.id, "server_id": window.server_id, "document": window}])


def remove(conn: Connection, window_id: str) -> None:
    conn.execute(delete(windows).where(windows.c.id == window_id))


def list_openings(conn: Connection, window_id: str, limit: int, offset: int = 0) -> tuple[list[Opening], int]:
    query = select(openings.c.document).where(openings.c.window_id == window_id)
    page = query.order_by(openings.c.opens_at.desc()).limit(limit).offset(offset)
    return list(conn.scalars(page)), count(conn, query)


def require_idle(conn: Connection, window_id: str) -> None:
    recent, _ = list_openings(conn, window_id, _OPENINGS_SEARCHED)
    job_id = next((opening.job_id for opening in recent if opening.job_id), None)
    if job_id and jobs.get(conn, job_id).state in UNFINISHED:
        raise JobAlreadyStarted("The window's last job has not ended.", "Wait for it, or cancel it.", job_id)


def add_opening(conn: Connection, window: Window, opening: Opening, entry: JobEntry | None) -> None:
    """Stores the opening together with its job, so that a crash leaves both or neither."""
    jobs.lock_queue(conn, window.server_id)
    if get(conn, window.server_id, window.id) != window:
        raise Conflict("The window was edited meanwhile.", "Try again.")
    same_opening = openings.c.window_id == window.id, openings.c.opens_at == opening.opens_at
    if conn.execute(select(openings.c.window_id).where(*same_opening)).first():
        return
    if entry:
        require_idle(conn, window.id)
        jobs.add(conn, entry)
    conn.execute(insert(openings).values(window_id=window.id, opens_at=opening.opens_at, document=opening))
