"""The tables of one database, with the counters and settings that decide their next vacuum.

The server hashes each table's row and its indexes' rows into a fingerprint. Only tables with a new one are fetched.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from operator import itemgetter

from psycopg.rows import DictRow

from pgvac.domain.settings.reloption_catalog import SETTING_NAMES
from pgvac.domain.settings.reloptions import Setting
from pgvac.domain.settings.setting_catalog import TUNABLES
from pgvac.domain.tables.sweep import CatalogRow, Sweep
from pgvac.domain.tables.tables import DatabaseReading, Index, Maintenance
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.hypertables import has_timescaledb, hypertable_oids
from pgvac.monitored.same_server import require_same_database

_DATABASE = query("tables/database")
_TABLES = query("tables/tables")
_INDEXES = query("tables/indexes")
_HAS_RELALLFROZEN = "SELECT FROM pg_attribute WHERE attrelid = 'pg_class'::regclass AND attname = 'relallfrozen'"
_FINGERPRINTS = (
    "SELECT array_agg(r.{key}::int8) AS oids, array_agg(hash_record_extended(r, 0)) AS hashes FROM ({rows}) r"
)
# OFFSET keeps the counters from being read once for the row and again for its hash.
_ROWS = (
    "SELECT r.*, hash_record_extended(r, 0) AS hash"
    " FROM (SELECT * FROM ({rows}) a WHERE {key} = ANY (%(oids)s::oid[]) OFFSET 0) r"
)


_VACUUMS, _ANALYZES = (
    itemgetter(*(f"{kind}_{part}" for part in ("manual_at", "auto_at", "manual_count", "auto_count")))
    for kind in ("vacuum", "analyze")
)
# Passing a row as keyword arguments takes several times as long.
_TABLE_FIELDS = itemgetter(*CatalogRow._fields)
_INDEX_FIELDS = itemgetter(*(field.name for field in fields(Index)))


def options_of(reloptions: list[str] | None) -> dict[str, str]:
    return dict(option.partition("=")[::2] for option in reloptions) if reloptions else {}


def _catalog_row(row: DictRow, indexes: list[Index], fingerprint: int) -> CatalogRow:
    row["vacuums"], row["analyzes"] = Maintenance(*_VACUUMS(row)), Maintenance(*_ANALYZES(row))
    row["indexes"], row["fingerprint"] = indexes, fingerprint
    for name in ("options", "owner_options", "toast_options"):
        row[name] = options_of(row[name])
    return CatalogRow._make(_TABLE_FIELDS(row))


async def begin_sweep(session: Session, database_oid: int, server_started_at: datetime) -> Sweep:
    [database] = await session.fetch(_DATABASE, {"names": [*SETTING_NAMES, *TUNABLES]})
    require_same_database(database, database_oid, server_started_at)
    settings = {name: Setting(*parts) for name, parts in database["settings"].items()}
    reading = DatabaseReading(
        database["at"],
        database["next_xid"],
        database["next_multixact"],
        settings,
        database["block_size"],
        database["has_extension"],
    )
    return Sweep(
        database_oid,
        reading,
        database["standby"],
        bool(await session.fetch(_HAS_RELALLFROZEN)),
        has_timescaledb=await has_timescaledb(session),
    )


def _tables(sweep: Sweep) -> str:
    return _TABLES.format(
        relallfrozen="c.relallfrozen" if sweep.counts_frozen_pages else "NULL",
        hypertables=hypertable_oids(sweep.has_timescaledb),
    )


async def read_fingerprints(session: Session, sweep: Sweep) -> dict[int, int]:
    """Of every table, by OID."""
    [tables] = await session.fetch(_FINGERPRINTS.format(key="oid", rows=_tables(sweep)))
    [indexes] = await session.fetch(_FINGERPRINTS.format(key="table_oid", rows=_INDEXES))
    salt = sweep.salt
    found = {oid: hashed ^ salt for oid, hashed in zip(tables["oids"], tables["hashes"], strict=True)}
    for oid, hashed in zip(indexes["oids"], indexes["hashes"], strict=True):
        if oid in found:
            found[oid] ^= hashed
    return found


async def read_rows(session: Session, sweep: Sweep, oids: Sequence[int]) -> list[CatalogRow]:
    """Of those that still exist."""
    wanted, salt = {"oids": "{" + ",".join(map(str, oids)) + "}"}, sweep.salt
    rows = await session.fetch(_ROWS.format(key="oid", rows=_tables(sweep)), wanted)
    indexes: dict[int, list[Index]] = defaultdict(list)
    hashes: dict[int, int] = defaultdict(lambda: salt)
    for row in await session.fetch(_ROWS.format(key="table_oid", rows=_INDEXES) + " ORDER BY oid", wanted):
        oid = row["table_oid"]
        hashes[oid] ^= row["hash"]
        indexes[oid].append(Index(*_INDEX_FIELDS(row)))
    return [_catalog_row(row, indexes[row["oid"]], hashes[row["oid"]] ^ row["hash"]) for row in rows]
