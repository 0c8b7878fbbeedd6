"""Finds out why a table is still due after its vacuums."""

from collections.abc import Sequence
from functools import cache

from pgvac.domain.diagnosis.outcomes import causes
from pgvac.domain.diagnosis.outcomes.evidence import TableInNeed
from pgvac.domain.diagnosis.outcomes.observations import Observations, lagging_holders
from pgvac.domain.diagnosis.outcomes.waiting import Outcome
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.xmin_horizon import Holder

_REPEATED = 2


class EffectCheck:
    def __init__(self, activity: ActivityState, holders: Sequence[Holder], observations: Observations) -> None:
        self._activity = activity
        self._snapshot = activity.snapshot
        self._holders = holders
        self._trails = {trail.database_oid: trail for trail in observations.trails}
        self._lasting_holder = cache(self._find_lasting_holder)
        self._trailing = cache(self._find_trailing)

    def _find_lasting_holder(self, database_oid: int, system: bool, shared: bool) -> Holder | None:
        holders = xmin_horizon.holders_of_relations(self._holders, self._activity, database_oid, system, shared)
        if not holders:
            return None
        # A snapshot may be old only because of another session's open transaction, which is then the cause.
        cause = next((holder for holder in self._holders if holder.id == holders[0].behind), holders[0])
        return cause if xmin_horizon.is_lasting(cause, self._snapshot) else None

    def _find_trailing(self, database_oid: int) -> causes.HorizonTrailing | None:
        """Returns None if one holder is to blame: it has lasted, and far longer than those before it."""
        snapshot = self._snapshot
        if not (trail := self._trails.get(database_oid)):
            return None
        holders = lagging_holders(
            xmin_horizon.holders_of_database(self._holders, self._activity, database_oid), snapshot
        )
        lag_s = (snapshot.at - holders[0].since).total_seconds()
        is_successor = (holders[0].since - trail.since).total_seconds() >= snapshot.persistent_after_s
        if lag_s >= snapshot.persistent_after_s and not (is_successor and lag_s <= 2 * trail.earlier_holders_lag_s):
            return None
        return causes.HorizonTrailing(trail, tuple(holder for holder in holders if not holder.behind) or (holders[0],))

    def _trails_persistently(self, table: TableInNeed, cause: causes.HorizonTrailing) -> bool:
        trail, needs = cause.trail, table.needs
        if not (needs.dead_rows_due and table.vacuumed_at):
            return False
        is_repeated = needs.in_vain and needs.in_vain.vacuums >= _REPEATED and table.vacuumed_at > trail.since
        if is_repeated and (self._snapshot.at - trail.since).total_seconds() >= self._snapshot.persistent_after_s:
            return True
        # At a first look, as in `pgvac check`, holders that overlap stand in for the history.
        was_vacuumed_behind = (trail.since - table.vacuumed_at).total_seconds() < trail.max_lag_s
        overlap = len({holder.xid for holder in cause.holders}) >= _REPEATED
        return trail.from_start and overlap and was_vacuumed_behind and needs.mostly_dead

    def find_cause(self, table: TableInNeed) -> Outcome | None:
        needs = table.needs
        if not table.vacuumed_at or not (needs.dead_rows_due or needs.forced):
            return None
        if needs.freezes_too_late and needs.in_vain and needs.in_vain.certain:
            return Outcome(causes.FreezesTooLate(table.id), needs.in_vain.vacuums >= _REPEATED)
        trailing = self._trailing(table.database_oid)
        if trailing and self._trails_persistently(table, trailing):
            return Outcome(trailing, True)
        holder = self._lasting_holder(table.database_oid, needs.system, needs.shared)
        if holder and holder.since < table.vacuumed_at:
            is_old = holder.xid_age > self._snapshot.limits.freeze_max_age
            if needs.dead_rows_due or needs.in_vain or is_old:
                held_s = (self._snapshot.at - holder.since).total_seconds()
                return Outcome(causes.HorizonHeld(holder), held_s >= self._snapshot.persistent_after_s)
        return Outcome(trailing, False) if trailing and needs.in_vain else None
