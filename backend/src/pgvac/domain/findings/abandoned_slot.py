"""A slot is 16 MB behind and unread for five rounds of autovacuum, or unread for a day, or invalidated."""

from collections.abc import Iterator

from pgvac.domain.clearances import Clearance
from pgvac.domain.findings.facts import Facts, Finding
from pgvac.domain.findings.slots import MUCH_WAL_BYTES, harm_of, severity_of
from pgvac.domain.slot_lag import lag_of
from pgvac.domain.words import size, span, sql_text

_LONG_S = 86_400


def find(facts: Facts) -> Iterator[Finding]:
    if (watch := facts.replication) is None:
        return
    for slot in watch.sample.slots:
        if slot.active_pid or (since := watch.inactive_since(slot)) is None:
            continue
        idle_s, lag = facts.since(since), lag_of(slot, watch.trail)
        if slot.invalidated:
            title = f"Slot {slot.name} has been invalidated"
            evidence = f"The server gave it up ({slot.invalidated.replace('_', ' ')})."
            consequence = "It holds nothing back any more, but its consumer cannot resume."
            fix = "Drop it, and set its consumer up anew."
        elif lag and (idle_s >= _LONG_S or (idle_s >= facts.watch.vitals.patience_s and lag.bytes >= MUCH_WAL_BYTES)):
            title = f"Nothing reads slot {slot.name}"
            evidence = f"It has been unused for at least {span(idle_s)}, and is {size(lag.bytes)} behind."
            consequence = harm_of(slot, watch.sample)
            fix = "Restart its consumer. If that is gone for good, drop the slot."
        else:
            continue
        yield Finding(
            id=f"abandoned_slot-{slot.name}",
            rule="abandoned_slot",
            severity=severity_of(slot, watch.sample),
            title=title,
            evidence=(evidence,),
            consequence=consequence,
            fix=fix,
            sql=f"SELECT pg_drop_replication_slot({sql_text(slot.name)});",
            clearances=(Clearance("drop_slot", name=slot.name),),
            weight=lag.bytes if lag else 0,
        )
