"""The way out of a wraparound emergency: release the holders, freeze the oldest relations, then vacuum them."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.tables.tables import TableRef

FREEZING = VacuumOptions(index_cleanup="off", truncate=False, cost_delay_ms=0, lock_wait_seconds=5)
"""FULL, ANALYZE and truncation each need an XID. What holds a lock here is a forced vacuum, doing the same work."""


@dataclass(frozen=True)
class Ages:
    xid_age: int
    multixact_age: int


@dataclass(frozen=True, kw_only=True)
class AgedRelation:
    table: TableRef
    database: str
    shared: bool
    temporary: bool
    xid_age: int
    multixact_age: int
    size_bytes: int
    indexed: bool
    allowed: bool
    """The action role may vacuum it."""


def ages_of(vitals: ActivitySnapshot) -> Ages:
    return Ages(max(d.xid_age for d in vitals.databases), max(d.multixact_age for d in vitals.databases))


def forcing(vitals: ActivitySnapshot) -> Ages:
    ceiling, limit = vitals.multixact_ceiling, vitals.limits.multixact_freeze_max_age
    return Ages(vitals.limits.freeze_max_age, limit if ceiling is None else min(ceiling, limit))


def holders_in_the_way(watch: ActivityState) -> list[Holder]:
    """Those that would keep what is frozen now from getting under the age that forces a vacuum."""
    found = (
        h for h in xmin_horizon.holders_of(watch) if h.xid_age > watch.vitals.limits.freeze_max_age and not h.behind
    )
    return list({(holder.kind, holder.pid, holder.name): holder for holder in found}.values())


def futile(watch: ActivityState) -> Holder | None:
    """One that is about as old as the server, so that no freezing gains anything."""
    vitals = watch.vitals
    if ages_of(vitals).multixact_age > forcing(vitals).multixact_age:
        return None
    return next((h for h in holders_in_the_way(watch) if h.xid_age >= 0.99 * ages_of(vitals).xid_age), None)


def oldest_first(found: Iterable[AgedRelation], past: Ages) -> list[AgedRelation]:
    """A shared catalog comes once for each database, since each keeps its own note of that catalog's age."""
    by_members = past.multixact_age == 0
    return sorted(
        found,
        key=lambda one: (-(one.multixact_age if by_members else max(one.xid_age, one.multixact_age)), one.size_bytes),
    )


def follow_up(vitals: ActivitySnapshot) -> VacuumOptions:
    """Throttled as autovacuum is by default. A server that still refuses XIDs would fail a truncation."""
    stopped = ages_of(vitals).xid_age >= STOP_AGE
    return VacuumOptions(index_cleanup="on", cost_delay_ms=2, cost_limit=200, truncate=False if stopped else None)
