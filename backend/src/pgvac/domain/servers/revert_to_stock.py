"""What must go from a cluster before reverting to stock PostgreSQL."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason

PROGRESS_VIEW = "pg_stat_progress_vacuum"
ADDED_COLUMNS = ("mode", "started_by", "worker_pids", "worker_phases")
WORKERS_VIEW = "pg_stat_progress_vacuum_workers"

RevertItemKind = Literal["setting", "grant", "reloption", "extension", "view_grant", "dependent"]
CONSEQUENCES: dict[RevertItemKind, str] = {
    "setting": "A stock server does not start while this is in its configuration, whatever its value.",
    "grant": "A stock server cannot restore a pg_dumpall that has this grant.",
    "reloption": "A stock server cannot change these tables' other reloptions, or restore the tables from a dump.",
    "extension": "Its functions fail on a stock server, which cannot restore a dump that has it.",
    "view_grant": "pg_upgrade to stock passes its checks and then fails on these privileges, as does a restored dump.",
    "dependent": "pg_upgrade to stock passes its checks and then fails on this, as does a restored dump.",
}


@dataclass(frozen=True)
class RevertItem:
    kind: RevertItemKind
    database: str | None
    """Where to run the SQL. Null means any database."""
    detail: str
    consequence: str
    """What goes wrong on a stock server if this stays."""
    sql: str | None
    """Null where a file, a command or a definition must be edited by hand."""


@dataclass(frozen=True)
class RevertChecklist:
    checked_at: datetime
    items: list[RevertItem]
    total: int
    unchecked: list[Reason]
    """What pgvac could not check. The list is complete only if this is empty."""


def revert_item(kind: RevertItemKind, database: str | None, detail: str, sql: str | None) -> RevertItem:
    return RevertItem(kind, database, detail, CONSEQUENCES[kind], sql)
