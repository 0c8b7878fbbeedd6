"""Routes for a table's vacuum-related storage parameters, which PostgreSQL also calls reloptions."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StrictBool, StrictFloat, StrictInt

from pgvac.api.changes.changes import ChangeMade, ExpiryBody, LockWaitBody, change_made
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Body, Page, Word
from pgvac.domain.changes.requests import ChangeRequest
from pgvac.domain.problems import Reason
from pgvac.domain.settings.catalog import Parameter, ReloptionGroup, ValueKind
from pgvac.domain.settings.reloptions import TOAST, EffectiveValue, available_reloptions, effective, toast_options
from pgvac.domain.settings.server_settings import Settings
from pgvac.domain.tables.tables import why_no_reloptions
from pgvac.services.changes import reloptions
from pgvac.services.changes.reloptions import ReloptionPreview
from pgvac.store.tables import tables

router = APIRouter(tags=["reloptions"])
_TABLE_PATH = "/servers/{server_id}/tables/{table_id}/reloptions"


@dataclass(frozen=True)
class ReloptionView:
    name: str
    group: ReloptionGroup
    kind: ValueKind
    description: str
    minimum: float | None
    maximum: float | None
    unit: str | None
    """The unit that the number is in. PostgreSQL does not accept a unit in a reloption's value."""
    text: str | None
    """What the table stores, exactly as it was typed. Null if the reloption is unset."""
    effective: EffectiveValue


class Reloptions(Page[ReloptionView]):
    unchangeable: Reason | None
    """Why this kind of table has no reloptions that can be changed."""


class ReloptionEdits(Body):
    set: Annotated[dict[Word, StrictBool | StrictInt | StrictFloat | Word], Field(max_length=100)] = {}
    reset: Annotated[list[Word], Field(max_length=100)] = []


class ReloptionChangeBody(ReloptionEdits, LockWaitBody, ExpiryBody):
    pass


def _views(stored: dict[str, str], settings: Settings, has_toast: bool) -> list[ReloptionView]:
    def view(option: Parameter, name: str, in_force: EffectiveValue) -> ReloptionView:
        assert option.reloption_group
        group, (minimum, maximum) = option.reloption_group, option.bounds or (None, None)
        return ReloptionView(
            name, group, option.kind, option.description, minimum, maximum, option.unit, stored.get(name), in_force
        )

    options = available_reloptions(settings)
    views = [view(option, option.name, effective(option.name, stored, settings)) for option in options]
    for option in options:
        if has_toast and option.for_toast:
            in_force = effective(option.name, toast_options(stored), settings, main_table=stored)
            views.append(view(option, TOAST + option.name, in_force))
    return views


@router.get("/servers/{server_id}/reloptions")
async def list_known_reloptions(_: Viewer, console: TheConsole, server: TheServer) -> Page[ReloptionView]:
    """Lists every reloption that this server has, with the value in force for a table that does not set it."""
    views = _views({}, await reloptions.stored_settings(console, server), has_toast=True)
    return Page(items=views, total=len(views))


@router.get(_TABLE_PATH)
async def list_reloptions(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> Reloptions:
    """Lists every reloption that the table can have, with the value in force and where that comes from."""
    table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    views = []
    if table.kind not in ("partitioned", "toast"):
        views = _views(table.reloptions, database.reading.settings, has_toast=bool(table.toast_oid))
    return Reloptions(items=views, total=len(views), unchangeable=why_no_reloptions(table))


@router.post(_TABLE_PATH + "/preview")
async def preview_reloptions(
    _: Operator, console: TheConsole, server: TheServer, table_id: str, body: ReloptionChangeBody
) -> ReloptionPreview:
    edits = await reloptions.validate(console, server, table_id, body.set, body.reset)
    return await reloptions.preview(console, server, table_id, edits, body.lock_wait())


@router.patch(_TABLE_PATH)
async def change_reloptions(
    caller: Operator, console: TheConsole, server: ActionableServer, table_id: str, body: ReloptionChangeBody
) -> ChangeMade:
    edits = await reloptions.validate(console, server, table_id, body.set, body.reset)
    request = ChangeRequest(caller.name, body.lock_wait(), body.expires_at)
    return change_made(await reloptions.change(console, server, table_id, edits, request))
