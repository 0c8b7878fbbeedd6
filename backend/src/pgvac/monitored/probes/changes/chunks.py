"""Reads the TimescaleDB chunks that a change to a table's reloptions would also change."""

from pgvac.domain.changes.chunks import Chunk
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.hypertables import hypertable_oids
from pgvac.monitored.probes.tables.tables import options_with_toast

_QUERY = query("changes/chunks").format(hypertables=hypertable_oids(installed=True))
# This does not check that the role may read TimescaleDB's catalog. If the chunks are unknown, the change must fail.
_MAY_BE_HYPERTABLE = (
    "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE (n.nspname, c.relname) = ('_timescaledb_catalog', 'hypertable')"
    " AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = %(oid)s::int8::oid)"
)


async def read_chunks(session: Session, key: TableKey) -> list[Chunk]:
    """Only a hypertable has chunks. PostgreSQL itself never copies a reloption to a child table."""
    if not await session.fetch(_MAY_BE_HYPERTABLE, {"oid": key.oid}):
        return []
    chunks = []
    for row in await session.fetch(_QUERY, {"oid": key.oid}):
        raw_name = row["schema"], row["name"]
        ref = TableRef(str(key.beside(row["oid"])), *(part.decode(session.codec, "replace") for part in raw_name))
        chunks.append(Chunk(ref, raw_name, options_with_toast(row), row["toast_oid"] is not None))
    return chunks
