"""Which running autovacuums would an action on these tables run into?"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.tables.tables import TableKey
from pgvac.services.console import Console
from pgvac.store.runs import runs
from pgvac.store.tables import tables


@dataclass(frozen=True)
class Autovacuum:
    pid: int
    table: str
    started_at: datetime
    yields: bool
    """A waiting lock cancels an ordinary autovacuum, and never one that prevents wraparound."""


async def in_the_way(console: Console, server_id: str, table_ids: Collection[str]) -> list[Autovacuum]:
    found = []
    for run in await console.store.read(runs.running, server_id):
        progress = run.progress
        if progress.started_by == "manual":
            continue
        # An action on a table reaches its TOAST relation and its partitions.
        key: TableKey | None = progress.table
        while key and str(key) not in table_ids:
            stored = await console.store.read(tables.find, server_id, key)
            key = TableKey.parse(stored[0].parent.id) if stored and stored[0].parent else None
        if key:
            name = f"{run.relation.schema}.{run.relation.name}" if run.relation else f"OID {progress.table.oid}"
            found.append(Autovacuum(progress.leader.pid, name, run.started_at, progress.started_by == "autovacuum"))
    return found
