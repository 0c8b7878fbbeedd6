"""How long XIDs, multixact IDs and multixact member space will last, and how long the freezing that is due takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon.activity import MEMBERS_SAFE, DatabaseAge, VacuumLimits
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import CounterRate, WraparoundCounter, rate_of
from pgvac.domain.problems import Reason
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.inputs import NO_DELAY, inputs_for
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, TableKind, TableRef
from pgvac.domain.words import duration

STOP_AGE = 2**31 - 1 - 3_000_000
"""The age at which the server refuses to assign new XIDs or multixact IDs."""
# A member file holds 52,352 members. The server keeps one file free, and the last one in use is not full.
_MEMBERS_STOP = 2**32 - 2 * 52_352
_MAX_LISTED, _MAX_CATALOGS_LISTED = 25, 5
_OVERHEAD_PER_RELATION_S = 0.002
_COUNTER_NAMES = {"xid": "transaction IDs", "multixact": "multixact IDs", "members": "multixact member space"}

WraparoundState = Literal["routine", "behind", "failsafe", "stopped"]


@dataclass(frozen=True)
class Milestone:
    name: Literal["forced", "failsafe", "stop"]
    """At `forced` anti-wraparound vacuums start, at `failsafe` they drop all other work, and at `stop` writes fail."""
    limit: int
    seconds: float | None
    """The time until the limit if nothing were frozen. It is 0 once passed, and null if the rate is 0 or unknown."""


@dataclass(frozen=True)
class Freezing:
    """The anti-wraparound vacuums that are due, oldest first, up to the relation with the least time to spare."""

    relations: int
    seconds: float
    """How long autovacuum needs for them."""
    bare_seconds: float
    """How long they would take with no cost-based delay and no index cleanup."""
    left_seconds: float | None
    """The time until writes fail, if the youngest of these relations were never frozen."""


@dataclass(frozen=True)
class TimeToWraparound:
    counter: WraparoundCounter
    used: int | None
    """The age of the oldest database, or for `members`, the number in use."""
    unknown: Reason | None
    """Why `used` is null."""
    database: str | None
    """The oldest database."""
    state: WraparoundState | None
    rate: CounterRate | None
    milestones: tuple[Milestone, ...]
    freezing: Freezing | None
    """It is null if no anti-wraparound vacuum is due."""

    @property
    def stop_limit(self) -> int:
        return self.milestones[-1].limit

    @property
    def left_seconds(self) -> float | None:
        return self.milestones[-1].seconds

    @property
    def fraction_used(self) -> float | None:
        return None if self.used is None else self.used / self.stop_limit

    @property
    def short_of_time(self) -> bool:
        """Whether the freezing that is due needs more than half of the time that is left."""
        freezing = self.freezing
        return bool(freezing and freezing.left_seconds is not None and freezing.seconds > freezing.left_seconds / 2)

    @property
    def at_risk(self) -> bool:
        return self.state not in (None, "routine") or self.short_of_time


@dataclass(frozen=True)
class OldRelation:
    table: TableRef
    database: str
    kind: TableKind
    toast_of: TableRef | None
    system: bool
    temporary: bool
    age: int
    forced_age: int | None
    """The age above which it gets an anti-wraparound vacuum."""
    size_bytes: int | None
    freeze_seconds: float | None
    """How long that vacuum takes, or still needs. It is null for a temporary table, which autovacuum cannot reach."""
    running: bool

    @property
    def past_max_age(self) -> bool:
        return self.forced_age is not None and self.age > self.forced_age


@dataclass(frozen=True)
class CalendarDay:
    """The relations whose XID age starts an anti-wraparound vacuum within 24 hours of `started_at`."""

    started_at: datetime
    relations: int
    size_bytes: int


@dataclass(frozen=True)
class Wraparound:
    runways: tuple[TimeToWraparound, ...]
    """The time to wraparound of XIDs, multixact IDs and multixact members, in that order."""
    databases: tuple[DatabaseAge, ...]
    """The oldest databases first, including those that allow no connections."""
    oldest_by_xid: tuple[OldRelation, ...]
    oldest_by_multixact: tuple[OldRelation, ...]
    calendar: tuple[CalendarDay, ...]
    """The next 28 days. It is empty until the rate of XIDs is known."""


@dataclass(frozen=True)
class FreezeEstimate:
    """How long one relation's anti-wraparound vacuum takes."""

    seconds: float
    shares_cost_limit: bool
    """Whether it is throttled by the cost limit that all autovacuum workers share."""
    unthrottled_seconds: float
    """The time with no cost-based delay and no index cleanup, which is how the failsafe runs."""


@dataclass(frozen=True)
class UnlistedRelations:
    """The relations that need an anti-wraparound vacuum, beyond those that were loaded for the diagnosis."""

    count: int
    size_bytes: int


