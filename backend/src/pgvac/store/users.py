"""The people who may sign in. There is always an admin left."""

from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from pgvac.domain.access import Role, User
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store.schema import sessions, users

USERS = select(*users.c["id", "name", "role", "created_at"])


def every(conn: Connection) -> list[User]:
    return [User(*row) for row in conn.execute(USERS.order_by(users.c.name))]


def get(conn: Connection, user_id: str) -> User:
    row = conn.execute(USERS.where(users.c.id == user_id)).first()
    if row is None:
        raise NotFound("There is no such user.", "Take ids from the user list.")
    return User(*row)


def with_password(conn: Connection, name: str) -> tuple[User | None, str | None]:
    row = conn.execute(USERS.add_columns(users.c.password_hash).where(users.c.name == name)).first()
    return (None, None) if row is None else (User(*row[:-1]), row[-1])


def any_exist(conn: Connection) -> bool:
    return conn.execute(USERS.limit(1)).first() is not None


def add(conn: Connection, user: User, password_hash: str | None) -> None:
    try:
        conn.execute(insert(users).values(password_hash=password_hash, **vars(user)))
    except IntegrityError:
        raise Conflict(f'There is already a user named "{user.name}".', "Choose another name.") from None


def _keep_an_admin(conn: Connection, user_id: str) -> None:
    admins = conn.scalars(select(users.c.id).where(users.c.role == "admin").with_for_update()).all()
    if list(admins) == [user_id]:
        raise Conflict("This is the only admin.", "Make another user an admin first.")


def edit(conn: Connection, user_id: str, role: Role | None, password_hash: str | None) -> User:
    """A new password signs the user out everywhere."""
    this = update(users).where(users.c.id == user_id)
    if role:
        if role != "admin":
            _keep_an_admin(conn, user_id)
        conn.execute(this.values(role=role))
    if password_hash:
        conn.execute(this.values(password_hash=password_hash))
        conn.execute(delete(sessions).where(sessions.c.user_id == user_id))
    return get(conn, user_id)


def remove(conn: Connection, user_id: str) -> None:
    get(conn, user_id)
    _keep_an_admin(conn, user_id)
    conn.execute(delete(users).where(users.c.id == user_id))
