"""A table with all that a diagnosis needs to know of it."""

from dataclasses import dataclass
from datetime import datetime

from pgvac.domain import statements
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.merging import lost_from_sight
from pgvac.domain.runs.runs import Run
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloptions import TOAST, Edits
from pgvac.domain.tables.tables import DatabaseReading, Table, TableRef


@dataclass(frozen=True)
class TableFacts:
    table: Table
    database: str
    reading: DatabaseReading
    due_since: datetime | None
    """The first of the sweeps that have all found it due, with no vacuum or ANALYZE in between."""
    main_table: dict[str, str] | None
    """The reloptions of a TOAST relation's table."""
    runs: tuple[Run, ...]
    """Its last vacuums, newest first."""

    @property
    def ref(self) -> TableRef:
        return self.table.ref

    @property
    def owner(self) -> TableRef:
        """The table that commands name, for a TOAST relation too."""
        return self.table.parent if self.table.kind == "toast" and self.table.parent else self.ref

    @property
    def label(self) -> str:
        return f"{'the TOAST of ' * (self.table.kind == 'toast')}{self.owner.schema}.{self.owner.name}"

    @property
    def sql_name(self) -> str:
        return sql_name(self.owner.schema, self.owner.name)

    @property
    def alterable(self) -> bool:
        return not self.table.system and self.table.kind != "partitioned" and self.table.persistence != "temporary"

    @property
    def due_for_s(self) -> float:
        """Up to the last sweep: it may have been served since."""
        return max((self.reading.at - self.due_since).total_seconds(), 0) if self.due_since else 0

    @property
    def live_rows(self) -> int:
        """The catalog's count has not heard of deletes since the last vacuum or ANALYZE."""
        return self.table.counts.live_rows if self.table.counts else self.table.rows or 0

    @property
    def row_bytes(self) -> float:
        """With its share of the dead rows' pages left out."""
        table = self.table
        # The size is as old as the catalog's count, so later inserts are in neither.
        return (table.size_bytes or 0) / max(
            min(self.live_rows, table.rows or 0) + (table.dead_rows or 0), table.rows or 1
        )

    def option(self, name: str) -> float | None:
        return reloptions.number(name, self.table.reloptions, self.reading.settings, self.main_table)

    def setting(self, name: str) -> float:
        return float(self.reading.settings[name].text)

    def on_owner(self, edits: Edits) -> Edits:
        """A TOAST relation that gets an option of its own stops inheriting the others, so it is given those too."""
        if self.table.kind != "toast":
            return edits
        own = {} if self.table.reloptions else self.main_table or {}
        inherited = {
            name: text for name, text in own.items() if name.startswith("autovacuum_") and "analyze" not in name
        }
        return {TOAST + name: text for name, text in (inherited | edits).items()}

    def alter_sql(self, edits: Edits) -> str:
        materialized = self.table.kind == "materialized_view"
        return statements.script([statements.alter_options(self.sql_name, materialized, edits)])

    @property
    def last_autovacuum(self) -> Run | None:
        """The last that is known to have finished, with its duration."""
        return next((run for run in self.runs if run.automatic and run.timed and run.outcome == "succeeded"), None)

    @property
    def cancelled(self) -> list[Run]:
        """The autovacuums since its last finished vacuum that were stopped."""
        done_at = self.table.vacuums.last_at if self.table.vacuums else None
        stopped = []
        for run in self.runs:
            if run.outcome == "succeeded" or (done_at and run.started_at <= done_at):
                break
            # A stock server tells only by not counting it, which 14 does up to half a second late.
            ended_by = run.ended_between[1] if run.ended_between else run.observed_at
            uncounted = run.outcome is None and not lost_from_sight(run) and self.table.vacuums is not None
            if run.automatic and (
                run.outcome == "cancelled" or (uncounted and (self.reading.at - ended_by).total_seconds() > 1)
            ):
                stopped.append(run)
        return stopped

    @property
    def repeatedly_cancelled(self) -> bool:
        return len(self.cancelled) >= 2
