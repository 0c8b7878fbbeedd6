"""Audit rows and settings with plain defaults, for tests that need no server."""

from pgvac.domain.changes.changes import Change
from pgvac.domain.settings.server_settings import Setting
from pgvac.domain.tables.tables import TableRef
from tests.support.values import at

TABLE = TableRef("1-2", "public", "orders")


def change(second, before, after, **fields):
    """Returns an applied change to TABLE, made at that second, which is also its id."""
    defaults = {"server_id": "s", "kind": "reloptions", "actor": "ada", "state": "applied", "summary": ""}
    defaults |= {"table": TABLE, "database": "shop"}
    return Change(id=str(second), created_at=at(second), before=before, after=after, **defaults | fields)


def settings_change(second, before, after, **fields):
    return change(second, before, after, **{"kind": "settings", "table": None, "database": None} | fields)


def setting(text, source="default", file=None, **fields):
    return Setting(text, source, file, **fields)
