"""Reads a database's tables into the store, on a connection that lasts no longer than the reading."""

import asyncio
from dataclasses import replace

from pgvac.domain.problems import Problem
from pgvac.domain.servers import Server
from pgvac.domain.sweep import tables_of
from pgvac.domain.tables import Database
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.tables import read_tables
from pgvac.services.console import Console
from pgvac.store import databases, sweeps, tables, watches

_REFRESH_PATIENCE_S = 3


async def sweep(console: Console, server: Server, database: Database) -> int | None:
    """Gives the number of relations read, or None if this database failed; the others carry on."""
    if server.capabilities is None:
        return None
    async with console.sweep_locks[server.id]:
        try:
            async with connect(console.vault.open(server.sealed_dsn), database=database.name) as session:
                found = await read_tables(session, database.oid, server.capabilities.started_at)
        except Problem as problem:
            await console.store.write(databases.set_error, server.id, database.oid, problem.reason)
            console.hub.announce("servers", server.id)
            return None
        if watch := await console.store.read(watches.find, server.id):
            found = replace(found, multixact_ceiling=watch.vitals.multixact_ceiling)
        swept = await asyncio.to_thread(lambda: tables.digested(tables_of(found)))
        counted_runs = await console.store.write(sweeps.save, server.id, database.oid, found.reading, swept)
    if counted_runs:
        console.hub.announce("runs", server.id)
    console.hub.announce("tables", server.id)
    console.hub.announce("servers", server.id)
    return len(found.rows)


async def refresh(console: Console, server: Server, *wanted: Database) -> None:
    """Sweeps now, so that the caller's next read is current, or leaves it to the sweeper if that takes long."""
    try:
        async with asyncio.timeout(_REFRESH_PATIENCE_S):
            for database in wanted:
                await sweep(console, server, database)
    except TimeoutError:
        for database in wanted:
            console.hub.announce("sweep_wanted", server.id, database.oid)
