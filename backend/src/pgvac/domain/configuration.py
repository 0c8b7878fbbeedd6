"""What pgvac is told at its start, by its command line and its file. The API cannot change these."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pgvac.domain.alerts.alert_routes import Receiver
from pgvac.domain.alerts.alerts import AlertRule, AlertSeverity
from pgvac.domain.problems import Conflict
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.selections import Selection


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
    in_file: bool = False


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
    has_file: bool = False


@dataclass(frozen=True)
class Named:
    """A server that this start names."""

    server: Server
    destination: str
    in_file: bool


@dataclass(frozen=True)
class Seen:
    """Where a connection string leads. The last two are None if it cannot connect."""

    name: str | None
    address: str
    system_identifier: str | None = None
    started_at: datetime | None = None


@dataclass(frozen=True)
class NamedBefore:
    """A server that an earlier start named."""

    id: str
    destination: str
    name: str
    address: str
    system_identifier: str | None
    started_at: datetime | None

    def is_same(self, seen: Seen) -> bool:
        """A pooler has many clusters at one address, and a standby has its primary's identifier."""
        if seen.started_at is None:
            return (seen.address, seen.name) == (self.address, self.name)
        same_cluster = seen.system_identifier is not None and seen.system_identifier == self.system_identifier
        return seen.started_at == self.started_at or (same_cluster and seen.address == self.address)


def require_editable(configured: bool, what: str) -> None:
    if configured:
        raise Conflict(
            f"This {what} comes from pgvac's command line or configuration file.", "Change it there and restart pgvac."
        )
