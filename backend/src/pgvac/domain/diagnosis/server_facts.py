"""What a finding rule is given. All of it comes from the store, so a rule never queries the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.changes.expiry import DueChange
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey


@dataclass(frozen=True, kw_only=True)
class ServerFacts:
    capabilities: Capabilities
    activity: ActivityState
    """The latest snapshot of sessions, locks and XID counters, with what is remembered from earlier snapshots."""
    tables: Sequence[TableFacts]
    """Not every table, but those that stand out: see `shortlist` in store/diagnosis/table_facts.py."""
    running_vacuums: Mapping[TableKey, Run]
    wraparound: Wraparound
    replication: ReplicationState | None
    """None until replication has been read."""
    late_expiries: Sequence[DueChange]
    """The temporary changes that should have ended, and have not."""

    @property
    def snapshot(self) -> ActivitySnapshot:
        return self.activity.snapshot

    @property
    def persistent_after_s(self) -> float:
        """A condition counts as persistent after five autovacuum_naptime intervals (five minutes by default)."""
        return self.snapshot.persistent_after_s

    @property
    def tunable_tables(self) -> list[TableFacts]:
        """The tables that have autovacuum on, and whose settings can be changed."""
        return [facts for facts in self.tables if facts.alterable and facts.table.autovacuum_off is None]

    def find_table(self, table_id: str | None) -> TableFacts | None:
        return next((facts for facts in self.tables if str(facts.table.key) == table_id), None)

    def seconds_since(self, at: datetime) -> float:
        """Measures by the server's clock, up to the latest snapshot."""
        return (self.snapshot.at - at).total_seconds()
