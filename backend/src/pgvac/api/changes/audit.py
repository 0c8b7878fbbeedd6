"""The audit trail: who did what, with which SQL and outcome."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import TypeAdapter

from pgvac.api.http.callers import Admin, TheConsole, TheServer, Viewer
from pgvac.api.http.downloads import AS_FILE, Format, download
from pgvac.api.http.shapes import Instant, Limit, Offset, Page
from pgvac.domain.changes.changes import Change, ChangeKind, ChangeState
from pgvac.services.console import Console
from pgvac.store.changes import changes

router = APIRouter(tags=["changes"])
_ROWS_A_BATCH = 200
_PLAIN = "id", "created_at", "actor", "kind", "state", "summary", "sql", "note", "server_id", "database"
_LINKS = "job_id", "batch_id", "undoes", "undone_by", "expires_at"
COLUMNS = *_PLAIN, *_LINKS, "schema", "table", "before", "error"
_JSON = TypeAdapter(Change)


async def _filter(
    table_id: str | None = None,
    batch_id: str | None = None,
    kind: Annotated[list[ChangeKind] | None, Query()] = None,
    state: Annotated[list[ChangeState] | None, Query()] = None,
    search: Annotated[str, Query(max_length=200, description="Words of the actor, table, SQL or error.")] = "",
    since: Instant | None = None,
    until: Instant | None = None,
    expiring: Annotated[bool, Query(description="Only temporary changes that have not ended.")] = False,
) -> changes.Filter:
    return changes.Filter(None, table_id, batch_id, kind or (), state or (), search, since, until, expiring)


Wanted = Annotated[changes.Filter, Depends(_filter)]


def _row(change: Change) -> list[object]:
    table = (change.table.schema, change.table.name) if change.table else (None, None)
    before = ", ".join(f"{name} {'unset' if text is None else '= ' + text}" for name, text in change.before.items())
    return [*(getattr(change, n) for n in (*_PLAIN, *_LINKS)), *table, before, change.error and change.error.detail]


def _export(console: Console, wanted: changes.Filter, format: Format) -> StreamingResponse:
    async def batches() -> AsyncIterator[list[Change]]:
        last = None
        while found := await console.store.read(changes.older, wanted, last, _ROWS_A_BATCH):
            yield found
            last = found[-1]

    return download("audit", format, batches(), _JSON, COLUMNS, _row)


@router.get("/servers/{server_id}/changes")
async def list_changes(
    _: Viewer, console: TheConsole, server: TheServer, wanted: Wanted, limit: Limit = 50, offset: Offset = 0
) -> Page[Change]:
    """Newest first, with jobs and refusals."""
    found, total = await console.store.read(changes.page, replace(wanted, server_id=server.id), limit, offset)
    return Page(items=found, total=total)


@router.get("/servers/{server_id}/changes/export", **AS_FILE)
async def export_changes(
    _: Viewer, console: TheConsole, server: TheServer, wanted: Wanted, format: Format = "csv"
) -> StreamingResponse:
    return _export(console, replace(wanted, server_id=server.id), format)


@router.get("/changes")
async def list_all_changes(
    _: Admin, console: TheConsole, wanted: Wanted, limit: Limit = 50, offset: Offset = 0
) -> Page[Change]:
    """Of every server, removed ones too, and of users and tokens."""
    found, total = await console.store.read(changes.page, wanted, limit, offset)
    return Page(items=found, total=total)


@router.get("/changes/export", **AS_FILE)
async def export_all_changes(
    _: Admin, console: TheConsole, wanted: Wanted, format: Format = "csv"
) -> StreamingResponse:
    return _export(console, wanted, format)
