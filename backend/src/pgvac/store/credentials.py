"""Sessions, API tokens and set-up links, each found by the digest of its secret."""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, or_, select

from pgvac.domain.access import Caller, Token, User, weaker
from pgvac.domain.problems import Forbidden, NotFound
from pgvac.store import users as user_rows
from pgvac.store.schema import sessions, setup_links, tokens, users

_TOKENS = select(
    *tokens.c["id", "name", "role", "user_id"], users.c.name.label("user_name"), *tokens.c["created_at", "expires_at"]
).join_from(tokens, users)


def add_session(conn: Connection, digest: str, user_id: str, expires_at: datetime) -> None:
    conn.execute(insert(sessions).values(digest=digest, user_id=user_id, expires_at=expires_at))


def remove_session(conn: Connection, digest: str) -> None:
    conn.execute(delete(sessions).where(sessions.c.digest == digest))


def session_caller(conn: Connection, digest: str, now: datetime) -> Caller | None:
    query = select(*users.c["name", "role", "id", "subject"]).join_from(sessions, users)
    row = conn.execute(query.where(sessions.c.digest == digest, sessions.c.expires_at > now)).first()
    return None if row is None else Caller(row.name, row.role, row.id, "session", row.subject is not None)


def add_token(conn: Connection, token: Token, digest: str) -> None:
    row = {name: value for name, value in vars(token).items() if name != "user_name"}
    conn.execute(insert(tokens).values(digest=digest, **row))


def token_caller(conn: Connection, digest: str, now: datetime) -> Caller | None:
    """A token never does more than its owner may do today."""
    unexpired = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > now)
    query = _TOKENS.add_columns(users.c.role.label("user_role")).where(tokens.c.digest == digest, unexpired)
    row = conn.execute(query).first()
    return (
        None
        if row is None
        else Caller(f"{row.user_name} (token {row.name})", weaker(row.role, row.user_role), None, "token")
    )


def tokens_of(conn: Connection, user_id: str | None) -> list[Token]:
    """With no user named, everyone's."""
    query = _TOKENS if user_id is None else _TOKENS.where(tokens.c.user_id == user_id)
    return [Token(**row) for row in conn.execute(query.order_by(tokens.c.created_at.desc())).mappings()]


def remove_token(conn: Connection, token_id: str, user_id: str | None) -> None:
    this = delete(tokens).where(tokens.c.id == token_id)
    if conn.execute(this if user_id is None else this.where(tokens.c.user_id == user_id)).rowcount == 0:
        raise NotFound("There is no such token.", "Take ids from your token list.")


def replace_setup_link(conn: Connection, digest: str, expires_at: datetime) -> None:
    conn.execute(delete(setup_links))
    conn.execute(insert(setup_links).values(digest=digest, expires_at=expires_at))


def redeem_setup_link(conn: Connection, digest: str, admin: User, password_hash: str) -> User:
    """Spends the link on a new admin, or on taking over the user of that name."""
    link = setup_links.c.digest == digest, setup_links.c.expires_at > admin.created_at
    if conn.execute(delete(setup_links).where(*link)).rowcount == 0:
        raise Forbidden("This link was already used, or has expired.", "Run `pgvac admin-link` for a new one.")
    existing, _ = user_rows.with_password(conn, admin.name)
    if existing:
        return user_rows.edit(conn, existing.id, "admin", password_hash)
    user_rows.add(conn, admin, password_hash)
    return admin


def expire(conn: Connection, now: datetime) -> None:
    for table in (sessions, setup_links):
        conn.execute(delete(table).where(table.c.expires_at < now))
