"""Lets a query identify TimescaleDB's hypertables, whether or not the database has the extension."""

from pgvac.monitored.connection import Session

_CATALOG_IS_READABLE = (
    "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE n.nspname = '_timescaledb_catalog' AND c.relname = 'hypertable'"
    " AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')"
)
_HYPERTABLE_OIDS = (
    "SELECT hc.oid FROM _timescaledb_catalog.hypertable h JOIN pg_namespace hn ON hn.nspname = h.schema_name"
    " JOIN pg_class hc ON hc.relnamespace = hn.oid AND hc.relname = h.table_name"
)


async def has_timescaledb(session: Session) -> bool:
    return bool(await session.fetch(_CATALOG_IS_READABLE))


def hypertable_oids(installed: bool) -> str:
    """Returns a subquery that lists the hypertables' OIDs."""
    return _HYPERTABLE_OIDS if installed else "SELECT 0::oid"
