"""Encrypts (seals) text with the secret key on its way into the store, and decrypts it on its way out."""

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
    """Returns None if the key is lost, so that only this text is missing and the rest of the row can be read."""
    try:
        return None if sealed is None else _sealer(conn).open(sealed)
    except Unavailable:
        return None
