"""A slot's consumer is connected, but 16 MB and five rounds of autovacuum behind."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.diagnosis.findings.slots import MUCH_WAL_BYTES, harm_of, severity_of
from pgvac.domain.replication.slot_lag import Lag, lag_of
from pgvac.domain.words import size, span


def _outlook(lag: Lag) -> str:
    if lag.catch_up_seconds is not None:
        return f"At this pace it catches up in {span(lag.catch_up_seconds)}."
    if lag.trend == "stalled":
        return "It is confirming nothing."
    if lag.read_bytes_per_second is None or lag.written_bytes_per_second is None:
        return "Its pace is being measured."
    return f"It reads {size(lag.read_bytes_per_second)} a second, and {size(lag.written_bytes_per_second)} are written."


def find(facts: ServerFacts) -> Iterator[Finding]:
    if (watch := facts.replication) is None:
        return
    for slot in watch.sample.slots:
        lag = lag_of(slot, watch.trail) if slot.active_pid else None
        if lag is None or lag.bytes < MUCH_WAL_BYTES or lag.seconds < facts.watch.vitals.patience_s:
            continue
        if not slot.logical:
            fix = "Look at the standby's disk and network."
        elif lag.trend == "stalled":
            fix = "Look on the subscriber for an apply worker that waits for a lock, or works on one large transaction."
        else:
            fix = (
                "Look on the subscriber for a table without an index, and give it apply workers if it has the patches."
            )
        yield Finding(
            id=f"lagging_slot-{slot.name}",
            rule="lagging_slot",
            severity=severity_of(slot, watch.sample),
            title=f"Replication through slot {slot.name} lags",
            evidence=(
                f"It is {size(lag.bytes)} and {'at least ' * lag.seconds_at_least}{span(lag.seconds)} behind.",
                _outlook(lag),
            ),
            consequence=harm_of(slot, watch.sample),
            fix=fix,
            sql=None,
            weight=lag.bytes,
        )
