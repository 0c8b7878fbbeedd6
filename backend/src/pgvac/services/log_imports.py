"""Brings the vacuums in a server's log into its history."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import islice

from pgvac.domain.logged import Imported, LoggedRun, LogReport
from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.runs import Run
from pgvac.domain.tables import Database, Table, TableKey, searchable
from pgvac.domain.unsampled_runs import from_log, log_key
from pgvac.logs.reader import LogReader
from pgvac.logs.times import zone_named
from pgvac.services.console import Console, now
from pgvac.store import databases, sightings, tables

_RUNS_A_BATCH = 500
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


def _zone_of(found: Sequence[Database]) -> tzinfo | None:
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


class LogImport:
    """Of one file, fed as it arrives. What has been fed stays stored if the rest fails."""

    def __init__(self, console: Console, server_id: str, catalog: Catalog, zone: tzinfo | None = None) -> None:
        self._console = console
        self._server_id = server_id
        self._catalog = catalog
        self._reader = LogReader(zone or catalog.zone)
        self._waiting: list[Run] = []
        self.imported = Imported()

    async def feed(self, data: bytes) -> None:
        await self._take(self._reader.feed(data))

    async def finish(self) -> LogReport:
        await self._take(self._reader.finish())
        await self.flush()
        return self._reader.report

    async def _take(self, found: Iterator[LoggedRun]) -> None:
        while batch := await asyncio.to_thread(lambda: list(islice(found, _RUNS_A_BATCH))):
            for logged in batch:
                if logged.ended_at:
                    self._waiting.append(
                        from_log(log_key(self._server_id, logged), logged, *await self._catalog.find(logged))
                    )
            if len(self._waiting) >= _RUNS_A_BATCH:
                await self.flush()
            if len(batch) < _RUNS_A_BATCH:
                return

    async def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            before = self.imported.added + self.imported.merged
            await self._console.store.write(sightings.add_logged, self._server_id, waiting, now(), self.imported)
            if self.imported.added + self.imported.merged > before:
                self._console.hub.announce("runs", self._server_id)
