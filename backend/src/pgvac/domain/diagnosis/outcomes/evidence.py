"""What the check of outcomes is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.needs import TableNeeds
from pgvac.domain.tables.tables import Database


class TableInNeed(NamedTuple):
    """It is this small because there may be tens of thousands."""

    id: str
    database_oid: int
    oid: int
    needs: TableNeeds
    dead_rows: int
    vacuumed_at: datetime | None


@dataclass(frozen=True)
class TablesInNeed:
    tables: Sequence[TableInNeed]
    """Every table of the server that needs something: those past an age limit first, then by their dead rows."""
    databases: Mapping[int, Database]
    """The databases that have been swept, by OID."""
    unfinished_runs: Mapping[str, Sequence[Run]]
    """Recent runs that are not known to have succeeded, by table id, newest first."""
    damaged: Mapping[str, Run] = field(default_factory=dict)
    """By table id, each vacuum that failed on a damaged page and that no vacuum or rebuild has followed."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    in_need: TablesInNeed
    capabilities: Capabilities
    activity: ActivityState
    running: Sequence[Run]
    wraparound: Wraparound
