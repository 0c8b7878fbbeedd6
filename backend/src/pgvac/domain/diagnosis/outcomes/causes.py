"""The causes of a table's outcome. Each knows the id of its finding, and the verdict that it gives its tables."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Literal

from pgvac.domain.diagnosis.outcomes import errors
from pgvac.domain.diagnosis.outcomes.observations import HorizonTrail, LockRequest
from pgvac.domain.diagnosis.verdicts import TableVerdict
from pgvac.domain.horizon.activity import ActivitySnapshot, DatabaseAge, WaitingLock
from pgvac.domain.horizon.lock_releases import release_of
from pgvac.domain.horizon.table_locks import TableLock
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.stalls import Stall
from pgvac.domain.tables.needs import StatisticsProblem
from pgvac.domain.words import duration

Command = Literal["vacuum", "analyze"]
Symptom = Literal["waiting", "in_vain"]
"""A table waits for a vacuum or an ANALYZE to finish, or its vacuums finish and leave it due."""
TableDetail = Literal["waiting", "in_vain", "stalled", "indexes", "statistics", "coarse", "damaged"]
"""Which of a table's figures show how a cause affects it."""


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _ago(snapshot: ActivitySnapshot, at: datetime) -> str:
    return duration((snapshot.at - at).total_seconds())


class Cause:
    explains: ClassVar[Symptom | None] = None
    """Once the cause has gone, autovacuum is given time to end this symptom before it counts as unexplained."""
    detail: ClassVar[TableDetail] = "waiting"

    @property
    def id(self) -> str:
        """The tables whose causes have the same id are listed under the finding with this id."""
        raise NotImplementedError

    def id_for_table(self, table_id: str) -> str | None:
        """If the cause lies in the table itself, returns the id of a finding about that table alone."""
        return None

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict | None:
        """Returns None if the table's own figures say enough."""
        return None


@dataclass(frozen=True)
class Stalled(Cause):
    detail = "stalled"
    explains = "waiting"
    run: Run
    stall: Stall
    wait: WaitingLock | None
    """The lock that it waits for. The finding about that lock chain then covers a vacuum."""

    @property
    def is_in_lock_chain(self) -> bool:
        return self.wait is not None and self.run.progress.kind != "analyze"

    @property
    def id(self) -> str:
        if self.wait and self.is_in_lock_chain:
            return f"lock_chain-{self.wait.pid}-{self.wait.table}"
        return f"stalled_vacuum-{self.run.progress.table}"

    @property
    def command(self) -> str:
        return "ANALYZE" if self.run.progress.kind == "analyze" else "vacuum"

    @property
    def reason(self) -> str:
        if self.stall.blocked_by == "pin":
            return "It waits for a page that another session has pinned, as an open cursor does."
        return "It waits for a lock." if self.stall.blocked_by else "It waits for no lock or pinned page."

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        detail = f"This table's {self.command} has made no progress for {duration(self.stall.seconds)}."
        return TableVerdict("stalled", detail, self.reason)


@dataclass(frozen=True)
class OffOnServer(Cause):
    id = "autovacuum_off"


@dataclass(frozen=True)
class OffForTable(Cause):
    database_oid: int
    option: str
    """The reloption to reset, on the main table."""

    @property
    def id(self) -> str:
        return f"autovacuum_off-{self.database_oid}-{self.option}"

    def id_for_table(self, table_id: str) -> str:
        return f"autovacuum_off-{table_id}"


@dataclass(frozen=True)
class Failing(Cause):
    """Its runs end in an error, or they end unfinished and the server does not say why."""

    table_id: str
    command: Command
    latest: Run
    failed: Run | None
    """The latest run whose error is known."""

    @property
    def error(self) -> str | None:
        return errors.quotable(self.failed.record) if self.failed and self.failed.record else None

    @property
    def id(self) -> str:
        sqlstate = self.failed.record.sqlstate if self.failed and self.failed.record else None
        return f"failing_{self.command}-{sqlstate if errors.is_server_wide(sqlstate) else self.table_id}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        subject = "Vacuum" if self.command == "vacuum" else "ANALYZE"
        if self.error:
            return TableVerdict("failing", f"{subject} of this table fails: {self.error}.")
        return TableVerdict(
            "failing",
            f"{subject} of this table keeps starting and does not finish. It may be ending in an error.",
            f"The server's log says why, and so may a manual {self.command.upper()}.",
        )


@dataclass(frozen=True)
class Damaged(Failing):
    """Its last vacuum failed on a damaged page. It is not due, so autovacuum will not come and fail again."""

    detail = "damaged"


@dataclass(frozen=True)
class Cancelled(Cause):
    table_id: str
    runs: tuple[Run, ...]
    """The latest few, newest first."""
    request: LockRequest | None

    @property
    def id(self) -> str:
        return f"repeatedly_cancelled-{self.table_id}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        hint = "Another session keeps asking for a conflicting lock on the table, or keeps cancelling them."
        if self.request:
            hint = f"During one of them, {self.request.description}."
        return TableVerdict(
            "repeatedly_cancelled", f"The last {len(self.runs)} autovacuums of this table were cancelled.", hint
        )


@dataclass(frozen=True)
class Running(Cause):
    explains = "waiting"
    table_id: str
    seconds: float

    @property
    def id(self) -> str:
        return f"running-{self.table_id}"


@dataclass(frozen=True)
class Locked(Cause):
    explains = "waiting"
    lock: TableLock | None
    """It is None if autovacuum has reported a lock, and pgvac has not seen its holder."""

    @property
    def id(self) -> str:
        lock = self.lock
        return "locked_table" + (f"-{_digest(lock.pid, lock.started_at, lock.prepared)}" if lock else "")

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        if self.lock:
            detail = f"Autovacuum cannot work on this table, because {self.lock.description}."
            return TableVerdict("locked", detail, release_of(self.lock).fix)
        return TableVerdict(
            "locked",
            "Autovacuum skipped this table, because another session held a lock on it.",
            f"Autovacuum tries again about every {duration(snapshot.limits.naptime_s)}.",
        )


