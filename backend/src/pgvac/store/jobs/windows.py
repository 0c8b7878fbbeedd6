"""Maintenance windows, and what came of each opening."""

from sqlalchemy import Connection, delete, insert, select

from pgvac.domain.jobs.jobs import UNFINISHED
from pgvac.domain.jobs.windows import Opening, Window
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.db.engine import count, upsert
from pgvac.store.db.schema import openings, windows
from pgvac.store.jobs import jobs
from pgvac.store.jobs.jobs import Entry

MOST = 100
_LOOKED_BACK_OVER = 50


def of_server(conn: Connection, server_id: str) -> list[Window]:
    found: list[Window] = list(conn.scalars(select(windows.c.document).where(windows.c.server_id == server_id)))
    return sorted(found, key=lambda window: window.name)


def get(conn: Connection, server_id: str, window_id: str) -> Window:
    if found := next((window for window in of_server(conn, server_id) if window.id == window_id), None):
        return found
    raise NotFound("There is no such window.", "Take ids from the server's list of windows.")


def save(conn: Connection, window: Window) -> None:
    others = [other.name for other in of_server(conn, window.server_id) if other.id != window.id]
    if window.name in others:
        raise Conflict(f'This server already has a window "{window.name}".', "Choose another name.")
    if len(others) >= MOST:
        raise Conflict(f"This server already has {MOST} windows.", "Remove one.")
    upsert(conn, windows, [{"id": window.id, "server_id": window.server_id, "document": window}])


def remove(conn: Connection, window_id: str) -> None:
    conn.execute(delete(windows).where(windows.c.id == window_id))


def past(conn: Connection, window_id: str, limit: int, offset: int = 0) -> tuple[list[Opening], int]:
    """Newest first."""
    query = select(openings.c.document).where(openings.c.window_id == window_id)
    return list(conn.scalars(query.order_by(openings.c.opens_at.desc()).limit(limit).offset(offset))), count(
        conn, query
    )


def require_idle(conn: Connection, window_id: str) -> None:
    job_id = next((one.job_id for one in past(conn, window_id, _LOOKED_BACK_OVER)[0] if one.job_id), None)
    if job_id and jobs.get(conn, job_id).state in UNFINISHED:
        raise Conflict("The job of its last opening has not ended.", "Wait for it, or cancel it.")


def add_opening(conn: Connection, window: Window, opening: Opening, entry: Entry | None) -> None:
    """With its job, so that a crash leaves both or neither."""
    jobs.lock_queue(conn, window.server_id)
    if get(conn, window.server_id, window.id) != window:
        raise Conflict("The window was edited meanwhile.", "Try again.")
    this = openings.c.window_id == window.id, openings.c.opens_at == opening.opens_at
    if conn.execute(select(openings.c.window_id).where(*this)).first():
        return
    if entry:
        require_idle(conn, window.id)
        jobs.add(conn, entry)
    conn.execute(insert(openings).values(window_id=window.id, opens_at=opening.opens_at, document=opening))
