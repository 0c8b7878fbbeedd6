"""Measures a table's space on request, and keeps the last result."""

from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.space.space import Space
from pgvac.monitored.connection import Refused, connect
from pgvac.monitored.probes.space.space import SCAN_SECONDS, read_space
from pgvac.services.console import Console
from pgvac.services.tables import sweeps
from pgvac.store.space import space
from pgvac.store.tables import tables

_LOCK_NOT_AVAILABLE, _CANCELLED = "55P03", "57014"


async def measure(console: Console, server: Server, table_id: str, exact: bool) -> Space:
    table, database = await console.store.read(tables.get, server.id, table_id)
    if table.kind in ("partitioned", "toast") or table.persistence == "temporary":
        instead = {"partitioned": "Measure its partitions.", "toast": "Measuring its table covers it."}.get(table.kind)
        raise Invalid("This relation cannot be measured by itself.", instead or "Only its own session can read it.")
    await sweeps.refresh(console, server, database)
    table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    # pg_monitor may run pgstattuple, but sees no column statistics. The role that acts usually owns the table.
    dsn = console.vault.open(server.sealed_dsn) if exact else console.action_dsn(server)
    pins = {"statement_timeout": f"{SCAN_SECONDS}s"}
    try:
        async with (
            console.request_slot(server),
            connect(dsn, database=database.name, purpose="measure", pins=pins) as session,
        ):
            found = await read_space(session, table, database.reading, reached(server).started_at, exact)
    except Refused as refusal:
        if refusal.sqlstate == _LOCK_NOT_AVAILABLE:
            raise Conflict("The table is locked, and pgvac does not queue for it.", "Try again later.") from None
        if refusal.sqlstate == _CANCELLED:
            hint = f"Each relation gets {SCAN_SECONDS} s. Run pgstattuple yourself, in a quiet hour."
            raise Conflict("The measurement was cancelled, or took too long.", hint) from None
        raise
    await console.store.write(space.save, server.id, table.key, found)
    return found
