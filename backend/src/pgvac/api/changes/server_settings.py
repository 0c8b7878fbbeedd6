"""The server's own settings for vacuum."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StrictBool, StrictFloat, StrictInt

from pgvac.api.changes.changes import ChangeMade, Expiry, made
from pgvac.api.http.callers import ActionableServer, Admin, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Page, Word
from pgvac.domain.servers.servers import reached
from pgvac.domain.settings.reloptions import Setting
from pgvac.domain.settings.server_settings import ROLE_SOURCES, after_restart
from pgvac.domain.settings.setting_catalog import TUNABLES, Tunable
from pgvac.services.changes import server_settings
from pgvac.services.changes.reloptions import ChangeRequest
from pgvac.services.changes.server_settings import SettingsPreview
from pgvac.store.tables import databases

router = APIRouter(prefix="/servers/{server_id}/settings", tags=["settings"])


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
    """That value. Null if neither of pgvac's roles can read pg_file_settings."""


class SettingsEdit(Expiry):
    set: Annotated[dict[Word, StrictBool | StrictInt | StrictFloat | Word], Field(max_length=100)] = {}
    reset: Annotated[list[Word], Field(max_length=100)] = []


def _value(tunable: Tunable, text: str) -> bool | float:
    return text == "on" if tunable.kind == "boolean" else float(text)


def _view(tunable: Tunable, setting: Setting) -> SettingView:
    return SettingView(
        **vars(tunable),
        value=None if setting.source in ROLE_SOURCES else _value(tunable, setting.text),
        source=setting.source,
        altered=setting.in_files.altered if setting.in_files else setting.altered,
        needs_restart=setting.needs_restart,
        pending_restart=bool(after_restart(setting)) if setting.in_files else setting.pending_restart,
        pending=after_restart(setting),
    )


@router.get("")
async def list_settings(_: Viewer, console: TheConsole, server: TheServer) -> Page[SettingView]:
    """As of the latest sweep."""
    known = await console.store.read(databases.of_server, server.id)
    readings = [database.reading for database in known if database.reading]
    settings = dict(max(readings, key=lambda reading: reading.at).settings) if readings else {}
    # Only one database's sweep reads the configuration files.
    for database in known:
        if database.reading and not database.error and database.name == reached(server).database:
            settings |= {name: setting for name, setting in database.reading.settings.items() if setting.in_files}
    views = [_view(tunable, settings[name]) for name, tunable in TUNABLES.items() if name in settings]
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
            console, server, body.set, body.reset, ChangeRequest(caller.name, expires_at=body.expires_at)
        )
    )
