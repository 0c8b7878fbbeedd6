"""When the emergency plan's job has run out of steps and the age has not fallen, it tries again, waits or gives up."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pgvac.domain.diagnosis.emergency.age_holds import OldRelations
from pgvac.domain.diagnosis.emergency.plan import AgedRelation, holders_to_release
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.jobs import MAX_STEPS, Step

MIN_WAIT_S = 5.0
"""This is long enough for pgvac to notice that a holder has gone, or that a vacuum has begun."""
_MAX_WAIT_S = 600.0
_MAX_TAKEOVERS = 3
# A table and its TOAST relation have an autovacuum each, and one of them may have been cancelled.
_MAX_STARTS = 3


class VacuumStart(NamedTuple):
    table_id: str
    run: str


def next_round(
    old: OldRelations, steps: Mapping[str, Step], repeats: Mapping[str, int], state: ActivityState
) -> list[AgedRelation]:
    """Returns the relations to vacuum next. `steps`, and how often each has been repeated, are by table id."""
    actions = {vacuum.table.id: vacuum.action for vacuum in old.vacuums}
    is_held = bool(holders_to_release(state))

    def is_worth_trying(relation: AgedRelation) -> bool:
        table_id = relation.table.id
        if table_id not in steps:
            return True
        # An error would only come again.
        if is_held or steps[table_id].state == "failed":
            return False
        if table_id in actions:
            return actions[table_id] == "take_over" and repeats.get(table_id, 0) < _MAX_TAKEOVERS
        if relation.updates_database or steps[table_id].state in ("skipped", "interrupted"):
            return True
        # A holder may have been released since the first vacuum.
        return steps[table_id].state == "succeeded" and not repeats.get(table_id)

    return [relation for relation in old.relations if relation.allowed and is_worth_trying(relation)][:MAX_STEPS]


def vacuums_at_work(old: OldRelations, state: ActivityState) -> set[VacuumStart]:
    """Returns the vacuums that can lower the age, which a stalled one cannot, nor any under a held xmin horizon."""
    if holders_to_release(state):
        return set()
    workers = (worker for worker in state.snapshot.autovacuum_workers if worker.database in old.unreachable)
    return {VacuumStart(vacuum.table.id, vacuum.run_id) for vacuum in old.vacuums if not vacuum.stalled} | {
        VacuumStart(str(worker.table), str(worker.query_at)) for worker in workers if worker.table
    }


def restarted_tables(seen: Collection[VacuumStart]) -> set[str]:
    """An autovacuum that ends in an error starts again at once, so waiting for these tables would never end."""
    starts = Counter(start.table_id for start in seen)
    return {table_id for table_id, count in starts.items() if count > _MAX_STARTS}


def max_wait_s(old: OldRelations, steps: Mapping[str, Step], state: ActivityState) -> float:
    """How long to wait while nothing happens. That is worthwhile only for autovacuum, or for a lock."""
    may_pass = (
        old.unreachable
        or old.vacuums
        or any(
            not relation.allowed or (relation.table.id in steps and steps[relation.table.id].state == "skipped")
            for relation in old.relations
        )
    )
    wait_s = state.snapshot.persistent_after_s
    return (
        max(wait_s, MIN_WAIT_S) if may_pass and wait_s <= _MAX_WAIT_S and not holders_to_release(state) else MIN_WAIT_S
    )
