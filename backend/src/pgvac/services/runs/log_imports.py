"""Brings the vacuums in a server's log into its history."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.runs.logged_runs import Imported, LoggedRun, LogReport
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.unsampled_runs import from_log, log_key
from pgvac.domain.tables.tables import Database, Table, TableKey, searchable
from pgvac.logs.reader import RUNS_A_BATCH
from pgvac.logs.reading import Found
from pgvac.logs.times import zone_named
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.runs import merging
from pgvac.store.tables import databases, tables

_CLOCKS_APART = timedelta(days=1)
_MOST_NAMES = 20_000


class Catalog:
    """Finds the table behind a logged name, which has no quotes and so may fit several."""

    def __init__(
        self, console: Console, server_id: str, found: Sequence[Database], names: Sequence[tuple[str, TableKey]]
    ) -> None:
        self._console = console
        self._server_id = server_id
        self._databases = {database.oid: database.name for database in found}
        self._by_ending: dict[str, list[TableKey]] = defaultdict(list)
        for name, key in names:
            self._by_ending[name.rpartition(".")[2]].append(key)
        self._found: dict[tuple[str, int], tuple[str, Table | None]] = {}
        self.zone = _zone_of(found)

    async def find(self, logged: LoggedRun) -> tuple[str, Table | None]:
        if (name := (logged.relation, logged.parts)) not in self._found:
            keys = self._by_ending.get(searchable(logged.relation).rpartition(".")[2], [])
            candidates = await self._console.store.read(tables.by_key, self._server_id, keys) if keys else {}
            fitting = [
                (database, table)
                for table in candidates.values()
                if (database := self._databases.get(table.key.database_oid))
                and ".".join((database, table.schema, table.name)[-logged.parts :]) == logged.relation
            ]
            if len(self._found) >= _MOST_NAMES:
                self._found.clear()
            self._found[name] = fitting[0] if len(fitting) == 1 else ("", None)
        return self._found[name]


def _zone_of(found: Sequence[Database]) -> ZoneInfo | None:
    for reading in (database.reading for database in found if database.reading):
        with contextlib.suppress(Invalid):
            return zone_named(reading.settings["log_timezone"].text)
    return None


async def read_catalog(console: Console, server_id: str) -> Catalog:
    found = await console.store.read(databases.of_server, server_id)
    # A run that was stored without its table would stay so.
    if not found or not all(database.reading or database.error for database in found):
        raise Conflict("pgvac has not read this server's tables yet.", "Try again once it has.")
    return Catalog(console, server_id, found, await console.store.read(tables.names, server_id))


async def import_runs(console: Console, server_id: str, catalog: Catalog, found: Found) -> tuple[LogReport, Imported]:
    """Of one file. What has been read stays stored if the rest fails."""
    imported, latest = Imported(), now() + _CLOCKS_APART
    waiting: list[Run] = []

    async def store(batch: list[Run]) -> None:
        before = imported.added + imported.merged
        if batch:
            await console.store.write(merging.add_logged, server_id, batch, now(), imported)
        if imported.added + imported.merged > before:
            console.hub.announce("runs", server_id)

    # One batch is stored while the next is gathered.
    storing = asyncio.create_task(store([]))
    try:
        async with contextlib.aclosing(found):
            while not isinstance(part := await anext(found), LogReport):
                for logged in part:
                    if logged.ended_at and logged.ended_at > latest:
                        imported.in_future += 1
                    elif logged.ended_at:
                        waiting.append(from_log(log_key(server_id, logged), logged, *await catalog.find(logged)))
                if len(waiting) >= RUNS_A_BATCH:
                    await storing
                    storing, waiting = asyncio.create_task(store(waiting)), []
    finally:
        await storing
        await store(waiting)
    return part, imported
