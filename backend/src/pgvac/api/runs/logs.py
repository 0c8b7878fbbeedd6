"""Imports an uploaded server log, and reports on a followed log folder."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.domain.problems import Conflict, Invalid, in_field
from pgvac.domain.runs.logged_runs import FollowedFolder, ImportCounts, LogReport
from pgvac.logs import reading
from pgvac.logs.reader import MAX_TEXT_BYTES
from pgvac.logs.times import zone_named
from pgvac.logs.unpacking import PIECE_BYTES
from pgvac.services.clock import now
from pgvac.services.runs.log_imports import import_runs, read_table_lookup
from pgvac.store.runs import log_files

router = APIRouter(prefix="/servers/{server_id}", tags=["logs"])
_MAX_PAUSE_S = 60
_FOLLOWED_WITHIN = timedelta(minutes=10)
_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string"}}}}}


@dataclass(frozen=True)
class LogResult:
    log: LogReport
    runs: ImportCounts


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


@router.post("/logs", openapi_extra=_BODY)
async def import_log(
    _: Operator,
    console: TheConsole,
    server: TheServer,
    request: Request,
    time_zone: Annotated[
        str | None, Query(max_length=100, description="The default is the server's log_timezone.")
    ] = None,
) -> LogResult:
    """Imports the log in the request's body, plain or gzipped. The file is not kept, and a repeat adds nothing."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("The request's body is a multipart form.", "Send the file itself, as curl -X POST -T FILE does.")
    if int(request.headers.get("content-length", 0)) > MAX_TEXT_BYTES:
        raise Invalid(f"The file is larger than {MAX_TEXT_BYTES >> 30} GB.", "Split it into smaller files.")
    table_lookup = await read_table_lookup(console, server.id)
    with in_field("time_zone"):
        zone = zone_named(time_zone) if time_zone else table_lookup.zone
    if server.id in console.importing:
        raise Conflict("Another log is being imported for this server.", "Wait for that import to end.")
    console.importing.add(server.id)
    try:
        return LogResult(
            *await import_runs(console, server.id, table_lookup, reading.in_process(_large_pieces(request), zone))
        )
    except (ClientDisconnect, TimeoutError):
        raise Invalid("The upload stopped before its end.", "Send the file again. No run is imported twice.") from None
    finally:
        console.importing.discard(server.id)


@router.get("/log-folder")
async def read_log_folder(_: Viewer, console: TheConsole, server: TheServer) -> LogFolder:
    """`following` is null unless a console was started with --log-dir for this server."""
    state = await console.store.read(log_files.following, server.id)
    return LogFolder(state if state and now() - state.checked_at < _FOLLOWED_WITHIN else None)
