"""A table as the console knows it. Its identity is its cluster, its database's OID and its own."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import NotFound, Reason
from pgvac.domain.settings.reloptions import Setting
from pgvac.domain.tables.triggers import Triggers

TABLE_ID = r"([0-9]{1,10})-([0-9]{1,10})(?:c([0-9]{1,6}))?"
TableKind = Literal["table", "materialized_view", "partitioned", "toast"]
Statistics = Literal["counted", "reset", "standby", "off"]
"""Whether the server's row counters describe the table, and if not, why."""


@dataclass(frozen=True)
class TableKey:
    database_oid: int
    oid: int
    cluster: int = 0
    """Which of the clusters that pgvac has found at the server's address."""

    def __str__(self) -> str:
        return f"{self.database_oid}-{self.oid}" + (f"c{self.cluster}" if self.cluster else "")

    def beside(self, oid: int) -> "TableKey":
        """Another relation of the same database."""
        return TableKey(self.database_oid, oid, self.cluster)

    @classmethod
    def parse(cls, table_id: str) -> "TableKey":
        if not (match := re.fullmatch(TABLE_ID, table_id)):
            raise NotFound(f'"{table_id}" is not a table id.', "Take ids from the server's table list.")
        return cls(int(match[1]), int(match[2]), int(match[3] or 0))


@dataclass(frozen=True)
class TableRef:
    id: str
    schema: str
    name: str


@dataclass(frozen=True)
class Index:
    oid: int
    name: str
    method: str
    size_bytes: int | None
    """As of the last vacuum, analyze or build."""
    scans: int | None
    valid: bool
    required: bool = False
    """It enforces uniqueness or an exclusion, so it is needed whether or not it is scanned."""
    attached: bool = False
    """It is part of a partitioned index, and cannot be dropped alone."""


@dataclass(frozen=True)
class Maintenance:
    last_manual_at: datetime | None
    last_auto_at: datetime | None
    manual_count: int
    auto_count: int

    @property
    def last_at(self) -> datetime | None:
        return max((at for at in (self.last_manual_at, self.last_auto_at) if at), default=None)


@dataclass(frozen=True)
class Counts:
    """Since the server's counters began. No vacuum resets these."""

    live_rows: int
    inserts: int
    dead_made: int
    """Deletes and updates that are not HOT: what only a vacuum can clear."""
    hot_updates: int


@dataclass(frozen=True)
class Table:
    key: TableKey
    schema: str
    name: str
    kind: TableKind
    persistence: Literal["permanent", "unlogged", "temporary"]
    system: bool
    parent: TableRef | None
    """The partitioned table of a partition, or the table of a TOAST relation."""
    toast_oid: int | None
    size_bytes: int | None
    rows: int | None
    dead_rows: int | None
    visible_share: float | None
    frozen_share: float | None
    frozen_xid: int | None
    """With its epoch, so that tables sort by age and the row does not change as XIDs pass."""
    min_multixact: int | None
    freeze_max_age: int | None
    statistics: Statistics
    vacuums: Maintenance | None
    analyzes: Maintenance | None
    reloptions: dict[str, str]
    autovacuum_off: Reason | None
    triggers: Triggers
    indexes: tuple[Index, ...]
    shared: bool = False
    """A catalog that every database shows, with the same counters."""
    forced: bool = False
    """Its XID or multixact age forces a vacuum, also where autovacuum is off."""
    counts: Counts | None = None
    analyzed_rows: int | None = None
    """Of a partitioned table, at its own last ANALYZE."""
    multixact_freeze_max_age: int | None = None
    children: tuple[int, ...] = ()
    """The OIDs of the tables that inherit from it, partitions aside."""
    hypertable: bool = False
    """Its children are TimescaleDB's chunks."""

    @property
    def ref(self) -> TableRef:
        return TableRef(str(self.key), self.schema, self.name)

    @property
    def due(self) -> bool:
        return self.forced or (self.autovacuum_off is None and self.triggers.due)

    @property
    def needs_vacuum(self) -> bool:
        """Whether or not autovacuum is on."""
        return self.forced or (
            self.persistence != "temporary" and (self.triggers.vacuum.due or self.triggers.insert.due)
        )


def why_no_reloptions(table: Table) -> Reason | None:
    if table.system:
        return Reason("The server does not let system tables be altered.", "Change the server's settings instead.")
    if table.kind == "partitioned":
        return Reason("A partitioned table has no settings of its own.", "Set them on its partitions.")
    if table.kind == "toast":
        return Reason("A TOAST relation is set through its table.", "Change the table's toast.* settings.")
    if table.persistence == "temporary":
        return Reason("Only the session that owns a temporary table can alter it.", "Autovacuum ignores it anyway.")
    return None


@dataclass(frozen=True)
class DatabaseReading:
    """What one sweep of a database found besides its tables."""

    at: datetime
    next_xid: int
    next_multixact: int
    settings: dict[str, Setting]
    block_size: int
    has_extension: bool

    def xid_age(self, table: Table) -> int | None:
        return None if table.frozen_xid is None else max(self.next_xid - table.frozen_xid, 0)

    def multixact_age(self, table: Table) -> int | None:
        return None if table.min_multixact is None else max(distance(self.next_multixact, table.min_multixact), 0)


@dataclass(frozen=True)
class Database:
    oid: int
    name: str
    reading: DatabaseReading | None
    error: Reason | None
    table_count: int
    due_count: int
    oldest_xid_age: int | None
    cluster: int

    def key(self, oid: int) -> TableKey:
        return TableKey(self.oid, oid, self.cluster)


@dataclass(frozen=True)
class Difference:
    """Some of what a sweep found that the one before it had not."""

    database: Database
    """As it was before."""
    reading: DatabaseReading
    changed: list[tuple[Table | None, Table]]


def searchable(name: str) -> str:
    """A name pasted from SQL has quotes that the catalog's lacks."""
    return name.replace('"', "").casefold()


def distance(later: int, earlier: int) -> int:
    """How far apart two 32-bit counters are, across a wraparound."""
    return (later - earlier + 2**31) % 2**32 - 2**31
