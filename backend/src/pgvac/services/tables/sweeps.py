"""Reads a database's tables into the store, on a connection that lasts no longer than the reading."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from pgvac.domain.problems import Problem
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables.sweep import Sweep, Swept, tables_of
from pgvac.domain.tables.tables import Database
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.servers.privileges import require_entry
from pgvac.monitored.probes.tables.tables import begin_sweep, read_fingerprints, read_rows
from pgvac.services.console import Console
from pgvac.services.restores import clusters
from pgvac.services.tables.restart_values import with_restart_values
from pgvac.store import clock_steps, sweeps
from pgvac.store.db.engine import StoreFailed, batches
from pgvac.store.horizon import activity
from pgvac.store.tables import databases, swept_tables

A = TypeVar("A")
B = TypeVar("B")

_REFRESH_PATIENCE_S = 3
TABLES_A_BATCH = 2000


async def _both(first: Awaitable[A], second: Awaitable[B]) -> tuple[A, B]:
    """Runs them at once. Neither is left running when the other fails."""
    one, other = asyncio.ensure_future(first), asyncio.ensure_future(second)
    await asyncio.gather(one, other, return_exceptions=True)
    return one.result(), other.result()


async def _read(session: Session, begun: Sweep, oids: list[int]) -> list[Swept]:
    return await asyncio.to_thread(tables_of, begun, await read_rows(session, begun, oids))


async def _sweep(console: Console, server: Server, database: Database) -> int:
    store, watch = console.store, await console.store.read(activity.find, server.id)
    last: list[Swept] = []

    new_timeline = await store.read(databases.on_new_timeline, server.id, database.oid)

    async def save(action: Callable[..., bool], swept: list[Swept], *gone: set[int]) -> None:
        async with console.storing_sweep:
            if new_timeline:
                await clusters.require_same_tables(console, server.id, swept)
            if await store.write(action, server.id, begun, swept, *gone):
                console.hub.announce("runs", server.id)

    dsn = console.vault.open(server.sealed_dsn)
    if (database.error or not database.reading) and database.name != reached(server).database:
        async with connect(dsn) as session:
            await require_entry(session, database.oid)
    async with connect(dsn, database=database.name) as session:
        swept_at = await store.read(databases.claimed_at, server.id, database.oid)
        begun = await begin_sweep(session, database.oid, reached(server).started_at)
        if swept_at and begun.reading.at < swept_at:
            await store.write(clock_steps.refile_sweeps, server.id, database, swept_at, begun.reading.at)
        begun = replace(
            begun, multixact_ceiling=watch.vitals.multixact_ceiling if watch else None, cluster=database.cluster
        )
        begun = await with_restart_values(console, server, session, database.name, begun)
        stored, found = await _both(
            store.read(swept_tables.fingerprints, server.id, begun), read_fingerprints(session, begun)
        )
        gone = stored.keys() - found.keys()
        for oids in batches(sorted(oid for oid, mark in found.items() if stored.get(oid) != mark), TABLES_A_BATCH):
            if batch := [one for one in last if one[0].kind != "partitioned"]:
                last = [one for one in last if one[0].kind == "partitioned"]
                _, swept = await _both(save(sweeps.save_batch, batch), _read(session, begun, oids))
            else:
                swept = await _read(session, begun, oids)
            gone |= {*oids} - {table.key.oid for table, _ in swept}
            last += swept
    await save(sweeps.save_last, last, gone)
    return len(found)


async def sweep(console: Console, server: Server, database: Database) -> int | None:
    """Gives the number of relations, or None if this database failed; the others carry on."""
    if server.capabilities is None:
        return None
    async with console.sweep_locks.setdefault((server.id, database.oid), asyncio.Lock()), console.visits[server.id]:
        try:
            relations = await _sweep(console, server, database)
        except StoreFailed:
            raise
        except Problem as problem:
            await console.store.write(databases.set_error, server.id, database.oid, problem.reason)
            console.hub.announce("servers", server.id)
            return None
    console.hub.announce("tables", server.id)
    console.hub.announce("servers", server.id)
    return relations


async def refresh(console: Console, server: Server, *wanted: Database) -> None:
    """Sweeps now, so that the caller's next read is current, or leaves it to the sweeper if that takes long."""
    rest = iter(wanted)

    async def in_turn() -> None:
        for database in rest:
            await sweep(console, server, database)

    try:
        async with asyncio.timeout(_REFRESH_PATIENCE_S):
            await _both(in_turn(), in_turn())  # A large or hung database does not hold up the others.
    except TimeoutError:
        for database in wanted:
            console.hub.announce("sweep_wanted", server.id, database.oid)
