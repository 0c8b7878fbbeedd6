"""Sweeps a server's databases in turn, at a pace that their cost allows. One that hangs is passed by."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.problems import Problem
from pgvac.domain.servers.connection_errors import NOT_IN_HBA
from pgvac.domain.servers.servers import Server, state_of
from pgvac.domain.tables.tables import Database
from pgvac.loops.supervision import stop
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.servers.privileges import read_reloaded_at
from pgvac.services.clock import now
from pgvac.services.console import VISITS, Console
from pgvac.services.tables.sweeps import sweep
from pgvac.store.servers import servers
from pgvac.store.tables import databases

# The server's CPU time for a sweep. Timing one would mostly measure the network and the console's own load.
_COST_PER_DATABASE_S = 0.025
_COST_PER_RELATION_S = 0.00001
# A round of all databases is followed by this many times its cost in rest.
_REST_PER_COST = 300
# A sweep that is wanted early, for a name, waits this many times its cost.
_EARLY_REST_PER_COST = 15
_LONGEST_REST_S = 600.0
_PATIENCE_S = 1.0
_TURN_S = 0.3


@dataclass
class _Schedule:
    due_at: float = -math.inf
    not_before: float = -math.inf
    failures: int = 0
    cost_s: float = 0.0
    reloaded_at: datetime | None = None
    """The server's last reload before pg_hba.conf rejected a sweep."""


class Sweeper:
    def __init__(self, console: Console, server_id: str, period_s: float) -> None:
        self._console = console
        self._server_id = server_id
        self._period_s = period_s
        self._schedules: dict[int, _Schedule] = defaultdict(_Schedule)
        self._sweeping: dict[int, asyncio.Task[None]] = {}

    async def run(self) -> None:
        try:
            await self._run()
        finally:
            await stop(self._sweeping.values())

    async def _run(self) -> None:
        with self._console.hub.listen("databases", "sweep_wanted", "config", server_id=self._server_id) as listener:
            while True:
                for news in await listener.wait(await self._sweep_one()):
                    if news.topic == "config":
                        self._schedules.clear()
                    elif news.database_oid in self._schedules:
                        schedule = self._schedules[news.database_oid]
                        schedule.due_at = schedule.not_before

    async def _sweep_one(self) -> float:
        """Sweeps the database that is most overdue, if any is. Gives the seconds until it should be called again."""
        for oid in [oid for oid, task in self._sweeping.items() if task.done()]:
            self._sweeping.pop(oid).result()
        server = await self._console.store.read(servers.get, self._server_id)
        found = await self._console.store.read(databases.of_server, self._server_id)
        if not found or state_of(server.status, now()) != "up":
            self._schedules.clear()
            return 1.0
        self._schedules = defaultdict(_Schedule, {database.oid: self._schedules[database.oid] for database in found})
        waiting = [database for database in found if database.oid not in self._sweeping]
        database = min(waiting, key=lambda database: self._schedules[database.oid].due_at, default=None)
        wait_s = self._schedules[database.oid].due_at - time.monotonic() if database else math.inf
        if database is None or wait_s > 0:
            return min(wait_s, _PATIENCE_S) if self._sweeping else wait_s
        self._sweeping[database.oid] = asyncio.create_task(self._sweep(server, database, self._schedules[database.oid]))
        patience_s = _PATIENCE_S if len(self._sweeping) < VISITS else None
        await asyncio.wait(self._sweeping.values(), timeout=patience_s, return_when=asyncio.FIRST_COMPLETED)
        return 0.0

    async def _is_still_rejected(self, server: Server, database: Database, schedule: _Schedule) -> bool:
        """Each try is an error in the server's log, so there is one for each reload."""
        if not database.error or database.error.hint != NOT_IN_HBA.hint:
            return False
        before = schedule.reloaded_at
        with contextlib.suppress(Problem):
            async with self._console.visits[server.id], connect(self._console.vault.open(server.sealed_dsn)) as session:
                schedule.reloaded_at = await read_reloaded_at(session)
        return schedule.reloaded_at == before

    async def _sweep(self, server: Server, database: Database, schedule: _Schedule) -> None:
        schedule.due_at = math.inf
        rejected = await self._is_still_rejected(server, database, schedule)
        relations = None if rejected else await sweep(self._console, server, database)
        if relations is None:
            rest_s = early_rest_s = min(self._period_s, 2.0) * 2 ** min(schedule.failures, 16)
            schedule.failures += 1
        else:
            schedule.failures = 0
            schedule.cost_s = _COST_PER_DATABASE_S + _COST_PER_RELATION_S * relations
            rest_s = max(
                self._period_s,
                _REST_PER_COST * sum(s.cost_s for s in self._schedules.values()),
                self._console.owned.in_turn(_TURN_S * len(self._schedules)),
            )
            early_rest_s = _EARLY_REST_PER_COST * schedule.cost_s
        schedule.not_before = time.monotonic() + min(early_rest_s, _LONGEST_REST_S)
        wanted_meanwhile = schedule.due_at != math.inf
        schedule.due_at = schedule.not_before if wanted_meanwhile else time.monotonic() + min(rest_s, _LONGEST_REST_S)
