"""Why is this table not being vacuumed? The first reason that holds is the answer."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.tables.churn import Churn
from pgvac.domain.tables.triggers import Trigger
from pgvac.domain.words import plural, span

VerdictKind = Literal[
    "running",
    "standby",
    "partitioned",
    "temporary",
    "disabled",
    "repeatedly_cancelled",
    "locked",
    "horizon_held",
    "waiting_for_slot",
    "due",
    "statistics_lost",
    "under_threshold",
]
_ENOUGH_CHURN_S = 10
_FARTHEST_S = 366 * 86_400


@dataclass(frozen=True)
class TableVerdict:
    kind: VerdictKind
    detail: str
    hint: str | None = None
    expected_at: datetime | None = None
    """When it will be due, or its turn should come."""


def why_due(subject: TableFacts) -> str:
    table, triggers = subject.table, subject.table.triggers
    if table.forced:
        return "it is past the age that forces a vacuum"
    named = (("dead rows", triggers.vacuum), ("inserts", triggers.insert), ("changes", triggers.analyze))
    counts, trigger = next(pair for pair in named if pair[1].due)
    return f"it has {trigger.value:,} {counts}, and {int(trigger.threshold or 0) + 1:,} are enough"


def holder_in_the_way(subject: TableFacts, watch: ActivityState) -> xmin_horizon.Holder | None:
    """The one for whom the last vacuum left the table as due as before."""
    table, vitals = subject.table, watch.vitals
    done_at = table.vacuums.last_at if table.vacuums else None
    everyone = xmin_horizon.holders_of(watch)
    own = xmin_horizon.of_table(everyone, watch, table)
    if not (done_at and own and (table.triggers.vacuum.due or table.forced)):
        return None
    culprit = next((holder for holder in everyone if holder.id == own[0].behind), own[0])
    return culprit if culprit.since < done_at and xmin_horizon.lasting([culprit], vitals) else None


def _when_due(subject: TableFacts, watch: ActivityState) -> TableVerdict:
    vitals, reason = watch.vitals, why_due(subject)
    if subject.runs and subject.runs[0].outcome == "skipped" and subject.runs[0].automatic:
        detail = "Autovacuum passed it over, because another session had it locked."
        return TableVerdict("locked", detail, "It tries again in every round.")
    if holder := holder_in_the_way(subject, watch):
        held = span((vitals.at - holder.since).total_seconds())
        detail = f"It is vacuumed in vain: {holder.label} has held the horizon for {held}."
        return TableVerdict("horizon_held", detail, holder.fix)
    if watch.saturated_since:
        slots = vitals.limits.max_workers
        taken = "autovacuum's only slot is taken" if slots == 1 else f"all {slots} of autovacuum's slots are taken"
        return TableVerdict(
            "waiting_for_slot", f"It is due, but {taken}.", "Speed up the running ones, or add workers."
        )
    naptime_s = vitals.limits.naptime_s
    hint = f"Autovacuum visits each database about every {span(naptime_s)}."
    return TableVerdict("due", f"A vacuum is due: {reason}.", hint, vitals.at + timedelta(seconds=naptime_s))


def _seconds_left(trigger: Trigger, per_second: float | None, since_vacuum_s: float | None) -> float | None:
    if trigger.value is None or trigger.threshold is None:
        return None
    if per_second is None and since_vacuum_s:
        per_second = trigger.value / since_vacuum_s
    return (trigger.threshold + 1 - trigger.value) / per_second if per_second else None


def _under_threshold(subject: TableFacts, churn: Churn | None, xids_per_second: float | None) -> TableVerdict:
    table, at = subject.table, subject.reading.at
    done_at = table.vacuums.last_at if table.vacuums else None
    since_s = (at - done_at).total_seconds() if done_at and done_at < at else None
    totals = churn.totals[-1] if churn and churn.seconds >= min(_ENOUGH_CHURN_S, since_s or 0) else None
    dead, inserts = table.triggers.vacuum, table.triggers.insert
    ways = [
        (_seconds_left(dead, totals.dead / totals.at_s if totals else None, since_s), "dead rows", dead),
        (_seconds_left(inserts, totals.inserts / totals.at_s if totals else None, since_s), "inserts", inserts),
    ]
    if (age := subject.reading.xid_age(table)) is not None and xids_per_second:
        by_age = Trigger(age, table.freeze_max_age)
        ways.append((_seconds_left(by_age, xids_per_second, None), "transactions of age", by_age))
    left_s, counts, trigger = min(ways, key=lambda way: (way[0] is None, way[0], -(way[2].share or 0)))
    if trigger.value is None or trigger.threshold is None:
        return TableVerdict("under_threshold", "No vacuum is due.")
    detail = (
        f"It is under its threshold: {trigger.value:,} {counts}, where {int(trigger.threshold) + 1:,} start a vacuum."
    )
    if left_s is None or left_s > _FARTHEST_S:
        return TableVerdict("under_threshold", detail, "At its present pace, none is in sight.")
    hint = f"At its present pace, that takes about {span(left_s)}."
    return TableVerdict("under_threshold", detail, hint, at + timedelta(seconds=left_s))


def verdict_of(
    subject: TableFacts, watch: ActivityState, churn: Churn | None, xids_per_second: float | None
) -> TableVerdict:
    table, off = subject.table, subject.table.autovacuum_off
    running = any(b.table == table.key and b.command in ("vacuum", "rewrite") for b in watch.vitals.backends)
    if off and table.statistics == "standby":
        return TableVerdict("standby", off.detail, off.hint)
    if off and table.kind == "partitioned":
        return TableVerdict("partitioned", off.detail, off.hint)
    # This stands while the next attempt runs, since that is most of the time.
    if subject.repeatedly_cancelled and subject.table.needs_vacuum:
        detail = f"Its last {plural(len(subject.cancelled), 'autovacuum')} were cancelled."
        return TableVerdict("repeatedly_cancelled", detail, "Something keeps asking for a lock on it, or cancels them.")
    if running:
        return TableVerdict("running", "It is being vacuumed now.")
    if off and table.persistence == "temporary":
        return TableVerdict("temporary", off.detail, off.hint)
    if off and not table.forced:
        return TableVerdict("disabled", off.detail, off.hint)
    if subject.table.needs_vacuum:
        return _when_due(subject, watch)
    if table.statistics == "reset":
        detail = "Its counters were lost in a crash, a reset or a restore, so autovacuum misses older dead rows."
        return TableVerdict("statistics_lost", detail, "ANALYZE counts them again.")
    return _under_threshold(subject, churn, xids_per_second)
