"""Sweeps a server's databases one at a time, at a pace that their cost allows."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass

from pgvac.domain.servers import state_of
from pgvac.services.console import Console, now
from pgvac.services.sweeps import sweep
from pgvac.store import databases, servers

# The server's CPU time for a sweep. Timing one would mostly measure the network and the console's own load.
_COST_PER_DATABASE_S = 0.015
_COST_PER_RELATION_S = 0.000015
# A round of all databases is followed by this many times its cost in rest.
_REST_PER_COST = 500
# A sweep that is wanted early, for a name, waits this many times its cost.
_EARLY_REST_PER_COST = 25
_LONGEST_REST_S = 600.0


@dataclass
class _Schedule:
    due_at: float = -math.inf
    not_before: float = -math.inf
    failures: int = 0
    cost_s: float = 0.0


class Sweeper:
    def __init__(self, console: Console, server_id: str, period_s: float) -> None:
        self._console = console
        self._server_id = server_id
        self._period_s = period_s
        self._schedules: dict[int, _Schedule] = defaultdict(_Schedule)

    async def run(self) -> None:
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
        server = await self._console.store.read(servers.get, self._server_id)
        found = await self._console.store.read(databases.of_server, self._server_id)
        if not found or state_of(server.status, now()) != "up":
            self._schedules.clear()
            return 1.0
        self._schedules = defaultdict(_Schedule, {database.oid: self._schedules[database.oid] for database in found})
        database = min(found, key=lambda database: self._schedules[database.oid].due_at)
        schedule = self._schedules[database.oid]
        if (wait_s := schedule.due_at - time.monotonic()) > 0:
            return wait_s

        relations = await sweep(self._console, server, database)
        if relations is None:
            rest_s = early_rest_s = min(self._period_s, 2.0) * 2 ** min(schedule.failures, 16)
            schedule.failures += 1
        else:
            schedule.failures = 0
            schedule.cost_s = _COST_PER_DATABASE_S + _COST_PER_RELATION_S * relations
            rest_s = max(self._period_s, _REST_PER_COST * sum(s.cost_s for s in self._schedules.values()))
            early_rest_s = _EARLY_REST_PER_COST * schedule.cost_s
        schedule.due_at = time.monotonic() + min(rest_s, _LONGEST_REST_S)
        schedule.not_before = time.monotonic() + min(early_rest_s, _LONGEST_REST_S)
        return 0.0