@dataclass(frozen=True)
class Starved(Cause):
    """The autovacuum launcher sends every worker to the oldest database while that one is past an age limit."""

    explains = "waiting"
    oldest: DatabaseAge
    counter: Literal["xid", "multixact"]
    limit: int
    has_wraparound_finding: bool

    @property
    def id(self) -> str:
        return f"wraparound-{self.counter}" if self.has_wraparound_finding else f"starved_database-{self.oldest.oid}"

    @property
    def reason(self) -> str:
        name, age = ("XID", self.oldest.xid_age) if self.counter == "xid" else ("multixact", self.oldest.multixact_age)
        return f"its {name} age is {age:,}, over the {self.limit:,} that starts anti-wraparound vacuums"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        return TableVerdict(
            "starved",
            f"Autovacuum sends every worker to database {self.oldest.name}, because {self.reason}.",
            f"It comes here again once database {self.oldest.name} has been frozen.",
        )


@dataclass(frozen=True)
class WorkersBusy(Cause):
    explains = "waiting"
    id = "slots_saturated"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        max_workers = snapshot.limits.max_workers
        workers = "the only autovacuum worker is" if max_workers == 1 else f"all {max_workers} autovacuum workers are"
        return TableVerdict(
            "waiting_for_slot",
            f"This table is due for autovacuum, but {workers} busy.",
            "The tuning plan says whether they need a larger cost budget, or more workers.",
        )


@dataclass(frozen=True)
class Overdue(Cause):
    """It has waited too long, and no known cause applies."""

    command: Command

    @property
    def id(self) -> str:
        return f"overdue_{self.command}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        work = "a vacuum" if self.command == "vacuum" else "an ANALYZE"
        return TableVerdict(
            "overdue",
            f"This table has been due for {work} for too long, and pgvac has not found the cause.",
            f"It may be ending in an error. The server's log would show that, as may a manual {self.command.upper()}.",
        )


@dataclass(frozen=True)
class HorizonHeld(Cause):
    explains = detail = "in_vain"
    holder: Holder

    @property
    def id(self) -> str:
        return f"held_horizon-{self.holder.id}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        holder = self.holder
        detail = (
            f"Vacuum runs but cannot clean this table: {holder.label} has held back the xmin horizon"
            f" for {'at least ' if holder.since_at_latest else ''}{_ago(snapshot, holder.since)}."
        )
        return TableVerdict("horizon_held", detail, holder.fix)


@dataclass(frozen=True)
class HorizonTrailing(Cause):
    explains = detail = "in_vain"
    trail: HorizonTrail
    holders: tuple[Holder, ...]
    """Those that are one autovacuum_naptime behind now, oldest first."""

    @property
    def id(self) -> str:
        # A holder that is not tied to a database is one cause for all of them.
        return f"trailing_horizon-{self.holders[0].database_oid or 'server'}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        oldest = self.holders[0]
        detail = (
            "Vacuum runs but leaves this table's dead rows: the xmin horizon trails"
            f" by {_ago(snapshot, oldest.since)}, now behind {oldest.label}."
        )
        return TableVerdict("horizon_held", detail, "Vacuum has to keep every row that has died within that time.")


@dataclass(frozen=True)
class FreezesTooLate(Cause):
    explains = detail = "in_vain"
    table_id: str

    @property
    def id(self) -> str:
        return f"futile_vacuum-{self.table_id}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        return TableVerdict(
            "futile",
            "Anti-wraparound vacuums of this table repeat, because its rows are still too young to be frozen.",
            "Set the table's autovacuum_freeze_min_age below its autovacuum_freeze_max_age.",
        )


@dataclass(frozen=True)
class Futile(Cause):
    """Its vacuums leave it due, and no known cause applies."""

    detail = "in_vain"
    id = "futile_vacuum"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        return TableVerdict(
            "futile",
            "Vacuum runs but leaves this table due, and pgvac has not found the cause.",
            "VACUUM (VERBOSE) says what it had to leave.",
        )


@dataclass(frozen=True)
class IndexCleanupOff(Cause):
    detail = "indexes"
    database_oid: int
    option: str

    @property
    def id(self) -> str:
        return f"skipped_index_cleanup-{self.database_oid}-{self.option}"

    def id_for_table(self, table_id: str) -> str:
        return f"skipped_index_cleanup-{table_id}"

    def verdict(self, snapshot: ActivitySnapshot) -> TableVerdict:
        return TableVerdict(
            "futile",
            f"Vacuum leaves the entries of dead rows in this table's indexes, because {self.option} is off.",
            f"Reset {self.option}.",
        )


@dataclass(frozen=True)
class StaleStatistics(Cause):
    detail: ClassVar[TableDetail] = "statistics"
    database_oid: int
    problem: StatisticsProblem

    @property
    def id(self) -> str:
        return f"stale_statistics-{self.database_oid}-{self.problem}"

    def id_for_table(self, table_id: str) -> str:
        return f"stale_statistics-{table_id}"


@dataclass(frozen=True)
class CoarseStatistics(StaleStatistics):
    """An ANALYZE in stages ended before it had analyzed the table in full."""

    detail = "coarse"


@dataclass(frozen=True)
class Recovering(Cause):
    """Its cause has gone, and no sweep has yet shown whether autovacuum has caught up."""

    symptom: Symptom
    until: datetime

    @property
    def id(self) -> str:
        return f"recovering-{self.symptom}-{self.until.isoformat()}"
