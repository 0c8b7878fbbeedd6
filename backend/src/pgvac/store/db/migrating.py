"""Brings a store's schema up to date, in one transaction."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from pgvac.domain.problems import Conflict, NotFound

_LOCK = 0x70677661


class NoStore(NotFound):
    def __init__(self, place: object) -> None:
        super().__init__(f"There is no store in {place}.", "Give the console's --data-dir or --store.")


def migrate(conn: Connection, create: bool) -> None:
    """On SQLite, the connection must have foreign keys off. This function checks them at the end."""
    if conn.dialect.name == "postgresql":
        conn.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", "pgvac.store:migrations")
    revision = MigrationContext.configure(conn).get_current_revision
    before = revision()
    if before is None and not create:
        raise NoStore(f"database {conn.engine.url.database}")
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise Conflict("The store was written by a newer pgvac.", "Upgrade this one; a store cannot go back.") from None
    unchecked = conn.dialect.name == "sqlite" and revision() != before
    if unchecked and (orphan := conn.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise Conflict(
            f"An upgrade would leave rows of {orphan.table} without their row of {orphan.parent}.",
            "The store is unchanged. Go back to the earlier pgvac.",
        )
