"""Text that the store keeps encrypted with the secret key, and opens for whoever reads it."""

from typing import Protocol

from sqlalchemy import Connection

from pgvac.domain.problems import Unavailable


class Sealer(Protocol):
    def seal(self, text: str) -> str: ...

    def open(self, sealed: str) -> str: ...


def _sealer(conn: Connection) -> Sealer:
    sealer: Sealer = conn.get_execution_options()["sealer"]
    return sealer


def seal(conn: Connection, text: str | None) -> str | None:
    return None if text is None else _sealer(conn).seal(text)


def unseal(conn: Connection, sealed: str | None) -> str | None:
    """None if its key is lost, which must cost nothing but this text."""
    try:
        return None if sealed is None else _sealer(conn).open(sealed)
    except Unavailable:
        return None
