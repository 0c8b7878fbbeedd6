"""What pgvac is told at its start, by its command line and its file. The API cannot change these."""

from dataclasses import dataclass, field
from pathlib import Path

from pgvac.domain.alert_routes import Receiver
from pgvac.domain.alerts import AlertRule, AlertSeverity
from pgvac.domain.problems import Conflict
from pgvac.domain.reloptions import Edits
from pgvac.domain.selections import Selection


@dataclass(frozen=True)
class ConfiguredPolicy:
    name: str
    selection: Selection
    edits: Edits
    enforce: bool


@dataclass(frozen=True)
class ConfiguredServer:
    dsn: str = field(repr=False)
    action_dsn: str | None = field(repr=False)
    name: str | None
    allow_actions: bool
    log_folder: Path | None
    policies: tuple[ConfiguredPolicy, ...] = ()


@dataclass(frozen=True)
class ConfiguredRoute:
    name: str
    receiver: Receiver
    rules: tuple[AlertRule, ...]
    least_severity: AlertSeverity
    server_names: tuple[str, ...]


@dataclass(frozen=True)
class Configuration:
    servers: tuple[ConfiguredServer, ...] = ()
    routes: tuple[ConfiguredRoute, ...] = ()


def require_editable(configured: bool, what: str) -> None:
    if configured:
        raise Conflict(
            f"This {what} comes from pgvac's command line or configuration file.", "Change it there and restart pgvac."
        )
