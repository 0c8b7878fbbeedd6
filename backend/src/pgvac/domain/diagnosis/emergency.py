"""The way out of a wraparound emergency: release the xmin horizon, freeze the oldest relations, then vacuum them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.diagnosis.wraparound import STOP_AGE
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.problems import Reason
from pgvac.domain.tables.tables import TableRef
from pgvac.domain.vacuum_options import VacuumOptions

FREEZE_OPTIONS = VacuumOptions(index_cleanup="off", truncate=False, cost_delay_ms=0, lock_wait_seconds=5)
"""FULL, ANALYZE and truncation are left out, since each needs an XID.

The lock wait is short, since whatever holds the lock is most likely an anti-wraparound vacuum, doing the same work.
"""
_AS_OLD_AS_SERVER_FRACTION = 0.99
_READ_BYTES_PER_S, _RELATION_OVERHEAD_S = 100e6, 0.03


@dataclass(frozen=True)
class Ages:
    xid_age: int
    multixact_age: int

    def exceeds(self, limits: "Ages") -> bool:
        return self.xid_age > limits.xid_age or self.multixact_age > limits.multixact_age


@dataclass(frozen=True, kw_only=True)
class AgedRelation:
    table: TableRef
    database: str
    shared: bool
    """Whether it is a catalog that all databases share."""
    temporary: bool
    xid_age: int
    multixact_age: int
    size_bytes: int
    indexed: bool
    allowed: bool
    """Whether the action role may vacuum it."""


def oldest_ages(snapshot: ActivitySnapshot) -> Ages:
    return Ages(
        max(database.xid_age for database in snapshot.databases),
        max(database.multixact_age for database in snapshot.databases),
    )


def freeze_max_ages(snapshot: ActivitySnapshot) -> Ages:
    """Returns the ages that start an anti-wraparound vacuum. The multixact age is lower while member space is short."""
    ceiling, limit = snapshot.multixact_ceiling, snapshot.limits.multixact_freeze_max_age
    return Ages(snapshot.limits.freeze_max_age, limit if ceiling is None else min(ceiling, limit))


def refused_counter(ages: Ages) -> Literal["xids", "multixacts"] | None:
    if ages.xid_age >= STOP_AGE:
        return "xids"
    return "multixacts" if ages.multixact_age >= STOP_AGE else None


def holders_to_release(state: ActivityState) -> list[Holder]:
    """Returns the holders of the xmin horizon that would keep a frozen table above autovacuum_freeze_max_age."""
    max_age = state.snapshot.limits.freeze_max_age
    holders = (holder for holder in xmin_horizon.find_holders(state) if holder.xid_age > max_age and not holder.behind)
    return list({(holder.kind, holder.pid, holder.name): holder for holder in holders}.values())


def why_not_start(
    ages: Ages, limits: Ages, holders: Sequence[Holder], relations: Sequence[AgedRelation]
) -> Reason | None:
    # Freezing gains nothing while a holder has the oldest XID, unless multixacts need freezing too.
    if ages.multixact_age <= limits.multixact_age:
        for holder in holders:
            if holder.xid_age >= _AS_OLD_AS_SERVER_FRACTION * ages.xid_age:
                detail = f"Freezing would gain nothing while {holder.label} holds back the xmin horizon."
                return Reason(detail, "Release it first.")
    if not relations:
        return Reason("No relation that pgvac can reach is old enough for an anti-wraparound vacuum.", None)
    if not any(relation.allowed for relation in relations):
        return Reason("The action role may vacuum none of these relations.", "Run the SQL as a superuser.")
    return None


def oldest_first(relations: Iterable[AgedRelation], limits: Ages) -> list[AgedRelation]:
    """Of equally old relations, the smaller comes first.

    A shared catalog stays in the list once for each database, since each keeps its own relfrozenxid for it.
    """

    def urgency(relation: AgedRelation) -> int:
        members_are_short = limits.multixact_age == 0
        return relation.multixact_age if members_are_short else max(relation.xid_age, relation.multixact_age)

    return sorted(relations, key=lambda relation: (-urgency(relation), relation.size_bytes))


def worst_case_seconds(relation: AgedRelation) -> float:
    """Returns a guess at the vacuum's duration if it can skip no page."""
    return _RELATION_OVERHEAD_S + relation.size_bytes / _READ_BYTES_PER_S


def needing_follow_up(relations: Iterable[AgedRelation]) -> list[AgedRelation]:
    """Freezing leaves dead entries in the indexes. Those of the catalogs are left to autovacuum."""
    return [
        relation
        for relation in relations
        if relation.allowed and relation.indexed and relation.table.schema not in ("pg_catalog", "information_schema")
    ]


def follow_up_options(ages: Ages) -> VacuumOptions:
    """The follow-up has autovacuum's default cost-based delay. Truncation would fail on a server that refuses XIDs."""
    refuses_xids = refused_counter(ages) == "xids"
    return VacuumOptions(index_cleanup="on", cost_delay_ms=2, cost_limit=200, truncate=False if refuses_xids else None)
