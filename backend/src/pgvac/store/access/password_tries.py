"""Limits password guessing by counting recent wrong passwords. Consoles that share a store share the counts.

Names are stored as digests, since people sometimes type their password into the name field.
"""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from pgvac.domain.access.access import digest
from pgvac.domain.problems import TooManyAttempts
from pgvac.domain.words import duration
from pgvac.store.db.schema import password_tries

COUNTED_FOR = timedelta(minutes=15)
# The first limit is the lowest, so that one address cannot lock a user out for everyone else.
MAX_PER_NAME_AND_ADDRESS, MAX_PER_ADDRESS, MAX_PER_NAME = 10, 100, 100


def _has_name(name: str) -> ColumnElement[bool]:
    return password_tries.c.name_digest == digest(name)


def add(conn: Connection, try_id: str, name: str, address: str, now: datetime) -> None:
    """Counts a try before its password is checked, so that tries sent at the same time count too."""
    has_address, at = password_tries.c.address == address, password_tries.c.at
    or_reset = ", or ask an admin to set a new password for you"
    for matches, limit, alternative in (
        (has_address, MAX_PER_ADDRESS, ""),
        (_has_name(name) & has_address, MAX_PER_NAME_AND_ADDRESS, or_reset),
        (_has_name(name), MAX_PER_NAME, or_reset),
    ):
        newest_first = select(at).where(matches, at > now - COUNTED_FOR).order_by(at.desc())
        if oldest_counted := conn.scalar(newest_first.offset(limit - 1).limit(1)):
            wait_s = int((oldest_counted + COUNTED_FOR - now).total_seconds()) + 1
            raise TooManyAttempts(
                "There were too many wrong passwords.", f"Try again in {duration(wait_s)}{alternative}.", wait_s
            )
    conn.execute(insert(password_tries).values(id=try_id, name_digest=digest(name), address=address, at=now))


def forget(conn: Connection, name: str, address: str | None = None) -> None:
    """Forgets the tries of this name from one address, or from all."""
    statement = delete(password_tries).where(_has_name(name))
    conn.execute(statement if address is None else statement.where(password_tries.c.address == address))


def expire(conn: Connection, now: datetime) -> None:
    conn.execute(delete(password_tries).where(password_tries.c.at <= now - COUNTED_FOR))
