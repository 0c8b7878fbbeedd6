"""Follows a server's slots and subscriptions: on the collector's connection, and by visits to other databases."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from pgvac.domain.problems import Problem, Reason
from pgvac.domain.replication.replication import PoolSample, SubscribedTables
from pgvac.domain.replication.replication_state import Details, ReplicationState, advance
from pgvac.domain.servers.extension import home_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.loops.supervision import log
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.replication.replication import read_pools, read_replication, read_subscribed_tables
from pgvac.monitored.probes.servers.capabilities import require_extension
from pgvac.services.console import Console
from pgvac.store.db.leases import Lease
from pgvac.store.replication import replication
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_LIVELY_PERIOD_S, _QUIET_PERIOD_S, _EMPTY_PERIOD_S = 1.0, 3.0, 8.0
_TURN_S, _LONGEST_S = 0.05, 12.0
_VISIT_PERIOD_S = 4.0
# Each keeps the server's CPU time for reading the tables to about 0.3%.
_REST_PER_DATABASE_S, _REST_PER_TABLE_S = 8.0, 0.005
_NO_EXTENSION = Reason("The pool's workers are seen through extension pgvac.", "Create it from the Runs screen.")


class ReplicationPoller:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._lease = lease
        self._latest: ReplicationState | None = None
        self._found: Capabilities | None = None
        self._due_at = self._tables_due_at = -math.inf
        self._pools: dict[int, PoolSample] = {}
        self._pools_unknown: Reason | None = None
        self._tables: dict[int, SubscribedTables] = {}

    async def step(self, session: Session, found: Capabilities) -> None:
        if (began := time.monotonic()) < self._due_at:
            return
        store, self._found = self._console.store, found
        if self._latest is None and (stored := await store.read(replication.find, self._lease.server_id)):
            self._latest, self._tables = stored, stored.details.tables
        try:
            sample = await read_replication(session, found)
        except Refused as refusal:
            self._due_at = began + _LONGEST_S
            error = Reason(f"Replication cannot be read: {refusal}", refusal.reason.hint)
            log.warning("server %s: %s", self._lease.server_id, error.detail)
            if self._latest:
                await store.write(replication.save, self._lease, replace(self._latest, error=error))
            return
        if not (sample.subscriptions and found.parallel_apply):
            self._pools, self._pools_unknown = {}, None
        elif found.has_extension:
            async with self._reading_pools():
                self._pools = await read_pools(session)
        before = self._latest
        self._latest = advance(before, sample, Details(self._pools, self._pools_unknown, self._tables))
        empty = not (sample.slots or sample.subscriptions)
        if not (empty and before and not (before.sample.slots or before.sample.subscriptions or before.error)):
            await store.write(replication.save, self._lease, self._latest)
        period_s = _EMPTY_PERIOD_S if empty else _LIVELY_PERIOD_S if self._latest.lively else _QUIET_PERIOD_S
        # A little early, or it would miss the collector's turn.
        self._due_at = began + min(max(period_s, self._console.owned.in_turn(_TURN_S)), _LONGEST_S) - 0.1

    @contextlib.asynccontextmanager
    async def _reading_pools(self) -> AsyncIterator[None]:
        try:
            yield
            self._pools_unknown = None
        except Problem as problem:
            self._pools = {}
            self._pools_unknown = Reason(f"The pool's workers cannot be read: {problem}", problem.reason.hint)

    @contextlib.asynccontextmanager
    async def _visiting(self, database: str) -> AsyncIterator[Session]:
        server = await self._console.store.read(servers.get, self._lease.server_id)
        dsn = self._console.vault.open(server.sealed_dsn)
        async with self._console.visits[server.id], connect(dsn, database=database) as session:
            yield session

    async def visit(self) -> None:
        """A loop of its own, so that a slow connection holds up no sample."""
        while True:
            if self._latest and self._found and self._latest.sample.subscriptions:
                if self._found.parallel_apply and not self._found.has_extension:
                    await self._visit_extension(self._found)
                if time.monotonic() >= self._tables_due_at:
                    await self._visit_tables({one.database for one in self._latest.sample.subscriptions})
            await asyncio.sleep(_VISIT_PERIOD_S)

    async def _visit_extension(self, found: Capabilities) -> None:
        home = home_of(found, await self._console.store.read(databases.of_server, self._lease.server_id))
        if home is None:
            self._pools, self._pools_unknown = {}, _NO_EXTENSION
            return
        async with self._reading_pools(), self._visiting(home) as session:
            await require_extension(session, found.started_at)
            self._pools = await read_pools(session)

    async def _visit_tables(self, names: set[str]) -> None:
        tables: dict[int, SubscribedTables] = {}
        known = await self._console.store.read(databases.of_server, self._lease.server_id)
        # A database's sweep reports why it cannot be read, and finds out when it can again.
        for name in names & {database.name for database in known if database.reading and not database.error}:
            with contextlib.suppress(Problem):
                async with self._visiting(name) as session:
                    tables |= await read_subscribed_tables(session)
        self._tables = tables
        rest_s = _REST_PER_DATABASE_S * len(names) + _REST_PER_TABLE_S * sum(one.count for one in tables.values())
        self._tables_due_at = time.monotonic() + rest_s
