"""Imports a server's log folder as it grows. Importing twice adds nothing, so reading again is always safe."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from pgvac.domain.problems import Invalid, Problem, Reason
from pgvac.domain.runs.logged_runs import FollowedFolder, LogImport, LogProblem
from pgvac.logs import reading
from pgvac.logs.folder import LogFile, list_files, read_pieces, unreadable
from pgvac.logs.problems import UNKNOWN_LINE
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.runs.log_imports import import_runs
from pgvac.services.runs.logged_tables import TableLookup, read_table_lookup
from pgvac.store.runs import log_files

_PERIOD_S = 2.0
_MAX_BYTES_IN_THREAD = 4 << 20


async def _unread_pieces(file: LogFile, bytes_read: int) -> AsyncIterator[bytes]:
    unread = read_pieces(file, bytes_read)
    while piece := await asyncio.to_thread(next, unread, b""):
        yield piece


class LogTailer:
    def __init__(self, console: Console, server_id: str, folder: Path) -> None:
        self._console = console
        self._store = console.store
        self._server_id = server_id
        self._folder = folder
        self._troubles: dict[Reason, LogProblem] = {}
        self._tables: TableLookup | None = None

    async def run(self) -> None:
        with self._console.hub.listen("tables", server_id=self._server_id) as sweeps:
            while True:
                # Only the lease holder follows the folder, or two consoles would each forget the other's files.
                if self._server_id not in self._console.owned.servers:
                    await asyncio.sleep(_PERIOD_S)
                    continue
                files: list[LogFile] = []
                try:
                    files, failure = await asyncio.to_thread(list_files, self._folder)
                    await self._import_new_entries(files, listing_complete=failure is None)
                    error = failure.reason if failure else None
                except Problem as problem:
                    error = problem.reason
                state = FollowedFolder(str(self._folder), now(), len(files), error, list(self._troubles.values()))
                await self._store.write(log_files.set_following, self._server_id, state)
                await asyncio.sleep(_PERIOD_S)
                if await sweeps.wait(0):
                    self._tables = None

    async def _import_new_entries(self, files: list[LogFile], listing_complete: bool) -> None:
        bytes_read_by_file = await self._store.read(log_files.bytes_read, self._server_id)
        # While a log is rotated by copying, two files have the same first line.
        longest = {file.fingerprint: file for file in sorted(files, key=lambda file: file.size)}
        for file in files:
            if file is not longest[file.fingerprint]:
                continue
            if (bytes_read := bytes_read_by_file.pop(file.fingerprint, 0)) != file.size:
                await self._import(file, bytes_read)
        if bytes_read_by_file and listing_complete:
            await self._store.write(log_files.forget, self._server_id, bytes_read_by_file)

    async def _import(self, file: LogFile, bytes_read: int) -> None:
        self._tables = self._tables or await read_table_lookup(self._console, self._server_id)
        options = replace(self._tables.options, from_start=not file.continues_at(bytes_read))
        if 0 < file.size - bytes_read < _MAX_BYTES_IN_THREAD:
            batches = reading.in_thread(read_pieces(file, bytes_read), options)
        else:
            batches = reading.in_process(_unread_pieces(file, bytes_read), options)
        folder_id = hashlib.blake2b(bytes(self._folder), digest_size=8).hexdigest()
        source = LogImport(folder_id, str(self._folder), "--log-dir", now())
        try:
            report, _ = await import_runs(self._console, self._server_id, self._tables, batches, source)
            troubles = report.troubles
        except FileNotFoundError:
            return
        except OSError as error:
            raise unreadable(file.path, error) from None
        except Invalid as problem:
            troubles = [LogProblem(problem.reason, 1, 1, "")]
        for trouble in troubles:
            # Viewers see this example, and any log line outside a vacuum's summary may contain a statement.
            example = f"{file.path.name}: {trouble.example}" if trouble.reason == UNKNOWN_LINE else file.path.name
            self._troubles[trouble.reason] = replace(trouble, example=example)
        await self._store.write(log_files.set_bytes_read, self._server_id, file.fingerprint, file.size)
