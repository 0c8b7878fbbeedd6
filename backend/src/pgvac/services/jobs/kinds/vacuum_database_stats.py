"""VACUUM (ONLY_DATABASE_STATS), which updates a database's XID age and works on no table.

The API takes it as a vacuum with `only_database_stats`, whose tables serve only to name the databases.
"""

from collections.abc import Sequence

from pgvac.domain import statements
from pgvac.domain.jobs.jobs import Step, StepAttempt, StepOutcome
from pgvac.domain.jobs.options import require_supported
from pgvac.domain.problems import Invalid
from pgvac.domain.servers.servers import Capabilities, Server
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.monitored.connection import Session
from pgvac.monitored.probes.tables.target import Target
from pgvac.services.jobs.kinds.handler import JobHandler, RunningStep, StepTarget, Work
from pgvac.store.db.engine import Store


class VacuumDatabaseStats(JobHandler):
    command = "VACUUM"
    option_names = ("only_database_stats",)
    privilege = "CONNECT on the database"

    def check_options(self, capabilities: Capabilities) -> None:
        require_supported(self.options, capabilities)
        if self.options != VacuumOptions(only_database_stats=True):
            detail = "ONLY_DATABASE_STATS cannot be combined with other options."
            raise Invalid(detail, "Run it as a job of its own.", field="only_database_stats")

    async def choose_targets(
        self, store: Store, server: Server, requested: list[StepTarget], index_names: Sequence[str]
    ) -> list[StepTarget]:
        targets = await super().choose_targets(store, server, requested, index_names)
        return list({target.database.oid: target for target in targets}.values())

    async def predict(self, store: Store, server: Server, work: Work) -> list[None]:
        return [None] * len(work)

    def is_permitted(self, target: Target) -> bool:
        """VACUUM checks privileges table by table, so the server lets any role run this."""
        return True

    def describe_locking(self) -> str:
        return "It works on no table, so reads, writes and schema changes go on."

    def statement(self, relation: str) -> str:
        return statements.vacuum(self.options)

    async def run(self, running: RunningStep) -> StepOutcome:
        await running.send()
        return "succeeded", None

    async def has_finished(self, session: Session, step: Step, attempt: StepAttempt) -> bool:
        """The statement leaves no trace of having run."""
        return False
