"""Routes for the server's vacuum-related settings."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter

from pgvac.api.changes.changes import ChangeMade, ExpiryBody, change_made
from pgvac.api.changes.reloptions import ReloptionEdits
from pgvac.api.http.callers import ActionableServer, Admin, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Page
from pgvac.domain.changes.requests import ChangeRequest
from pgvac.domain.diagnosis.health.health import health_of
from pgvac.domain.servers.servers import require_capabilities
from pgvac.domain.settings.catalog import SERVER_SETTINGS, Parameter, ServerGroup, ValueKind
from pgvac.domain.settings.server_settings import SOURCES_HIDING_SERVER_VALUE, Setting
from pgvac.domain.settings.values import display_text
from pgvac.domain.tables.server_values import current_readings, database_values, server_settings_of
from pgvac.services.changes import server_settings
from pgvac.services.changes.server_settings import SettingsPreview
from pgvac.services.clock import now
from pgvac.store.tables import databases

router = APIRouter(prefix="/servers/{server_id}/settings", tags=["settings"])


@dataclass(frozen=True)
class SettingView:
    name: str
    group: ServerGroup
    kind: ValueKind
    description: str
    minimum: float
    maximum: float
    unit: str | None
    value: bool | float | None
    """The value in force, in `unit`. Null if pgvac's role, or every database, has its own value instead."""
    source: str
    """As in pg_settings.source."""
    altered: str | None
    """The value that ALTER SYSTEM has set, if any."""
    needs_restart: bool
    pending_restart: bool
    """Whether a configuration file has another value, which a restart will bring in."""
    pending: str | None
    """The value that a restart will bring in. Null if neither of pgvac's roles can read pg_file_settings."""
    display_value: str | None
    display_altered: str | None
    display_pending: str | None
    """`value`, `altered` and `pending` as a DBA would write them, such as `1GB`."""
    database_values: dict[str, str]
    """The values that ALTER DATABASE has set, by the database's name."""


class ServerSettings(Page[SettingView]):
    read_at: datetime | None
    outdated: bool
    """Whether pgvac can read no database at present, so that these are only the last known values."""


class SettingsChangeBody(ReloptionEdits, ExpiryBody):
    """A size or a time may have a unit, as in `1GB` or `5min`."""


def _view(parameter: Parameter, setting: Setting, by_database: dict[str, str]) -> SettingView:
    assert parameter.server_group
    name, altered, pending = parameter.name, setting.written_by_alter_system, setting.pending_value
    value = setting.text == "on" if parameter.kind == "boolean" else float(setting.text)
    hidden = setting.source in SOURCES_HIDING_SERVER_VALUE
    minimum, maximum = parameter.bounds or (0, 1)
    return SettingView(
        name=name,
        group=parameter.server_group,
        kind=parameter.kind,
        description=parameter.description,
        minimum=minimum,
        maximum=maximum,
        unit=parameter.unit,
        value=None if hidden else value,
        source=setting.source,
        altered=altered,
        needs_restart=setting.needs_restart,
        pending_restart=bool(pending) if setting.in_files else setting.pending_restart,
        pending=pending,
        display_value=None if hidden else display_text(name, setting.text),
        display_altered=altered and display_text(name, altered),
        display_pending=pending and display_text(name, pending),
        database_values={database: display_text(name, text) for database, text in by_database.items()},
    )


@router.get("")
async def list_settings(_: Viewer, console: TheConsole, server: TheServer) -> ServerSettings:
    """Lists the settings that pgvac can change, as of the last time that it read a database's statistics."""
    server_databases = await console.store.read(databases.of_server, server.id)
    readings, settings = current_readings(server_databases), server_settings_of(server_databases)
    # Only the sweep of the connection string's own database reads the configuration files.
    for database in server_databases:
        if database.reading and not database.error and database.name == require_capabilities(server).database:
            settings |= {name: setting for name, setting in database.reading.settings.items() if setting.in_files}
    views = [
        _view(parameter, settings[name], database_values(server_databases, name))
        for name, parameter in SERVER_SETTINGS.items()
        if name in settings
    ]
    outdated = health_of(server, server_databases, None, now()).state != "up"
    return ServerSettings(
        items=views, total=len(views), read_at=readings[0].at if readings else None, outdated=outdated
    )


@router.post("/preview")
async def preview_settings(
    _: Admin, console: TheConsole, server: TheServer, body: SettingsChangeBody
) -> SettingsPreview:
    return await server_settings.preview(console, server, body.set, body.reset)


@router.patch("")
async def change_settings(
    caller: Admin, console: TheConsole, server: ActionableServer, body: SettingsChangeBody
) -> ChangeMade:
    """Sends ALTER SYSTEM and a reload, and answers once the server has loaded the values."""
    request = ChangeRequest(caller.name, expires_at=body.expires_at)
    return change_made(await server_settings.change(console, server, body.set, body.reset, request))
