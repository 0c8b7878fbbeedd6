"""Imports the vacuums of a server log into the run history."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.runs.logged_runs import ImportCounts, LoggedRun, LogReport
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.unsampled_runs import log_key, run_from_log
from pgvac.domain.tables.tables import Database, Table, TableKey, searchable
from pgvac.logs.reader import RUNS_PER_BATCH
from pgvac.logs.reading import LogBatches
from pgvac.logs.times import zone_named
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.runs import merging
from pgvac.store.tables import databases, tables

_MAX_CLOCK_DIFFERENCE = timedelta(days=1)
_MAX_CACHED_NAMES = 20_000


class TableLookup:
    """Finds the table behind a logged name. The name has no quotes, and so may fit several tables."""

    def __init__(
        self, console: Console, server_id: str, swept: Sequence[Database], names: Sequence[tuple[str, TableKey]]
    ) -> None:
        self._console = console
        self._server_id = server_id
        self._databases = {database.oid: database.name for database in swept}
        self._keys_by_last_part: dict[str, list[TableKey]] = defaultdict(list)
        for name, key in names:
            self._keys_by_last_part[name.rpartition(".")[2]].append(key)
        self._cache: dict[tuple[str, int], tuple[str, Table | None]] = {}
        self.zone = _log_timezone(swept)

    async def find(self, logged: LoggedRun) -> tuple[str, Table | None]:
        if (name := (logged.relation, logged.name_parts)) not in self._cache:
            keys = self._keys_by_last_part.get(searchable(logged.relation).rpartition(".")[2], [])
            candidates = await self._console.store.read(tables.by_key, self._server_id, keys) if keys else {}
            fitting = [
                (database, table)
                for table in candidates.values()
                if (database := self._databases.get(table.key.database_oid))
                and ".".join((database, table.schema, table.name)[-logged.name_parts :]) == logged.relation
            ]
            if len(self._cache) >= _MAX_CACHED_NAMES:
                self._cache.clear()
            self._cache[name] = fitting[0] if len(fitting) == 1 else ("", None)
        return self._cache[name]


def _log_timezone(swept: Sequence[Database]) -> ZoneInfo | None:
    for reading in (database.reading for database in swept if database.reading):
        with contextlib.suppress(Invalid):
            return zone_named(reading.settings["log_timezone"].text)
    return None


async def read_table_lookup(console: Console, server_id: str) -> TableLookup:
    swept = await console.store.read(databases.of_server, server_id)
    # A run that is stored without its table would never get one.
    if not swept or not all(database.reading or database.error for database in swept):
        raise Conflict("pgvac has not read this server's tables yet.", "Try again in a moment.")
    return TableLookup(console, server_id, swept, await console.store.read(tables.names, server_id))


async def import_runs(
    console: Console, server_id: str, lookup: TableLookup, batches: LogBatches
) -> tuple[LogReport, ImportCounts]:
    """Imports one file. The runs read so far stay stored if the rest of it fails."""
    imported, latest = ImportCounts(), now() + _MAX_CLOCK_DIFFERENCE
    unstored: list[Run] = []

    async def store(batch: list[Run]) -> None:
        before = imported.added + imported.merged
        if batch:
            await console.store.write(merging.add_logged, server_id, batch, now(), imported)
        if imported.added + imported.merged > before:
            console.hub.announce("runs", server_id)

    # One batch is stored while the next is gathered.
    storing = asyncio.create_task(store([]))
    try:
        async with contextlib.aclosing(batches):
            while not isinstance(part := await anext(batches), LogReport):
                for logged in part:
                    if logged.ended_at and logged.ended_at > latest:
                        imported.in_future += 1
                    elif logged.ended_at:
                        unstored.append(run_from_log(log_key(server_id, logged), logged, *await lookup.find(logged)))
                if len(unstored) >= RUNS_PER_BATCH:
                    await storing
                    storing, unstored = asyncio.create_task(store(unstored)), []
    finally:
        await storing
        await store(unstored)
    return part, imported
