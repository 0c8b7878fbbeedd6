"""ANALYZE, which is verified as VACUUM is, by its VERBOSE output."""

from datetime import datetime

from pgvac.domain import statements
from pgvac.domain.runs.estimate import rough
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.monitored.probes.jobs.affected_relations import AffectedRelation
from pgvac.services.jobs.kinds.handler import LOCK_OPTIONS, Work
from pgvac.services.jobs.kinds.table_command import TableCommand
from pgvac.services.runs.estimates import Prediction
from pgvac.store.db.engine import Store
from pgvac.store.jobs import steps

_RECENT_STEPS = 2


def _prediction(affected: AffectedTables, last_seconds: float | None) -> Prediction:
    children = affected.children * affected.visits
    # A time that is too short for the children comes from a job that said ONLY, or that had fewer of them.
    if last_seconds and last_seconds > rough.analyze_children(children).low:
        return Prediction(rough.like_last_time(last_seconds), index_passes=0, earlier_runs=1)
    return Prediction(rough.analyze(affected.table, children), index_passes=0, earlier_runs=0)


class Analyze(TableCommand):
    command = "ANALYZE"
    verb = "analyzes"
    option_names = (*LOCK_OPTIONS, "only", "buffer_usage_limit_kb", "cost_delay_ms", "cost_limit")

    async def predict(self, store: Store, server: Server, work: Work) -> list[Prediction]:
        table_ids = [target.table.ref.id for target, _ in work]
        last_seconds = await store.read(steps.last_seconds, server.id, "analyze", table_ids, _RECENT_STEPS)
        return [_prediction(affected, last_seconds.get((target.table.ref.id, None))) for target, affected in work]

    def shell_program(self) -> list[str] | None:
        program = super().shell_program()
        return [*program, "--analyze-only"] if program else None

    def statement(self, relation: str) -> str:
        return statements.analyze(self.options, relation)

    def finish_times(self, relation: AffectedRelation) -> list[datetime | None]:
        return [relation.analyzed_at]


HANDLER = Analyze
