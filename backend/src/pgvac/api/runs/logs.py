"""Imports an uploaded server log, lists and removes imports, and reports on a followed log folder."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Limit, Offset, Page
from pgvac.domain.encodings import encoding_named
from pgvac.domain.problems import Conflict, Invalid, in_field
from pgvac.domain.runs.logged_runs import FollowedFolder, ImportCounts, LogImport, LogReport
from pgvac.logs import reading
from pgvac.logs.problems import require_a_log
from pgvac.logs.reader import MAX_TEXT_BYTES, LogOptions
from pgvac.logs.times import zone_named
from pgvac.logs.unpacking import PIECE_BYTES, is_packed
from pgvac.services.clock import now
from pgvac.services.console import new_id
from pgvac.services.runs.log_imports import RemovedImport, import_runs, remove_import
from pgvac.services.runs.logged_tables import log_encoding, read_table_lookup
from pgvac.store.runs import log_files, log_imports
from pgvac.store.runs.log_imports import ListedImport
from pgvac.store.tables import databases

router = APIRouter(prefix="/servers/{server_id}", tags=["logs"])
_MAX_PAUSE_S = 60
_FOLLOWED_WITHIN = timedelta(minutes=10)
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string"}}}}}


@dataclass(frozen=True)
class LogResult:
    log: LogReport
    runs: ImportCounts
    import_id: str | None
    """Use it to remove the import. It is null if the log added nothing."""


class LogImports(Page[ListedImport]):
    encoding: str
    """The encoding in which this server's logs are read by default."""


@dataclass(frozen=True)
class LogFolder:
    following: FollowedFolder | None


async def _large_pieces(request: Request) -> AsyncIterator[bytes]:
    """Joins the small chunks that the network delivers, since each piece costs a trip to a thread and back."""
    body, parts, size = request.stream(), [], 0
    while data := await asyncio.wait_for(anext(body), _MAX_PAUSE_S):
        parts.append(data)
        if (size := size + len(data)) >= PIECE_BYTES:
            yield b"".join(parts)
            parts, size = [], 0
    yield b"".join(parts)


async def _batches(request: Request, options: LogOptions) -> reading.LogBatches:
    """A followed pipe sends a few entries every few seconds, which are not worth a process."""
    pieces = _large_pieces(request)
    if len(first := await anext(pieces)) < PIECE_BYTES and not is_packed(first):
        return reading.in_thread([first], options)

    async def from_first() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    return reading.in_process(from_first(), options)


@router.post("/logs", openapi_extra=_BODY)
async def import_log(
    caller: Operator,
    console: TheConsole,
    server: TheServer,
    request: Request,
    time_zone: Annotated[
        str | None, Query(max_length=100, description="The default is the server's log_timezone.")
    ] = None,
    encoding: Annotated[
        str | None, Query(max_length=100, description="The default is that of the databases with the most tables.")
    ] = None,
    name: Annotated[str, Query(min_length=1, max_length=255, description="What to list the import as.")] = "Upload",
    import_id: Annotated[
        str | None, Query(pattern="^[0-9a-f]{16}$", description="The id of an import that this log continues.")
    ] = None,
) -> LogResult:
    """Imports the log in the request's body, which may be compressed. The file is not kept. A repeat adds nothing."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("The request's body is a multipart form.", "Send the file itself, as curl -X POST -T FILE does.")
    if int(request.headers.get("content-length", 0)) > MAX_TEXT_BYTES:
        raise Invalid(f"The file is larger than {MAX_TEXT_BYTES >> 30} GB.", "Split it into smaller files.")
    table_lookup = await read_table_lookup(console, server.id)
    options = table_lookup.options
    with in_field("time_zone"):
        options = replace(options, zone=zone_named(time_zone)) if time_zone else options
    with in_field("encoding"):
        options = replace(options, encoding=encoding_named(encoding)) if encoding else options
    source = LogImport(import_id or new_id(), name, caller.name, now())
    if server.id in console.importing:
        raise Conflict("Another log is being imported for this server.", "Wait for that import to end.")
    console.importing.add(server.id)
    try:
        report, counts = await import_runs(console, server.id, table_lookup, await _batches(request, options), source)
    except (ClientDisconnect, TimeoutError):
        raise Invalid("The upload stopped before its end.", "Send the file again. No run is imported twice.") from None
    finally:
        console.importing.discard(server.id)
    require_a_log(report)
    return LogResult(report, counts, source.id if counts.added + counts.merged else import_id)


@router.get("/log-imports")
async def list_log_imports(
    _: Viewer, console: TheConsole, server: TheServer, limit: Limit = 100, offset: Offset = 0
) -> LogImports:
    """Lists the logs that have added runs, latest first."""
    items, total = await console.store.read(log_imports.latest, server.id, limit, offset)
    encoding = log_encoding(await console.store.read(databases.of_server, server.id))
    return LogImports(items=items, total=total, encoding=encoding)


@router.delete("/log-imports/{import_id}")
async def remove_log_import(caller: Operator, console: TheConsole, server: TheServer, import_id: str) -> RemovedImport:
    """Deletes the runs that only this log has told of. Importing the log again brings them back."""
    return await remove_import(console, server.id, import_id, caller.name)


@router.get("/log-folder")
async def read_log_folder(_: Viewer, console: TheConsole, server: TheServer) -> LogFolder:
    """`following` is null unless a console was started with --log-dir for this server."""
    state = await console.store.read(log_files.following, server.id)
    return LogFolder(state if state and now() - state.checked_at < _FOLLOWED_WITHIN else None)
