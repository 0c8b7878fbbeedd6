"""Stores how far each file in a server's log folder has been read."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select, update

from pgvac.domain.runs.logged_runs import FollowedFolder
from pgvac.store.db.engine import batches, upsert
from pgvac.store.db.schema import log_files, servers


def bytes_read(conn: Connection, server_id: str) -> dict[str, int]:
    query = select(*log_files.c["fingerprint", "bytes_read"]).where(log_files.c.server_id == server_id)
    return {row.fingerprint: row.bytes_read for row in conn.execute(query)}


def set_bytes_read(conn: Connection, server_id: str, fingerprint: str, size: int) -> None:
    upsert(conn, log_files, [{"server_id": server_id, "fingerprint": fingerprint, "bytes_read": size}])


def forget(conn: Connection, server_id: str, fingerprints: Collection[str]) -> None:
    for batch in batches(fingerprints):
        conn.execute(delete(log_files).where(log_files.c.server_id == server_id, log_files.c.fingerprint.in_(batch)))


def following(conn: Connection, server_id: str) -> FollowedFolder | None:
    state: FollowedFolder | None = conn.scalar(select(servers.c.log_following).where(servers.c.id == server_id))
    return state


def set_following(conn: Connection, server_id: str, state: FollowedFolder | None) -> None:
    conn.execute(update(servers).where(servers.c.id == server_id).values(log_following=state))