@dataclass(frozen=True)
class FreezeBacklog:
    tables: Sequence[TableFacts]
    estimates: Mapping[TableKey, FreezeEstimate]
    remaining_s: Mapping[TableKey, float | None]
    """The time that each running vacuum still needs."""
    unlisted: UnlistedRelations


def estimate_freeze(facts: TableFacts, capabilities: Capabilities, precedent: Precedent) -> FreezeEstimate:
    inputs = inputs_for(
        facts.table,
        facts.reading,
        capabilities,
        automatic=True,
        aggressive=True,
        main_table=facts.main_table_reloptions,
    )
    unthrottled = replace(inputs, throttle=NO_DELAY, index_cleanup="off")
    return FreezeEstimate(
        seconds=predict(inputs, precedent).remaining.likely,
        shares_cost_limit=bool(inputs.throttle and inputs.throttle.delay_ms and inputs.shares_budget),
        unthrottled_seconds=predict(unthrottled, precedent).remaining.likely,
    )


def _oldest_first(
    backlog: FreezeBacklog, age_of: Callable[[TableFacts], int | None], max_age_option: str
) -> list[OldRelation]:
    relations = []
    for facts in backlog.tables:
        table = facts.table
        if table.kind == "partitioned" or not (age := age_of(facts)):
            continue
        estimate, max_age = backlog.estimates.get(table.key), facts.option(max_age_option)
        relations.append(
            OldRelation(
                table=table.ref,
                database=facts.database,
                kind=table.kind,
                toast_of=facts.toast_of,
                system=table.system,
                temporary=table.persistence == "temporary",
                age=age,
                forced_age=None if max_age is None else int(max_age),
                size_bytes=table.size_bytes,
                freeze_seconds=backlog.remaining_s.get(table.key) or (estimate.seconds if estimate else None),
                running=table.key in backlog.remaining_s,
            )
        )
    return sorted(relations, key=lambda relation: (-relation.age, -(relation.size_bytes or 0)))


def _freezing_queue(
    due: Sequence[OldRelation], backlog: FreezeBacklog, max_workers: int, seconds_left: Callable[[int], float | None]
) -> list[Freezing]:
    """For each relation in turn, returns the time to freeze it and all older ones, beside its own deadline."""
    serial_s = concurrent_s = longest_s = unthrottled_s = 0.0
    queue: list[Freezing] = []
    for relation in due:
        if relation.temporary:
            continue
        estimate, seconds = backlog.estimates[TableKey.parse(relation.table.id)], relation.freeze_seconds or 0
        # Throttled autovacuums share one cost limit, so running several at once gains nothing.
        if estimate.shares_cost_limit and not relation.running:
            serial_s += seconds
        else:
            concurrent_s, longest_s = concurrent_s + seconds, max(longest_s, seconds)
        unthrottled_s += min(estimate.unthrottled_seconds, seconds)
        total_s = max(serial_s + concurrent_s / max_workers, longest_s)
        queue.append(Freezing(len(queue) + 1, total_s, unthrottled_s, seconds_left(relation.age)))
    return queue


def _with_unlisted(listed: Freezing, listed_bytes: int, unlisted: UnlistedRelations) -> Freezing:
    """Extends the estimate to the unlisted relations, in proportion to their size."""
    scale, overhead_s = 1 + unlisted.size_bytes / max(listed_bytes, 1), unlisted.count * _OVERHEAD_PER_RELATION_S
    return replace(
        listed,
        relations=listed.relations + unlisted.count,
        seconds=listed.seconds * scale + overhead_s,
        bare_seconds=listed.bare_seconds * scale + overhead_s,
    )


def _limits_of(counter: WraparoundCounter, limits: VacuumLimits) -> tuple[int, int | None, int]:
    """Returns the counter's values at which anti-wraparound vacuums, the failsafe and the write stop begin."""
    if counter == "members":
        return MEMBERS_SAFE, None, _MEMBERS_STOP
    if counter == "xid":
        max_age, failsafe_age = limits.freeze_max_age, limits.failsafe_age
    else:
        max_age, failsafe_age = limits.multixact_freeze_max_age, limits.multixact_failsafe_age
    # The server raises a lower failsafe age, including 0, to 105% of the maximum age.
    return max_age, max(failsafe_age, int(max_age * 1.05)), STOP_AGE


def _state_of(counter: WraparoundCounter, used: int, limits: VacuumLimits) -> WraparoundState:
    start, failsafe, stop = _limits_of(counter, limits)
    if used >= stop:
        return "stopped"
    if failsafe and used > failsafe:
        return "failsafe"
    # Anti-wraparound vacuums are routine. Getting well past their start means that they do not run, or do not help.
    return "behind" if used > start * (1.2 if counter == "members" else 1.5) else "routine"


