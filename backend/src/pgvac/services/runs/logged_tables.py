"""Finds the table behind a name in a server's log, and how that server's log is to be read."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from pgvac.domain.encodings import CODECS
from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.runs.logged_runs import LoggedRun
from pgvac.domain.tables.tables import Database, Table, TableKey, searchable
from pgvac.logs.reader import LogOptions
from pgvac.logs.times import zone_named
from pgvac.services.console import Console
from pgvac.store.tables import databases, tables

_MAX_CACHED_NAMES = 20_000


def _log_timezone(swept: Sequence[Database]) -> ZoneInfo | None:
    for reading in (database.reading for database in swept if database.reading):
        with contextlib.suppress(Invalid):
            return zone_named(reading.settings["log_timezone"].text)
    return None


def log_encoding(swept: Sequence[Database]) -> str:
    """Each database writes to the log in its own encoding. This is the encoding that most of the tables are in."""
    table_counts: Counter[str] = Counter()
    for database in swept:
        if database.reading and (setting := database.reading.settings.get("server_encoding")):
            table_counts[setting.text] += database.table_count
    return next((name for name, _ in table_counts.most_common() if name in CODECS), "UTF8")


class TableLookup:
    """A logged name has no quotes, and so may fit several tables."""

    def __init__(
        self, console: Console, server_id: str, swept: Sequence[Database], names: Sequence[tuple[str, TableKey]]
    ) -> None:
        self._console = console
        self._server_id = server_id
        self._databases = {database.oid: database.name for database in swept}
        self._keys: dict[str, list[TableKey]] = defaultdict(list)
        self._keys_by_last_part: dict[str, list[TableKey]] = defaultdict(list)
        for name, key in names:
            self._keys[name].append(key)
            self._keys_by_last_part[name.rpartition(".")[2]].append(key)
        self._cache: dict[tuple[str, int], list[tuple[str, Table]]] = {}
        self.options = LogOptions(_log_timezone(swept), log_encoding(swept))

    def _candidates(self, logged: LoggedRun) -> list[TableKey]:
        name = searchable(logged.relation)
        if logged.name_parts == 1:
            return self._keys_by_last_part.get(name.rpartition(".")[2], [])
        if logged.name_parts == 2:
            return self._keys.get(name, [])
        return [
            key
            for dot, character in enumerate(name)
            if character == "."
            for key in self._keys.get(name[dot + 1 :], ())
            if searchable(self._databases.get(key.database_oid, "")) == name[:dot]
        ]

    async def _tables_named(self, logged: LoggedRun) -> list[tuple[str, Table]]:
        keys = self._candidates(logged)
        candidates = await self._console.store.read(tables.by_key, self._server_id, keys) if keys else {}
        return [
            (database, table)
            for table in candidates.values()
            if (database := self._databases.get(table.key.database_oid))
            and ".".join((database, table.schema, table.name)[-logged.name_parts :]) == logged.relation
        ]

    async def find(self, logged: LoggedRun) -> tuple[str, Table | None]:
        """Returns the database and the table, unless several fit or the table got its name only after the entry."""
        if (name := (logged.relation, logged.name_parts)) not in self._cache:
            if len(self._cache) >= _MAX_CACHED_NAMES:
                self._cache.clear()
            self._cache[name] = (await self._tables_named(logged))[:2]
        if len(self._cache[name]) != 1:
            return "", None
        database, table = self._cache[name][0]
        assert logged.ended_at
        is_older = table.named_after and logged.ended_at + timedelta(seconds=logged.resolution_s) <= table.named_after
        return ("", None) if is_older else (database, table)


async def read_table_lookup(console: Console, server_id: str) -> TableLookup:
    swept = await console.store.read(databases.of_server, server_id)
    # A run that is stored without its table would never get one.
    if not swept or not all(database.reading or database.error for database in swept):
        raise Conflict("pgvac has not read this server's tables yet.", "Try again in a moment.")
    return TableLookup(console, server_id, swept, await console.store.read(tables.names, server_id))
