"""When the emergency plan's job has run out of steps and the age has not fallen, it tries again, waits or gives up."""

from collections.abc import Mapping

from pgvac.domain.diagnosis.emergency.age_holds import OldRelations
from pgvac.domain.diagnosis.emergency.plan import AgedRelation, holders_to_release
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.jobs import MAX_STEPS, Step

MIN_WAIT_S = 5.0
"""This is long enough for pgvac to notice that a holder has gone, or that a vacuum has begun."""
_MAX_WAIT_S = 600.0
_MAX_TAKEOVERS = 3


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
        if is_held:
            return False
        if table_id in actions:
            return actions[table_id] == "take_over" and repeats.get(table_id, 0) < _MAX_TAKEOVERS
        if relation.updates_database or steps[table_id].state in ("skipped", "interrupted"):
            return True
        # A holder may have been released since the first vacuum. An error would only come again.
        return steps[table_id].state == "succeeded" and not repeats.get(table_id)

    return [relation for relation in old.relations if relation.allowed and is_worth_trying(relation)][:MAX_STEPS]


def is_being_frozen(old: OldRelations, state: ActivityState) -> bool:
    """Whether a vacuum is at work that will lower the age. The job waits for as long as one is."""
    if holders_to_release(state):
        return False
    workers = state.snapshot.autovacuum_workers
    return bool(old.vacuums) or any(worker.database in old.unreachable and worker.table for worker in workers)


def max_wait_s(old: OldRelations, steps: Mapping[str, Step], state: ActivityState) -> float:
    """How long to wait while nothing happens. That is worthwhile only for autovacuum, or for a lock."""
    may_pass = old.unreachable or any(
        not relation.allowed or (relation.table.id in steps and steps[relation.table.id].state == "skipped")
        for relation in old.relations
    )
    wait_s = state.snapshot.persistent_after_s
    return (
        max(wait_s, MIN_WAIT_S) if may_pass and wait_s <= _MAX_WAIT_S and not holders_to_release(state) else MIN_WAIT_S
    )
