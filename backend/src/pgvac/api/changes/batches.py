"""The reloptions of many tables at once."""

from fastapi import APIRouter

from pgvac.api.changes.changes import LockWaitBody
from pgvac.api.changes.reloptions import ReloptionEdit
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer
from pgvac.api.http.shapes import Page, Word
from pgvac.api.tables.selections import SelectionBody
from pgvac.domain.changes.changes import Change
from pgvac.services import audit
from pgvac.services.changes import batches
from pgvac.services.changes.batches import BatchPreview
from pgvac.services.changes.reloptions import ChangeRequest
from pgvac.services.clock import now
from pgvac.store.changes import changes

router = APIRouter(prefix="/servers/{server_id}/batches", tags=["reloptions"])


class NewBatch(ReloptionEdit):
    selection: SelectionBody


class Batch(Page[Change]):
    """A row for each table. Look at their states: some may have failed."""

    batch_id: str


def _view(rows: list[Change]) -> Batch:
    return Batch(items=rows, total=len(rows), batch_id=rows[0].batch_id or "")


@router.post("/preview")
async def preview_batch(_: Operator, console: TheConsole, server: TheServer, body: NewBatch) -> BatchPreview:
    return await batches.preview(console, server, body.selection.required(), body.set, body.reset, body.patience())


@router.post("")
async def change_many_tables(caller: Operator, console: TheConsole, server: ActionableServer, body: NewBatch) -> Batch:
    """At most 2,000. toast.* options pass over the tables that have no TOAST."""
    order = ChangeRequest(caller.name, body.patience(), body.expires_at)
    return _view(await batches.change(console, server, body.selection.required(), body.set, body.reset, order))


@router.post("/{batch_id}/undo/preview")
async def preview_batch_undo(
    _: Operator, console: TheConsole, server: TheServer, batch_id: str, body: LockWaitBody | None = None
) -> BatchPreview:
    return await batches.preview_undo(console, server, batch_id, (body or LockWaitBody()).patience())


@router.post("/{batch_id}/undo")
async def undo_batch(
    caller: Operator, console: TheConsole, server: ActionableServer, batch_id: str, body: LockWaitBody | None = None
) -> Batch:
    """A table whose values have changed since is left alone, and its row says so."""
    return _view(
        await batches.undo(console, server, batch_id, ChangeRequest(caller.name, (body or LockWaitBody()).patience()))
    )


@router.delete("/{batch_id}/expiry")
async def keep_batch(caller: Operator, console: TheConsole, server: TheServer, batch_id: Word) -> Batch:
    """Its changes that have not ended then stay in force."""
    summary = f"Keep batch {batch_id} from expiring"
    keep = changes.keep_batch, server.id, batch_id, now()
    return _view(await audit.stored(console, server.id, caller.name, summary, *keep))
