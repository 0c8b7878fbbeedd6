"""The people who may sign in. The last admin can be neither removed nor demoted."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from pgvac.domain.access.access import ProviderIdentity, Role, User
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.access import password_tries
from pgvac.store.db.schema import sessions, users

_USERS: Select[*tuple[Any, ...]] = select(
    *users.c["id", "name", "role", "created_at"], users.c.subject.is_not(None).label("single_sign_on")
)


def list_all(conn: Connection) -> list[User]:
    return [User(*row) for row in conn.execute(_USERS.order_by(users.c.name))]


def get(conn: Connection, user_id: str) -> User:
    row = conn.execute(_USERS.where(users.c.id == user_id)).first()
    if row is None:
        raise NotFound("There is no such user.", "They may have been removed.")
    return User(*row)


def with_password(conn: Connection, name: str) -> tuple[User | None, str | None]:
    row = conn.execute(_USERS.add_columns(users.c.password_hash).where(users.c.name == name)).first()
    return (None, None) if row is None else (User(*row[:-1]), row[-1])


def any_exist(conn: Connection) -> bool:
    return conn.execute(_USERS.limit(1)).first() is not None


def add(
    conn: Connection,
    user: User,
    password_hash: str | None,
    subject: str | None = None,
    confirmed_until: datetime | None = None,
) -> None:
    row = {name: value for name, value in vars(user).items() if name in users.c}
    row |= {"password_hash": password_hash, "subject": subject, "confirmed_until": confirmed_until}
    try:
        conn.execute(insert(users).values(row))
    except IntegrityError:
        raise Conflict(f'There is already a user named "{user.name}".', "Choose another name.", field="name") from None


def admit(
    conn: Connection, identity: ProviderIdentity, new_id: str, now: datetime, tokens_work_until: datetime
) -> tuple[User | None, Role | None]:
    """Adds or updates a single sign-on user, and returns them with the role that they had before.

    A user whose groups carry no role is signed out and returned as None. Their row stays, since the cause may be a
    mistake in the provider or in the flags.
    """
    this_user = users.c.subject == identity.subject
    known = conn.execute(select(*users.c["id", "role", "confirmed_until"]).where(this_user).with_for_update()).first()
    if identity.role is None:
        if known:
            conn.execute(delete(sessions).where(sessions.c.user_id == known.id))
            conn.execute(update(users).where(this_user).values(confirmed_until=now))
        return None, known.role if known else None
    # People can often choose their own name at the provider, so a matching name never gives access to an account.
    same_name, _ = with_password(conn, identity.name)
    if known is None:
        if same_name:
            raise Conflict(f'pgvac has another user named "{identity.name}".', "An admin can remove that one.")
        user = User(new_id, identity.name, identity.role, now, single_sign_on=True)
        add(conn, user, None, subject=identity.subject, confirmed_until=tokens_work_until)
        return user, None
    name = users.c.name if same_name else identity.name
    tokens_work_until = max(tokens_work_until, known.confirmed_until)  # The upgrade from 0.1.0 gave longer.
    conn.execute(
        update(users).where(this_user).values(name=name, role=identity.role, confirmed_until=tokens_work_until)
    )
    return get(conn, known.id), known.role


def _require_another_admin(conn: Connection, user_id: str) -> None:
    admins = conn.scalars(select(users.c.id).where(users.c.role == "admin").with_for_update()).all()
    if list(admins) == [user_id]:
        raise Conflict("This is the only admin.", "Make another user an admin first.")


def edit(conn: Connection, user_id: str, role: Role | None, password_hash: str | None) -> User:
    """A new password signs the user out everywhere, and lifts any lock that wrong passwords put on their name."""
    if (user := get(conn, user_id)).single_sign_on:
        raise Conflict(
            "This user signs in through the provider, which decides their role.", "Change their groups there."
        )
    statement = update(users).where(users.c.id == user_id)
    if role:
        if role != "admin":
            _require_another_admin(conn, user_id)
        conn.execute(statement.values(role=role))
    if password_hash:
        conn.execute(statement.values(password_hash=password_hash))
        conn.execute(delete(sessions).where(sessions.c.user_id == user_id))
        password_tries.forget(conn, user.name)
    return get(conn, user_id)


def remove(conn: Connection, user_id: str) -> User:
    user = get(conn, user_id)
    _require_another_admin(conn, user_id)
    conn.execute(delete(users).where(users.c.id == user_id))
    return user
