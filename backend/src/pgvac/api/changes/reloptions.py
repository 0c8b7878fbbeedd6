"""A table's vacuum-related reloptions."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StrictBool, StrictFloat, StrictInt

from pgvac.api.changes.changes import ChangeMade, Expiry, LockWaitBody, made
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Body, Page, Word
from pgvac.domain.problems import Reason
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import Group, Reloption, ValueKind
from pgvac.domain.settings.reloptions import TOAST, Effective
from pgvac.domain.tables.tables import why_no_reloptions
from pgvac.services.changes import reloptions as use_cases
from pgvac.services.changes.batches import settings_of
from pgvac.services.changes.reloptions import ChangeRequest, ReloptionPreview
from pgvac.store.tables import tables

router = APIRouter(tags=["reloptions"])
_OF_TABLE = "/servers/{server_id}/tables/{table_id}/reloptions"


@dataclass(frozen=True)
class ReloptionView:
    """`text` is what the table stores, as it was typed; null if the option is unset."""

    name: str
    group: Group
    kind: ValueKind
    description: str
    minimum: float | None
    maximum: float | None
    text: str | None
    effective: Effective


class Reloptions(Page[ReloptionView]):
    unchangeable: Reason | None


class ReloptionEdits(Body):
    set: Annotated[dict[Word, StrictBool | StrictInt | StrictFloat | Word], Field(max_length=100)] = {}
    reset: Annotated[list[Word], Field(max_length=100)] = []


class ReloptionEdit(ReloptionEdits, LockWaitBody, Expiry):
    pass


def _view(option: Reloption, name: str, stored: dict[str, str], in_force: Effective) -> ReloptionView:
    limits = option.minimum, option.maximum
    return ReloptionView(name, option.group, option.kind, option.description, *limits, stored.get(name), in_force)


@router.get("/servers/{server_id}/reloptions")
async def list_known_reloptions(_: Viewer, console: TheConsole, server: TheServer) -> Page[ReloptionView]:
    """Every option that this server has, as a table with none of its own would get it."""
    settings = await settings_of(console, server)
    options = reloptions.available(settings)
    named = [(o, o.name) for o in options] + [(o, TOAST + o.name) for o in options if o.toast]
    views = [_view(o, name, {}, reloptions.effective(o.name, {}, settings)) for o, name in named]
    return Page(items=views, total=len(views))


@router.get(_OF_TABLE)
async def list_reloptions(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> Reloptions:
    """Every option that this server has for the table, with the value in force and its source."""
    table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    settings, stored = database.reading.settings, table.reloptions
    options = [] if table.kind in ("partitioned", "toast") else reloptions.available(settings)
    views = [_view(o, o.name, stored, reloptions.effective(o.name, stored, settings)) for o in options]
    if table.toast_oid:
        own = reloptions.of_toast(stored)
        views += [
            _view(o, TOAST + o.name, stored, reloptions.effective(o.name, own, settings, main_table=stored))
            for o in options
            if o.toast
        ]
    return Reloptions(items=views, total=len(views), unchangeable=why_no_reloptions(table))


@router.post(_OF_TABLE + "/preview")
async def preview_reloptions(
    _: Operator, console: TheConsole, server: TheServer, table_id: str, body: ReloptionEdit
) -> ReloptionPreview:
    return await use_cases.preview(console, server, table_id, body.set, body.reset, body.patience())


@router.patch(_OF_TABLE)
async def change_reloptions(
    caller: Operator, console: TheConsole, server: ActionableServer, table_id: str, body: ReloptionEdit
) -> ChangeMade:
    order = ChangeRequest(caller.name, body.patience(), body.expires_at)
    return made(await use_cases.change(console, server, table_id, body.set, body.reset, order))
