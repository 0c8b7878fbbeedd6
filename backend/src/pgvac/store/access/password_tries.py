"""Passwords that were tried lately and were not right. Consoles that share a store share the limits."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, insert, select

from pgvac.domain.problems import TooMany
from pgvac.domain.words import span
from pgvac.store.db.schema import password_tries as tries

WITHIN = timedelta(minutes=15)
# One address alone cannot lock a user out for everyone else.
FOR_BOTH, FOR_AN_ADDRESS, FOR_A_NAME = 10, 100, 100


def add(conn: Connection, try_id: str, name_digest: str, address: str, now: datetime) -> None:
    """Before the password is checked, so that tries sent at once count too."""
    named, addressed = tries.c.name_digest == name_digest, tries.c.address == address
    for same, most in ((named & addressed, FOR_BOTH), (addressed, FOR_AN_ADDRESS), (named, FOR_A_NAME)):
        recent = select(tries.c.at).where(same, tries.c.at > now - WITHIN).order_by(tries.c.at.desc())
        if first_at := conn.scalar(recent.offset(most - 1).limit(1)):
            wait_s = int((first_at + WITHIN - now).total_seconds()) + 1
            raise TooMany("There were too many wrong passwords.", f"Try again in {span(wait_s)}.", wait_s)
    conn.execute(insert(tries).values(id=try_id, name_digest=name_digest, address=address, at=now))


def forgive(conn: Connection, name_digest: str, address: str) -> None:
    conn.execute(delete(tries).where(tries.c.name_digest == name_digest, tries.c.address == address))


def expire(conn: Connection, now: datetime) -> None:
    conn.execute(delete(tries).where(tries.c.at <= now - WITHIN))
