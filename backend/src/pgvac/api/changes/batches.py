"""Routes that change the reloptions of many tables in one request, which is called a batch."""

from fastapi import APIRouter

from pgvac.api.changes.changes import ChangeView, LockWaitBody, change_view
from pgvac.api.changes.reloptions import ReloptionChangeBody
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer
from pgvac.api.http.shapes import Page, Word
from pgvac.api.tables.selections import SelectionBody
from pgvac.domain.changes.changes import Change
from pgvac.domain.changes.requests import ChangeRequest
from pgvac.domain.servers.servers import Server
from pgvac.services.changes import batches, keep
from pgvac.services.changes.batches import BatchEntry, BatchPreview
from pgvac.services.console import Console

router = APIRouter(prefix="/servers/{server_id}/batches", tags=["reloptions"])


class NewBatch(ReloptionChangeBody):
    selection: SelectionBody


class Batch(Page[ChangeView]):
    """Has one audit row for each table. Check their states, since some tables may have failed."""

    batch_id: str


async def _entries(console: Console, server: Server, body: NewBatch) -> list[BatchEntry]:
    selection = body.selection.to_nonempty_selection()
    return await batches.entries_to_change(console, server, selection, body.set, body.reset)


def _batch_of(rows: list[Change]) -> Batch:
    return Batch(items=[change_view(row) for row in rows], total=len(rows), batch_id=rows[0].batch_id or "")


@router.post("/preview")
async def preview_batch(_: Operator, console: TheConsole, server: TheServer, body: NewBatch) -> BatchPreview:
    return await batches.preview(console, server, await _entries(console, server, body), body.lock_wait())


@router.post("")
async def change_many_tables(caller: Operator, console: TheConsole, server: ActionableServer, body: NewBatch) -> Batch:
    """Changes at most 2,000 tables. `toast.*` reloptions are skipped for a table that has no TOAST relation."""
    request = ChangeRequest(caller.name, body.lock_wait(), body.expires_at)
    return _batch_of(await batches.change(console, server, await _entries(console, server, body), request))


@router.post("/{batch_id}/undo/preview")
async def preview_batch_undo(
    _: Operator, console: TheConsole, server: TheServer, batch_id: str, body: LockWaitBody | None = None
) -> BatchPreview:
    entries = await batches.entries_to_undo(console, server, batch_id)
    return await batches.preview(console, server, entries, (body or LockWaitBody()).lock_wait())


@router.post("/{batch_id}/undo")
async def undo_batch(
    caller: Operator, console: TheConsole, server: ActionableServer, batch_id: str, body: LockWaitBody | None = None
) -> Batch:
    """A table whose values have changed since is left alone, and its row says so."""
    request = ChangeRequest(caller.name, (body or LockWaitBody()).lock_wait())
    entries = await batches.entries_to_undo(console, server, batch_id)
    return _batch_of(await batches.change(console, server, entries, request))


@router.delete("/{batch_id}/expiry")
async def keep_batch(caller: Operator, console: TheConsole, server: TheServer, batch_id: Word) -> Batch:
    """Makes the batch's temporary changes permanent, on each table where they have not ended yet."""
    return _batch_of(await keep.keep_batch(console, server.id, batch_id, caller.name))
