"""What VACUUM and ANALYZE share: they go on to a table's children, and may skip any of them without an error."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar

from pgvac.domain.jobs.jobs import Step, StepAttempt, StepOutcome, WorkerCounts
from pgvac.domain.jobs.verbose_output import ExpectedRelation
from pgvac.domain.servers.servers import Server
from pgvac.domain.tables import affected_tables
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.domain.tables.tables import Table
from pgvac.monitored.connection import ServerError, Session
from pgvac.monitored.probes.jobs.affected_relations import AffectedRelation, oids_by_name, read_affected_relations
from pgvac.services.jobs.kinds.handler import JobHandler, PlannedStep, RunningStep
from pgvac.services.tables.affected_tables import find_affected_tables
from pgvac.store.db.engine import Store

# Before PostgreSQL 15, the statistics collector publishes its counters up to half a second late.
_SHARED_STATISTICS_FROM, _COLLECTOR_DELAY_S = 150000, 0.6


class TableCommand(JobHandler):
    privilege = "Owning the table or its database or, from PostgreSQL 17, MAINTAIN"
    appears_as_run = True
    verb: ClassVar[str]
    """What the command does to a table, as in "It vacuums the 3 partitions"."""

    async def affected_tables(self, store: Store, server: Server, table: Table) -> AffectedTables:
        return await find_affected_tables(store, server, table, self.options.only)

    def notes(self, planned: Sequence[PlannedStep]) -> list[str]:
        return [note for step in planned if (note := affected_tables.describe_children(step.affected, self.verb))]

    def shell_program(self) -> list[str] | None:
        options = self.options
        # vacuumdb has no flag for these.
        if options.only or options.truncate or options.index_cleanup == "auto":
            return None
        flags = {
            "--full": options.full,
            "--freeze": options.freeze,
            "--analyze": options.analyze,
            "--disable-page-skipping": options.disable_page_skipping,
            "--no-index-cleanup": options.index_cleanup == "off",
            "--force-index-cleanup": options.index_cleanup == "on",
            "--no-process-main": options.process_main is False,
            "--no-process-toast": options.process_toast is False,
            "--no-truncate": options.truncate is False,
            f"--parallel={options.parallel}": options.parallel is not None and not options.full,
            f"--buffer-usage-limit={options.buffer_usage_limit_kb}": options.buffer_usage_limit_kb is not None,
            "--skip-locked": not options.cancel_autovacuum,
        }
        return ["vacuumdb", *(flag for flag, wanted in flags.items() if wanted)]

    def expected_relations(self, relation: AffectedRelation) -> list[ExpectedRelation]:
        """Returns what the statement's messages must name for this table."""
        return [ExpectedRelation(relation.database, relation.name, relation.name)]

    @abstractmethod
    def finish_times(self, relation: AffectedRelation) -> list[datetime | None]:
        """Returns the table's last-vacuum and last-analyze times that the statement sets."""

    def worker_counts(self, running: RunningStep) -> WorkerCounts | None:
        return None

    async def run(self, running: RunningStep) -> StepOutcome | None:
        if obstacle := running.target.schema_obstacle:
            return "skipped", obstacle
        relations = await read_affected_relations(running.session, running.step.table_key, self.options.only)
        table = running.step.table
        parent = {f"{table.schema}.{table.name}": running.step.table_key.oid} if running.target.relkind == "p" else {}
        running.oids_by_name = parent | oids_by_name(relations)
        try:
            await self.send(running, relations)
        except ServerError:
            await self._store_evidence(running)
            raise
        await self._store_evidence(running)
        if running.evidence.locked_out and running.may_retry:
            return None
        if running.evidence.worked:
            await self.measure_effect(running, relations)
        expected = [part for relation in relations for part in self.expected_relations(relation)]
        reason = running.evidence.why_skipped(expected)
        return "skipped" if reason else "succeeded", reason

    async def send(self, running: RunningStep, relations: Sequence[AffectedRelation]) -> None:
        await running.send()

    async def measure_effect(self, running: RunningStep, relations: Sequence[AffectedRelation]) -> None:
        """Stores what the messages do not tell of the statement's effect. `relations` were read before it."""

    async def _store_evidence(self, running: RunningStep) -> None:
        evidence = running.evidence
        await running.update(
            workers=self.worker_counts(running),
            rows_removed=evidence.rows_removed,
            rows_not_removable=evidence.rows_not_removable,
        )

    async def has_finished(self, session: Session, step: Step, attempt: StepAttempt) -> bool:
        if session.version_num < _SHARED_STATISTICS_FROM:
            await asyncio.sleep(_COLLECTOR_DELAY_S)
        relations = await read_affected_relations(session, step.table_key, self.options.only)
        return self.shows_finished(relations, attempt)

    def shows_finished(self, relations: Sequence[AffectedRelation], attempt: StepAttempt) -> bool:
        """A crash or a failover resets these times, so finished work may look unfinished, but never the reverse."""
        # A time in the future is from before the server's clock was set back.
        return bool(relations) and all(
            finished_at and attempt.sent_at <= finished_at <= relation.read_at
            for relation in relations
            for finished_at in self.finish_times(relation)
        )
