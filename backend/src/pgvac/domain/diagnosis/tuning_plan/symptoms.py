"""Takes from a diagnosis what the tuning plan must agree with."""

from pgvac.domain.diagnosis.finding import MANY_ROWS
from pgvac.domain.diagnosis.outcomes import causes
from pgvac.domain.diagnosis.outcomes.results import Affected
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan.facts import MemoryShortage, Symptoms
from pgvac.domain.diagnosis.vacuum_memory import memory_advice
from pgvac.domain.words import plural, size

_MAX_IDS = 1000
_OBSTRUCTED = (causes.Stalled, causes.Failing, causes.Locked, causes.Starved, causes.FreezesTooLate, causes.Futile)


def _memory_shortage(server: ServerFacts) -> MemoryShortage | None:
    if (advice := memory_advice(server)) is None:
        return None
    worst = advice.shortages[0]
    return MemoryShortage(
        advice.settings,
        f"The dead rows of {worst.facts.label} do not fit in {size(advice.current_bytes)},"
        f" so one vacuum reads its indexes {worst.passes} times.",
        f"That vacuum would make {plural(worst.passes_with(advice.advised_bytes), 'pass', 'passes')} over them."
        f" Each worker may use up to {size(advice.advised_bytes)}.",
    )


def _is_held_from_outside(cause: causes.Cause, server: ServerFacts) -> bool:
    """A slow automatic ANALYZE holds back the xmin horizon too, but a larger cost budget cures that."""
    worker_pids = {worker.pid for worker in server.snapshot.autovacuum_workers}
    if isinstance(cause, causes.HorizonTrailing):
        return cause.holders[0].pid not in worker_pids
    return isinstance(cause, causes.HorizonHeld) and cause.holder.pid not in worker_pids


def _is_held(each: Affected[causes.Cause], server: ServerFacts) -> bool:
    return _is_held_from_outside(each.cause, server) and (each.reported or each.dead_rows >= MANY_ROWS)


def _is_obstructed(each: Affected[causes.Cause]) -> bool:
    return isinstance(each.cause, _OBSTRUCTED) and each.reported


def uncleanable_ids(server: ServerFacts) -> set[str]:
    """Returns the tables whose dead rows have a cause that no threshold changes."""
    affected = (each for each in server.outcomes.affected if _is_held(each, server) or _is_obstructed(each))
    return {table_id for each in affected for table_id in each.table_ids}


def symptoms_of(server: ServerFacts) -> Symptoms:
    held: list[str] = []
    obstructed: list[str] = []
    waiting: list[str] = []
    for each in server.outcomes.affected:
        if _is_held(each, server):
            held += each.table_ids
        elif _is_obstructed(each):
            obstructed += each.table_ids
        elif isinstance(each.cause, causes.WorkersBusy) and each.reported:
            waiting += each.table_ids
    waiting_ids = set(waiting)
    return Symptoms(
        waiting_count=len(waiting),
        waiting_bytes=sum(
            facts.table.size_bytes or 0 for facts in server.tables if str(facts.table.key) in waiting_ids
        ),
        held_table_ids=tuple(sorted(held[:_MAX_IDS])),
        obstructed_table_ids=tuple(sorted(obstructed[:_MAX_IDS])),
        memory=_memory_shortage(server),
    )
