"""Routes that change the reloptions of many tables in one request, which is called a batch."""

from fastapi import APIRouter

from pgvac.api.changes.changes import ChangeView, LockWaitBody, change_view
from pgvac.api.changes.reloptions import ReloptionChangeBody
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer
from pgvac.api.http.shapes import Page, Word
from pgvac.api.tables.selections import SelectionBody
from pgvac.domain.changes.changes import Change
from pgvac.domain.changes.requests import ChangeRequest
from pgvac.domain.words import plural
from pgvac.services import audit
from pgvac.services.changes import batches
from pgvac.services.changes.batches import BatchPreview
from pgvac.services.clock import now
from pgvac.store.changes import changes

router = APIRouter(prefix="/servers/{server_id}/batches", tags=["reloptions"])


class NewBatch(ReloptionChangeBody):
    selection: SelectionBody


class Batch(Page[ChangeView]):
    """Has one audit row for each table. Check their states, since some tables may have failed."""

    batch_id: str


def _batch_of(rows: list[Change]) -> Batch:
    return Batch(items=[change_view(row) for row in rows], total=len(rows), batch_id=rows[0].batch_id or "")


@router.post("/preview")
async def preview_batch(_: Operator, console: TheConsole, server: TheServer, body: NewBatch) -> BatchPreview:
    return await batches.preview(
        console, server, body.selection.to_nonempty_selection(), body.set, body.reset, body.lock_wait()
    )


@router.post("")
async def change_many_tables(caller: Operator, console: TheConsole, server: ActionableServer, body: NewBatch) -> Batch:
    """Changes at most 2,000 tables. `toast.*` reloptions are skipped for a table that has no TOAST relation."""
    request = ChangeRequest(caller.name, body.lock_wait(), body.expires_at)
    return _batch_of(
        await batches.change(console, server, body.selection.to_nonempty_selection(), body.set, body.reset, request)
    )


@router.post("/{batch_id}/undo/preview")
async def preview_batch_undo(
    _: Operator, console: TheConsole, server: TheServer, batch_id: str, body: LockWaitBody | None = None
) -> BatchPreview:
    return await batches.preview_undo(console, server, batch_id, (body or LockWaitBody()).lock_wait())


@router.post("/{batch_id}/undo")
async def undo_batch(
    caller: Operator, console: TheConsole, server: ActionableServer, batch_id: str, body: LockWaitBody | None = None
) -> Batch:
    """A table whose values have changed since is left alone, and its row says so."""
    request = ChangeRequest(caller.name, (body or LockWaitBody()).lock_wait())
    return _batch_of(await batches.undo(console, server, batch_id, request))


@router.delete("/{batch_id}/expiry")
async def keep_batch(caller: Operator, console: TheConsole, server: TheServer, batch_id: Word) -> Batch:
    """Makes the batch's temporary changes permanent, on each table where they have not ended yet."""

    def summary(kept: list[Change]) -> str:
        return f"Keep the temporary change to {plural(len(kept), 'table')}: {kept[0].summary}"

    return _batch_of(
        await audit.write(console, server.id, caller.name, summary, changes.keep_batch, server.id, batch_id, now())
    )
