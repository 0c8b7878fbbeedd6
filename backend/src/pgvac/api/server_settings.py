"""The server's own settings for vacuum."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StrictBool, StrictFloat, StrictInt

from pgvac.api.callers import ActionableServer, Admin, TheConsole, TheServer, Viewer
from pgvac.api.changes import ChangeMade, Expiry, made
from pgvac.api.shapes import Page, Word
from pgvac.domain.server_settings import ROLE_SOURCES
from pgvac.domain.setting_catalog import TUNABLES, Tunable
from pgvac.services import server_settings
from pgvac.services.reloptions import Order
from pgvac.services.server_settings import SettingsPreview
from pgvac.store import changes, databases

router = APIRouter(prefix="/servers/{server_id}/settings", tags=["settings"])
_RECENT = 200


@dataclass(frozen=True)
class SettingView(Tunable):
    """`value` is null where pgvac's role has one of its own. `altered` is what ALTER SYSTEM has set."""

    value: bool | float | None
    source: str
    altered: str | None
    needs_restart: bool
    pending_restart: bool
    """A file has another value, which a restart will bring in."""
    pending: str | None
    """That value, as pgvac last set it."""


class SettingsEdit(Expiry):
    set: Annotated[dict[Word, StrictBool | StrictInt | StrictFloat | Word], Field(max_length=100)] = {}
    reset: Annotated[list[Word], Field(max_length=100)] = []


def _value(tunable: Tunable, text: str) -> bool | float:
    return text == "on" if tunable.kind == "boolean" else float(text)


@router.get("")
async def list_settings(_: Viewer, console: TheConsole, server: TheServer) -> Page[SettingView]:
    """As of the latest sweep."""
    readings = [d.reading for d in await console.store.read(databases.of_server, server.id) if d.reading]
    settings = max(readings, key=lambda reading: reading.at).settings if readings else {}
    applied = changes.Filter(server.id, kinds=["settings"], states=["applied"])
    waiting = any(setting.pending_restart for setting in settings.values())
    made = await console.store.read(changes.older, applied, None, _RECENT) if waiting else []
    last_set = {name: text for change in reversed(made) for name, text in change.after.items()}
    views = [
        SettingView(
            **vars(tunable),
            value=None if setting.source in ROLE_SOURCES else _value(tunable, setting.text),
            source=setting.source,
            altered=setting.altered,
            needs_restart=setting.needs_restart,
            pending_restart=setting.pending_restart,
            pending=last_set.get(tunable.name) if setting.pending_restart else None,
        )
        for tunable in TUNABLES.values()
        if (setting := settings.get(tunable.name))
    ]
    return Page(items=views, total=len(views))


@router.post("/preview")
async def preview_settings(_: Admin, console: TheConsole, server: TheServer, body: SettingsEdit) -> SettingsPreview:
    return await server_settings.preview(console, server, body.set, body.reset)


@router.patch("")
async def change_settings(
    caller: Admin, console: TheConsole, server: ActionableServer, body: SettingsEdit
) -> ChangeMade:
    """ALTER SYSTEM and a reload. Answers once the server has loaded the values."""
    return made(
        await server_settings.change(
            console, server, body.set, body.reset, Order(caller.name, expires_at=body.expires_at)
        )
    )
