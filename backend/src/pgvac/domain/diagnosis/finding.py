"""What a rule is given, and what it gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain import statements
from pgvac.domain.changes.expiry import Due
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.jobs import job_statements
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.tables import TableKey, TableRef

Severity = Literal["critical", "warning", "advice"]
MANY_ROWS = 10_000
"""Fewer than this, dead or changed, trouble nobody."""


@dataclass(frozen=True)
class ServerFacts:
    found: Capabilities
    watch: ActivityState
    subjects: Sequence[TableFacts]
    """The tables that stand out in some way."""
    running: Mapping[TableKey, Run]
    wraparound: Wraparound
    replication: ReplicationState | None
    late_expiries: Sequence[Due] = ()

    def since(self, at: datetime) -> float:
        return (self.watch.vitals.at - at).total_seconds()

    @property
    def tunable(self) -> Iterator[TableFacts]:
        """Those that autovacuum looks after, and whose settings can be changed."""
        return (s for s in self.subjects if s.alterable and s.table.autovacuum_off is None)


@dataclass(frozen=True)
class JobFix:
    kind: Literal["vacuum", "analyze"]
    parallel: int | None = None
    only: bool = False
    cancel_autovacuum: bool = False


@dataclass(frozen=True)
class SettingsFix:
    values: dict[str, str]

    @property
    def sql(self) -> str:
        return statements.script(statements.alter_system(self.values))


@dataclass(frozen=True, kw_only=True)
class Finding:
    id: str
    """The same for as long as the rule finds the same thing."""
    rule: str
    severity: Severity
    title: str
    evidence: tuple[str, ...]
    consequence: str
    fix: str
    sql: str | None
    """To be run in `database`, or in any if that is null."""
    database: str | None = None
    table: TableRef | None = None
    reloptions: Edits | None = None
    """The fix, where it is a change to the table's settings."""
    settings: dict[str, str] | None = None
    """The fix, where it is a change to the server's."""
    job: JobFix | None = None
    """The fix, where it is a job on the table."""
    clearances: tuple[Clearance, ...] = ()
    """The fix, where something is in the way."""
    change_id: str | None = None
    batch_id: str | None = None
    """The temporary change or batch to undo or keep, where that is the fix."""
    weight: float = 0
    """Orders the findings of one rule."""


def _sql(subject: TableFacts, remedy: SettingsFix | JobFix | str) -> str:
    if isinstance(remedy, JobFix):
        options = VacuumOptions(parallel=remedy.parallel, only=remedy.only, cancel_autovacuum=remedy.cancel_autovacuum)
        return statements.script([job_statements.work(remedy.kind, options, subject.sql_name)])
    return remedy if isinstance(remedy, str) else remedy.sql


def about(
    subject: TableFacts,
    rule: str,
    severity: Severity,
    *,
    title: str,
    evidence: Sequence[str],
    consequence: str,
    fix: str,
    remedy: Edits | SettingsFix | JobFix | str,
    on_table: bool = False,
    weight: float,
    part: str = "",
) -> Finding:
    """A remedy that is text is SQL that pgvac does not run. `on_table` keeps a TOAST's reloptions on its table."""
    edits = (remedy if on_table else subject.on_owner(remedy)) if isinstance(remedy, dict) else None
    return Finding(
        id=f"{rule}-{subject.table.key}{part}",
        rule=rule,
        severity=severity,
        title=title,
        evidence=tuple(evidence),
        consequence=consequence,
        fix=fix,
        sql=subject.alter_sql(edits or {}) if isinstance(remedy, dict) else _sql(subject, remedy),
        database=subject.database,
        table=subject.owner,
        reloptions=edits,
        settings=remedy.values if isinstance(remedy, SettingsFix) else None,
        job=remedy if isinstance(remedy, JobFix) else None,
        weight=weight,
    )


def alter_system(**values: object) -> SettingsFix:
    return SettingsFix({name: str(value) for name, value in values.items()})


def piles_up(subject: TableFacts, rows: float) -> bool:
    """At least 100,000 rows, that are 30% of the table or take 1 GB. The default thresholds allow only the last."""
    return rows >= 100_000 and (rows >= 0.3 * (subject.table.rows or 0) or rows * subject.row_bytes >= 1 << 30)
