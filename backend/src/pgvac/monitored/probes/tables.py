"""Every table of one database, with the counters and settings that decide its next vacuum."""

from collections import defaultdict
from datetime import datetime

from psycopg.rows import DictRow

from pgvac.domain.problems import Conflict, OtherServer
from pgvac.domain.reloption_catalog import SETTING_NAMES
from pgvac.domain.reloptions import Setting
from pgvac.domain.setting_catalog import TUNABLES
from pgvac.domain.sweep import CatalogRow, Sweep
from pgvac.domain.tables import Index, Maintenance, Reading
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_DATABASE = query("database")
_TABLES = query("tables")
_INDEXES = query("indexes")
_HAS_RELALLFROZEN = "SELECT FROM pg_attribute WHERE attrelid = 'pg_class'::regclass AND attname = 'relallfrozen'"


def options_of(reloptions: list[str] | None) -> dict[str, str]:
    return {name: text for name, _, text in (option.partition("=") for option in reloptions or ())}


def require_same_server(reached_started_at: datetime, server_started_at: datetime) -> None:
    """A pooler or a host list can lead to another server."""
    if reached_started_at != server_started_at:
        raise OtherServer(
            "This connection reached a different server from the one being watched, or it has just restarted.",
            "Make sure that every connection string of this server leads to the same instance.",
        )


def require_same_database(row: DictRow, database_oid: int, server_started_at: datetime) -> None:
    require_same_server(row["server_started_at"], server_started_at)
    if row["oid"] != database_oid:
        raise Conflict("The database was dropped or renamed, and another has its name.", "Reload the table list.")


def _maintenance(row: DictRow, kind: str) -> Maintenance:
    return Maintenance(*(row.pop(f"{kind}_{part}") for part in ("manual_at", "auto_at", "manual_count", "auto_count")))


def _catalog_row(row: DictRow) -> CatalogRow:
    vacuums, analyzes = _maintenance(row, "vacuum"), _maintenance(row, "analyze")
    row["options"] = options_of(row["options"])
    return CatalogRow(vacuums=vacuums, analyzes=analyzes, **row)


async def read_tables(session: Session, database_oid: int, server_started_at: datetime) -> Sweep:
    [database] = await session.fetch(_DATABASE, {"names": [*SETTING_NAMES, *TUNABLES]})
    require_same_database(database, database_oid, server_started_at)
    relallfrozen = "c.relallfrozen" if await session.fetch(_HAS_RELALLFROZEN) else "NULL"
    rows = await session.fetch(_TABLES.format(relallfrozen=relallfrozen))
    indexes = defaultdict(list)
    for row in await session.fetch(_INDEXES):
        table_oid = row.pop("table_oid")
        indexes[table_oid].append(Index(**row))
    settings = {name: Setting(*parts) for name, parts in database["settings"].items()}
    return Sweep(
        database_oid=database_oid,
        reading=Reading(
            database["at"],
            database["next_xid"],
            database["next_multixact"],
            settings,
            database["block_size"],
            database["has_extension"],
        ),
        standby=database["standby"],
        rows=[_catalog_row(row) for row in rows],
        indexes=indexes,
    )
