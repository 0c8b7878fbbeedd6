"""Every autovacuum slot has been taken for five rounds, and a table that is due has waited as long."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts, alter_system
from pgvac.domain.words import plural, span


def find(facts: ServerFacts) -> Iterator[Finding]:
    vitals, since = facts.watch.vitals, facts.watch.saturated_since
    if since is None or facts.since(since) < vitals.patience_s:
        return
    served = {worker.table for worker in vitals.autovacuums} | facts.running.keys()
    waiting = [
        (subject.due_for_s, subject)
        for subject in facts.subjects
        if subject.due_since and subject.table.key not in served
    ]
    # At a first look, nothing tells how long they have been due.
    waited_s, longest = max(waiting, key=lambda pair: pair[0], default=(0, None))
    if longest is None or not any(
        s >= vitals.patience_s or (one.table.triggers.nearest_share or 0) >= 2 for s, one in waiting
    ):
        return
    slots = vitals.limits.max_workers
    limit = longest.setting("autovacuum_vacuum_cost_limit")
    limit = limit if limit > 0 else longest.setting("vacuum_cost_limit")
    restart = facts.found.version_num < 180000
    remedy = alter_system(autovacuum_max_workers=2 * slots, autovacuum_vacuum_cost_limit=min(int(2 * limit), 10_000))
    yield Finding(
        id="slots_saturated",
        rule="slots_saturated",
        severity="warning",
        title="Autovacuum has no free slot",
        evidence=(
            f"Its {plural(slots, 'worker has', 'workers have')} been busy for {span(facts.since(since))}.",
            f"Waiting longest is {longest.label}, for at least {span(waited_s)}.",
        ),
        consequence="Small, busy tables swell while they wait for large ones.",
        fix="Add workers, and raise the cost limit with them, since they share it."
        + (" The workers need a restart." if restart else " Above autovacuum_worker_slots, they need a restart."),
        sql=remedy.sql,
        settings=remedy.values,
    )
