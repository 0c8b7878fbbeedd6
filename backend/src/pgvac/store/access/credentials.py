"""Sessions, API tokens and set-up links, each looked up by the digest of its secret."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, delete, insert, or_, select, update

from pgvac.domain.access.access import Caller, Token, User, weaker, why_unusable
from pgvac.domain.problems import Forbidden, NotFound, Unauthenticated
from pgvac.store.access import users as user_rows
from pgvac.store.db.schema import sessions, setup_links, tokens, users

_LINK_SPENT = "This link was already used, or has expired.", "Run `pgvac admin-link` for a new one."
_TOKENS = select(
    *tokens.c["id", "name", "role", "user_id"],
    users.c.name.label("user_name"),
    *tokens.c["created_at", "expires_at"],
    users.c.confirmed_until.label("pauses_at"),
).join_from(tokens, users)


def add_session(conn: Connection, digest: str, user_id: str, expires_at: datetime) -> None:
    conn.execute(insert(sessions).values(digest=digest, user_id=user_id, expires_at=expires_at))


def remove_session(conn: Connection, digest: str) -> None:
    conn.execute(delete(sessions).where(sessions.c.digest == digest))


def session_caller(conn: Connection, digest: str, now: datetime) -> Caller | None:
    query = select(*users.c["name", "role", "id", "subject"]).join_from(sessions, users)
    row = conn.execute(query.where(sessions.c.digest == digest, sessions.c.expires_at > now)).first()
    return None if row is None else Caller(row.name, row.role, row.id, "session", row.subject is not None)


def add_token(conn: Connection, token: Token, digest: str) -> Token:
    row = {name: value for name, value in vars(token).items() if name in tokens.c}
    conn.execute(insert(tokens).values(digest=digest, **row))
    return get_token(conn, token.id, None)


def token_caller(conn: Connection, digest: str, now: datetime) -> Caller | None:
    """A token never has a stronger role than its owner has now."""
    row = conn.execute(_TOKENS.where(tokens.c.digest == digest)).mappings().first()
    if row is None:
        return None
    token = Token(**row)
    if reason := why_unusable(token, now):
        raise Unauthenticated(reason.detail, reason.hint)
    owner = user_rows.get(conn, token.user_id)
    return Caller(f"{owner.name} (token {token.name})", weaker(token.role, owner.role), None, "token")


def tokens_of(conn: Connection, user_id: str | None) -> list[Token]:
    """Returns one user's tokens, or everyone's if `user_id` is None."""
    query = _TOKENS if user_id is None else _TOKENS.where(tokens.c.user_id == user_id)
    return [Token(**row) for row in conn.execute(query.order_by(tokens.c.created_at.desc())).mappings()]


def get_token(conn: Connection, token_id: str, user_id: str | None) -> Token:
    """With a `user_id`, another user's token counts as not found."""
    row = conn.execute(_TOKENS.where(tokens.c.id == token_id)).mappings().first()
    if row is None or user_id not in (None, row["user_id"]):
        raise NotFound("There is no such token.", "It may have been revoked.")
    return Token(**row)


def renew_token(conn: Connection, token_id: str, user_id: str | None, expires_at: datetime | None) -> Token:
    token = get_token(conn, token_id, user_id)
    conn.execute(update(tokens).where(tokens.c.id == token_id).values(expires_at=expires_at))
    return replace(token, expires_at=expires_at)


def remove_token(conn: Connection, token_id: str, user_id: str | None) -> Token:
    token = get_token(conn, token_id, user_id)
    conn.execute(delete(tokens).where(tokens.c.id == token_id))
    return token


def end_all(conn: Connection, now: datetime) -> None:
    """Ends every session, link and token. Tokens only expire, so that those which are still wanted can be renewed."""
    for table in (sessions, setup_links):
        conn.execute(delete(table))
    unexpired = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > now)
    conn.execute(update(tokens).where(unexpired).values(expires_at=now))


def replace_setup_link(conn: Connection, digest: str, expires_at: datetime) -> None:
    conn.execute(delete(setup_links))
    conn.execute(insert(setup_links).values(digest=digest, expires_at=expires_at))


def require_setup_link(conn: Connection, digest: str, now: datetime) -> None:
    link = select(setup_links).where(setup_links.c.digest == digest, setup_links.c.expires_at > now)
    if conn.execute(link).first() is None:
        raise Forbidden(*_LINK_SPENT)


def redeem_setup_link(conn: Connection, digest: str, admin: User, password_hash: str) -> User:
    """Spends the link on a new admin, or on making the existing user of that name an admin with a new password."""
    link = setup_links.c.digest == digest, setup_links.c.expires_at > admin.created_at
    if conn.execute(delete(setup_links).where(*link)).rowcount == 0:
        raise Forbidden(*_LINK_SPENT)
    existing, _ = user_rows.with_password(conn, admin.name)
    if existing:
        return user_rows.edit(conn, existing.id, "admin", password_hash)
    user_rows.add(conn, admin, password_hash)
    return admin


def expire(conn: Connection, now: datetime) -> None:
    for table in (sessions, setup_links):
        conn.execute(delete(table).where(table.c.expires_at < now))
