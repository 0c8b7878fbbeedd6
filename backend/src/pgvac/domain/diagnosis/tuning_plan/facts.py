"""What a tuning plan is made from. All of it comes from the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.tuning_plan.plan import TableGroup
from pgvac.domain.diagnosis.tuning_plan.workload import Workload
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.server_settings import Settings


@dataclass(frozen=True)
class MemoryShortage:
    settings: dict[str, str]
    reason: str
    effect: str


@dataclass(frozen=True)
class Symptoms:
    """What a diagnosis has established that the plan must agree with."""

    waiting_count: int = 0
    """The number of tables that have waited too long for a free autovacuum worker."""
    waiting_bytes: int = 0
    held_table_ids: tuple[str, ...] = ()
    """The xmin horizon keeps vacuum from cleaning these tables."""
    obstructed_table_ids: tuple[str, ...] = ()
    """A lock, an error or another cause that no setting cures keeps these tables from being cleaned."""
    memory: MemoryShortage | None = None


class WorkerTime(NamedTuple):
    """One automatic vacuum or ANALYZE. The times are in seconds since 1970."""

    table_id: str
    kind: str
    ended_s: float
    seconds: float | None
    """None if it began and ended between two samples."""
    running: bool = False


@dataclass(frozen=True)
class ActiveTable:
    facts: TableFacts
    group: TableGroup
    workload: Workload | None
    """None until two sweeps have read the table."""
    running: Run | None = None
    """Its automatic vacuum or ANALYZE."""
    enforced_options: frozenset[str] = frozenset()
    """A policy keeps these reloptions in force, and would set them back."""

    @property
    def id(self) -> str:
        return str(self.facts.table.key)


@dataclass(frozen=True, kw_only=True)
class PlanFacts:
    at: datetime
    capabilities: Capabilities
    settings: Settings
    changed_at: datetime | None = None
    """When autovacuum's settings last changed, if pgvac has seen that."""
    watched_s: float
    """For how long the tables' history goes back, up to a day."""
    tables: Sequence[ActiveTable]
    unlisted_count: int = 0
    """This many more tables are active, and smaller than those listed."""
    worker_times: Sequence[WorkerTime] = ()
    """The latest automatic runs, with those that are still running."""
    worker_times_since_s: float = 0
    """They are complete from this time on."""
    symptoms: Symptoms = field(default_factory=Symptoms)
