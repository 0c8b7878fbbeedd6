"""Finds out why a table that is due has had no vacuum or ANALYZE."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from pgvac.domain.diagnosis.outcomes import attempts, causes
from pgvac.domain.diagnosis.outcomes.causes import Cause
from pgvac.domain.diagnosis.outcomes.evidence import Evidence, TableInNeed
from pgvac.domain.diagnosis.outcomes.observations import Observations
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.counter_rates import assigned_between
from pgvac.domain.horizon.table_locks import TableLock

# The launcher starts at most one worker in this time, so with many databases it visits each less often.
_MIN_S_PER_DATABASE = 0.11
_VISITS_MISSED = 5
# With a very short autovacuum_naptime, five intervals can pass while a loaded server starts one worker.
MIN_UNEXPLAINED_S = 15
_MOSTLY_BUSY = 0.5
_QUEUE_WORKERS, _QUEUE_NAPTIMES = 3, 2


class Outcome(NamedTuple):
    cause: Cause
    persistent: bool
    """The table has suffered from it for long enough to justify a finding."""


def allowed_wait_s(snapshot: ActivitySnapshot) -> float:
    """Returns for how many seconds a table may be due before that is a problem."""
    return _VISITS_MISSED * max(snapshot.limits.naptime_s, _MIN_S_PER_DATABASE * len(snapshot.databases))


class WaitCheck:
    def __init__(self, evidence: Evidence, observations: Observations) -> None:
        self._evidence = evidence
        self._observations = observations
        self._snapshot = snapshot = evidence.activity.snapshot
        self.allowed_wait_s = allowed_wait_s(snapshot)
        self._lock_requests = {request.table_id: request for request in observations.lock_requests}
        # The first lock on a table is the oldest that was granted.
        self._locks = {
            (lock.database_oid, oid): lock
            for lock in reversed(snapshot.table_locks)
            if lock.blocks_vacuum
            for oid in lock.relation_oids
        }

    def _seconds_since(self, at: datetime | None) -> float:
        return (self._snapshot.at - at).total_seconds() if at else 0

    def swept_at(self, table: TableInNeed) -> datetime:
        """A wait is measured up to this time, because the table may have been vacuumed since."""
        reading = self._evidence.in_need.databases[table.database_oid].reading
        assert reading
        return reading.at

    def has_waited(self, table: TableInNeed, since: datetime | None = None) -> bool:
        since = since or table.needs.due_since
        return since is not None and (self.swept_at(table) - since).total_seconds() >= self.allowed_wait_s

    def has_been_watched(self, table: TableInNeed, since: datetime) -> bool:
        """Time counts only while the server was up and pgvac could have seen a cause."""
        since = max(filter(None, (since, self._observations.since, self._evidence.capabilities.started_at)))
        return (self.swept_at(table) - since).total_seconds() >= max(self.allowed_wait_s, MIN_UNEXPLAINED_S)

    @cached_property
    def _running_s(self) -> Mapping[str, float]:
        by_backend = {
            str(backend.table): self._seconds_since(backend.query_at)
            for backend in self._snapshot.backends
            if backend.table and backend.command
        }
        return by_backend | {str(run.progress.table): run.seconds for run in self._evidence.running}

    def _lock_on(self, table: TableInNeed) -> TableLock | None:
        return self._locks.get((0 if table.needs.shared else table.database_oid, table.oid)) if self._locks else None

    def has_own_evidence(self, table: TableInNeed) -> bool:
        """Without any, a table has the same outcome as the others in its database that have the same needs."""
        return (
            table.id in self._running_s
            or table.id in self._evidence.in_need.unfinished_runs
            or table.id in self._evidence.in_need.damaged
            or bool(self._lock_on(table))
        )

    @cached_property
    def _starving(self) -> causes.Starved | None:
        """This follows do_start_worker() in the server's autovacuum.c."""
        snapshot, limits = self._snapshot, self._snapshot.limits
        at_risk = {(status.counter, status.database) for status in self._evidence.wraparound.runways if status.at_risk}
        oldest = max(snapshot.databases, key=lambda database: database.xid_age)
        if oldest.xid_age > limits.freeze_max_age:
            return causes.Starved(oldest, "xid", limits.freeze_max_age, ("xid", oldest.name) in at_risk)
        oldest = max(snapshot.databases, key=lambda database: database.multixact_age)
        ceiling = snapshot.multixact_ceiling
        limit = limits.multixact_freeze_max_age if ceiling is None else min(ceiling, limits.multixact_freeze_max_age)
        if oldest.multixact_age > limit:
            return causes.Starved(oldest, "multixact", limit, ("multixact", oldest.name) in at_risk)
        return None

    def _starved(self, table: TableInNeed) -> Outcome | None:
        cause = self._starving
        if not cause or cause.oldest.oid == table.database_oid or table.needs.shared:
            return None
        starved_s = 0.0
        if cause.counter == "xid":
            first_xid_past_limit = self._snapshot.next_xid - (cause.oldest.xid_age - cause.limit)
            _, at_latest = assigned_between(self._evidence.activity.counter_readings, first_xid_past_limit)
            starved_s = self._seconds_since(at_latest)
        return Outcome(cause, self.has_waited(table) or (table.needs.far_over and starved_s >= self.allowed_wait_s))

    def _workers_busy(self, table: TableInNeed) -> Outcome | None:
        saturated_since = self._evidence.activity.saturated_since
        saturated_s = self._seconds_since(saturated_since)
        if not self.has_waited(table):
            # When pgvac has only just started, it cannot know how long a table has been due.
            is_starved = table.needs.far_over and saturated_s >= self.allowed_wait_s
            return Outcome(causes.WorkersBusy(), is_starved) if saturated_since else None
        if saturated_s >= self._snapshot.limits.naptime_s or self._observations.busy_fraction >= _MOSTLY_BUSY:
            return Outcome(causes.WorkersBusy(), True)
        return None

    def is_queued(self, table: TableInNeed) -> bool:
        """A database gains one worker each autovacuum_naptime, and each may stop at a table that comes earlier.

        By the time that it has had them all, either none is free or one has passed the table.
        """
        limits, since = self._snapshot.limits, table.needs.due_since or self._snapshot.at
        if (
            self.swept_at(table) - since
        ).total_seconds() >= self.allowed_wait_s + limits.max_workers * limits.naptime_s:
            return False
        ages = [
            self._seconds_since(worker.started_at)
            for worker in self._snapshot.autovacuum_workers
            if worker.database_oid == table.database_oid
        ]
        return len(ages) >= _QUEUE_WORKERS and min(ages) <= _QUEUE_NAPTIMES * limits.naptime_s

    def may_be_running_unseen(self, table: TableInNeed) -> bool:
        capabilities = self._evidence.capabilities
        if capabilities.sees_all_activity and capabilities.tracks_activities:
            return False
        vacuums = (backend for backend in self._snapshot.backends if backend.command or backend.vacuum)
        return any(backend.database_oid == table.database_oid for backend in vacuums)

    def _locked(self, table: TableInNeed, lock: TableLock) -> Outcome:
        # Under the weakest of these locks, CREATE INDEX CONCURRENTLY may run for long and do no harm.
        is_routine = lock.mode == "ShareUpdateExclusiveLock" and lock.state == "active"
        has_lasted = not is_routine and self._seconds_since(lock.since) >= self.allowed_wait_s
        return Outcome(causes.Locked(lock), has_lasted or self.has_waited(table))

    def _attempts(self, table: TableInNeed) -> tuple[Cause | None, int]:
        """Returns what its unfinished runs point to, and how many of them were autovacuums."""
        if not (runs := self._evidence.in_need.unfinished_runs.get(table.id)):
            return None, 0
        unfinished = attempts.unfinished_since_last_success(table, runs, self.swept_at(table))
        cause = attempts.cause_of(table, unfinished, self._lock_requests.get(table.id))
        return cause, sum(run.automatic for run in unfinished)

    def find_cause(self, table: TableInNeed) -> Outcome | None:
        attempt, autovacuums = self._attempts(table)
        lock = self._lock_on(table)
        # These come before a running vacuum, because another attempt is running most of the time.
        if isinstance(attempt, causes.Failing) and autovacuums:
            return Outcome(attempt, autovacuums >= attempts.REPEATED or self.has_waited(table))
        if isinstance(attempt, causes.Cancelled):
            if lock and not lock.vacuuming and self._seconds_since(lock.since) >= self.allowed_wait_s:
                return self._locked(table, lock)
            return Outcome(attempt, True)
        if table.id in self._running_s:
            return Outcome(causes.Running(table.id, self._running_s[table.id]), False)
        if lock and lock.vacuuming:
            return Outcome(causes.Running(table.id, self._seconds_since(lock.since)), False)
        if lock:
            return self._locked(table, lock)
        return self._starved(table) or self._workers_busy(table)

    def find_likely_cause(self, table: TableInNeed) -> Outcome | None:
        """A skip or a manual command's error may be left from a cause that has gone, so these come last."""
        attempt, _ = self._attempts(table)
        return Outcome(attempt, self.has_waited(table)) if attempt else None
