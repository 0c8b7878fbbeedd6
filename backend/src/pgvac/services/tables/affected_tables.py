"""Finds all that a job's statements reach, and brings the store up to date where the server has moved on."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence

from pgvac.domain.problems import Problem
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables.affected_tables import AffectedTables, visits_to_children
from pgvac.domain.tables.tables import Database, Table
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.tables.affected_tables import read_lineages
from pgvac.services.console import Console
from pgvac.services.tables import sweeps
from pgvac.store.db.engine import Store
from pgvac.store.tables import families, tables


async def _descendants(store: Store, server_id: str, table: Table) -> list[Table]:
    is_parent = table.kind == "partitioned" or table.children
    return await store.read(families.descendants, server_id, table) if is_parent else []


async def reach_of(store: Store, server: Server, table: Table, only: bool) -> AffectedTables:
    if not (visits := visits_to_children(table, only, reached(server).version_num)):
        return AffectedTables(table)
    return AffectedTables(table, tuple(await _descendants(store, server.id, table)), visits)


async def _has_moved_on(console: Console, server: Server, database: Database, chosen: Sequence[Table]) -> bool:
    async with (
        console.request_slot(server),
        connect(console.vault.open(server.sealed_dsn), database=database.name) as session,
    ):
        lineages = await read_lineages(session, [table.key.oid for table in chosen])
    for table in chosen:
        family = table, *await _descendants(console.store, server.id, table)
        known = {one.key.oid: (one.schema, one.name) for one in family}
        # A table that is gone is skipped when its step comes.
        if lineages.get(table.key.oid, known) != known:
            return True
    return False


async def catch_up(console: Console, server: Server, table_ids: Sequence[str]) -> bool:
    """Sweeps each database in which one of these was renamed, or gained or lost a child. True if there was one."""
    chosen: dict[int, list[Table]] = defaultdict(list)
    databases, swept = {}, False
    for table_id in dict.fromkeys(table_ids):
        table, database = await console.store.read(tables.get, server.id, table_id)
        chosen[database.oid].append(table)
        databases[database.oid] = database
    for oid, database in databases.items():
        # Each step checks again before it acts, so a job can be queued while the server has no connection to spare.
        with contextlib.suppress(Problem):
            if await _has_moved_on(console, server, database, chosen[oid]):
                await sweeps.sweep(console, server, database)
                swept = True
    return swept
