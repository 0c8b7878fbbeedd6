"""Imports a server's log folder as it grows. Importing twice adds nothing, so reading again is always safe."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from pgvac.domain.problems import Invalid, Problem, Reason
from pgvac.domain.runs.logged_runs import Following, Trouble
from pgvac.logs import reading
from pgvac.logs.folder import LogFile, list_files, pieces, unreadable
from pgvac.logs.reader import UNKNOWN_LINE
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.runs.log_imports import Catalog, import_runs, read_catalog
from pgvac.store.runs import log_files

_PERIOD_S = 2.0
_LITTLE_BYTES = 4 << 20


async def _unread(file: LogFile, bytes_read: int) -> AsyncIterator[bytes]:
    unread = pieces(file, bytes_read)
    while piece := await asyncio.to_thread(next, unread, b""):
        yield piece


class LogTailer:
    def __init__(self, console: Console, server_id: str, folder: Path) -> None:
        self._console = console
        self._store = console.store
        self._server_id = server_id
        self._folder = folder
        self._troubles: dict[Reason, Trouble] = {}
        self._catalog: Catalog | None = None

    async def run(self) -> None:
        with self._console.hub.listen("tables", server_id=self._server_id) as sweeps:
            while True:
                # Two consoles would each forget the files that only the other has.
                if self._server_id not in self._console.owned.servers:
                    await asyncio.sleep(_PERIOD_S)
                    continue
                files: list[LogFile] = []
                try:
                    files, failure = await asyncio.to_thread(list_files, self._folder)
                    await self._catch_up(files, complete=failure is None)
                    error = failure.reason if failure else None
                except Problem as problem:
                    error = problem.reason
                state = Following(str(self._folder), now(), len(files), error, list(self._troubles.values()))
                await self._store.write(log_files.set_following, self._server_id, state)
                await asyncio.sleep(_PERIOD_S)
                if await sweeps.wait(0):
                    self._catalog = None

    async def _catch_up(self, files: list[LogFile], complete: bool) -> None:
        read = await self._store.read(log_files.bytes_read, self._server_id)
        # While a log is rotated by copying, two files begin alike.
        longest = {file.fingerprint: file for file in sorted(files, key=lambda file: file.size)}
        for file in files:
            if file is longest[file.fingerprint] and (bytes_read := read.pop(file.fingerprint, 0)) != file.size:
                await self._import(file, bytes_read)
        if read and complete:
            await self._store.write(log_files.forget, self._server_id, read)

    async def _import(self, file: LogFile, bytes_read: int) -> None:
        self._catalog = self._catalog or await read_catalog(self._console, self._server_id)
        read = reading.in_thread if 0 < file.size - bytes_read < _LITTLE_BYTES else reading.in_process
        found = read(_unread(file, bytes_read), self._catalog.zone)
        try:
            report, _ = await import_runs(self._console, self._server_id, self._catalog, found)
            troubles = report.troubles
        except FileNotFoundError:
            return
        except OSError as error:
            raise unreadable(file.path, error) from None
        except Invalid as problem:
            troubles = [Trouble(problem.reason, 1, 1, "")]
        for trouble in troubles:
            # This is stored, and viewers see it. Any line but one of a vacuum's summary may hold a statement.
            example = f"{file.path.name}: {trouble.example}" if trouble.reason == UNKNOWN_LINE else file.path.name
            self._troubles[trouble.reason] = replace(trouble, example=example)
        await self._store.write(log_files.mark, self._server_id, file.fingerprint, file.size)
