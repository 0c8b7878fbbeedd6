"""A slot is 16 MB behind and unread for five rounds of autovacuum, or unread for a day, or invalidated."""

from collections.abc import Iterator

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.diagnosis.findings.slots import MUCH_WAL_BYTES, harm_of, severity_of
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.replication.slot_lag import lag_of
from pgvac.domain.words import size, span

_LONG_S = 86_400


def find(facts: ServerFacts) -> Iterator[Finding]:
    if (watch := facts.replication) is None:
        return
    consumers = {slot.name: slot.consumer for slot in facts.watch.vitals.slots}
    for slot in watch.sample.slots:
        if slot.active_pid or (since := watch.inactive_since(slot)) is None:
            continue
        idle_s, lag = facts.since(since), lag_of(slot, watch.trail)
        consumer, droppable = consumers.get(slot.name), True
        if slot.invalidated:
            title = f"Slot {slot.name} has been invalidated"
            evidence = f"The server gave it up ({slot.invalidated.replace('_', ' ')})."
            consequence = "It holds nothing back any more, but its consumer cannot resume."
            fix = "Drop it, and set its consumer up anew."
        elif lag and (idle_s >= _LONG_S or (idle_s >= facts.watch.vitals.patience_s and lag.bytes >= MUCH_WAL_BYTES)):
            title = f"Nothing reads slot {slot.name}"
            evidence = f"It has not moved for at least {span(idle_s)}, and is {size(lag.bytes)} behind."
            consequence = harm_of(slot, watch.sample)
            fix = "Restart its consumer. If that is gone for good, drop the slot."
            if consumer:
                title, fix, droppable = f"Slot {slot.name} is waiting for {consumer.label}", consumer.fix, False
            elif watch.is_retried(slot):
                title, droppable = f"The consumer of slot {slot.name} keeps reconnecting, and confirms nothing", False
                fix = "Look for the error in its consumer's log. If that is a subscription, add its server to pgvac."
        else:
            continue
        yield Finding(
            id=f"abandoned_slot-{slot.name}",
            rule="abandoned_slot",
            severity=severity_of(slot, watch.sample),
            title=title,
            evidence=(evidence, consumer.sentence) if consumer else (evidence,),
            consequence=consequence,
            fix=fix,
            sql=statements.script([statements.drop_slot(slot.name, slot.restart_lsn)]) if droppable else None,
            clearances=(Clearance("drop_slot", name=slot.name),) if droppable else (),
            weight=lag.bytes if lag else 0,
        )