def _time_to_wraparound(
    counter: WraparoundCounter,
    used: int,
    database: str | None,
    relations: Sequence[OldRelation],
    activity: ActivityState,
    backlog: FreezeBacklog,
) -> TimeToWraparound:
    limits, rate = activity.snapshot.limits, rate_of(activity.counter_readings, counter)
    start, failsafe, stop = _limits_of(counter, limits)

    def seconds_until(limit: int, value: int = used) -> float | None:
        if value >= limit:
            return 0
        return (limit - value) / rate.per_second if rate and rate.per_second else None

    milestones = [Milestone("forced", start, seconds_until(start)), Milestone("stop", stop, seconds_until(stop))]
    if failsafe:
        milestones.insert(1, Milestone("failsafe", failsafe, seconds_until(failsafe)))

    if counter == "members":
        # Member space belongs to no one relation, so all of them share one deadline.
        due = list(relations) if used > start else []
        queue = _freezing_queue(due, backlog, limits.max_workers, lambda _age: seconds_until(stop))
    else:
        due = [relation for relation in relations if relation.past_max_age]
        queue = _freezing_queue(due, backlog, limits.max_workers, lambda age: seconds_until(stop, age))
    if queue and counter == "xid" and backlog.unlisted.count:
        queue.append(_with_unlisted(queue[-1], sum(relation.size_bytes or 0 for relation in due), backlog.unlisted))
    # Where no deadline is known, this picks the end of the queue, which covers all of it.
    tightest = max(
        reversed(queue), key=lambda point: point.seconds / point.left_seconds if point.left_seconds else 0, default=None
    )
    state = _state_of(counter, used, limits)
    return TimeToWraparound(counter, used, None, database, state, rate, tuple(milestones), tightest)


def _for_display(relations: Sequence[OldRelation]) -> tuple[OldRelation, ...]:
    """Puts those that are due first. Only a few catalogs are kept: they age together, and would fill the list."""
    relations = sorted(relations, key=lambda relation: not relation.past_max_age)
    catalogs = [relation for relation in relations if relation.system][:_MAX_CATALOGS_LISTED]
    return tuple(relation for relation in relations if not relation.system or relation in catalogs)[:_MAX_LISTED]


def wraparound_of(activity: ActivityState, backlog: FreezeBacklog, calendar: Sequence[CalendarDay]) -> Wraparound:
    by_xid = _oldest_first(backlog, lambda facts: facts.reading.xid_age(facts.table), "autovacuum_freeze_max_age")
    by_multixact = _oldest_first(
        backlog, lambda facts: facts.reading.multixact_age(facts.table), "autovacuum_multixact_freeze_max_age"
    )
    databases = sorted(activity.snapshot.databases, key=lambda database: (-database.xid_age, not database.connectable))
    oldest = max(databases, key=lambda database: database.multixact_age)
    member_space = activity.snapshot.members

    xids = _time_to_wraparound("xid", databases[0].xid_age, databases[0].name, by_xid, activity, backlog)
    multixacts = _time_to_wraparound("multixact", oldest.multixact_age, oldest.name, by_multixact, activity, backlog)
    members = _time_to_wraparound("members", member_space.used or 0, None, by_multixact, activity, backlog)
    if member_space.used is None:
        milestones = tuple(replace(milestone, seconds=None) for milestone in members.milestones)
        members = replace(
            members, used=None, unknown=member_space.unknown, state=None, rate=None, milestones=milestones
        )
    return Wraparound(
        runways=(xids, multixacts, members),
        databases=tuple(databases[:_MAX_LISTED]),
        oldest_by_xid=_for_display(by_xid),
        oldest_by_multixact=_for_display(by_multixact),
        calendar=tuple(calendar),
    )


def most_urgent(wraparound: Wraparound) -> TimeToWraparound:
    """Returns the counter at risk that runs out first. If none is at risk, returns the one that is most used."""
    if at_risk := [status for status in wraparound.runways if status.at_risk]:
        return min(at_risk, key=lambda status: (status.left_seconds is None, status.left_seconds, -(status.used or 0)))
    return max(wraparound.runways, key=lambda status: status.fraction_used or 0)


def headline(status: TimeToWraparound) -> str:
    """Describes one counter in a sentence without a full stop, so that it can also be a finding's title."""
    name, freezing = _COUNTER_NAMES[status.counter], status.freezing
    if not status.at_risk:
        # A healthy server's time to wraparound is left out, because it would read as a countdown.
        fraction = status.fraction_used or 0
        used = "under 1%" if fraction < 0.01 else f"{int(fraction * 100)}%"
        return f"Freezing is keeping up: the server has used {used} of its {name}"
    if status.state == "stopped":
        return f"The server has run out of {name}, and refuses to assign more"
    if status.short_of_time and freezing and freezing.left_seconds is not None:
        left, needed = duration(freezing.left_seconds), duration(freezing.seconds)
        return f"The server will run out of {name} in {left}, and freezing needs {needed}"
    trouble = "The server is past the failsafe age" if status.state == "failsafe" else "Freezing is falling behind"
    if status.left_seconds:
        return f"{trouble}: {name} will run out in {duration(status.left_seconds)}"
    return f"{trouble} for {name}"
