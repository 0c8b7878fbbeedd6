"""How long the server's three counters last, against how long the freezing takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon.activity import MEMBERS_SAFE, DatabaseAge
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import Counter, CounterRate, rate_of
from pgvac.domain.problems import Reason
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.shape import Throttle, shape_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, TableKind, TableRef

STOP_AGE = 2**31 - 1 - 3_000_000
"""Of XIDs and of multixact IDs."""
_MEMBERS_STOP = 2**32 - 2 * 52_352
"""The server keeps a file free, and the last one in use is not full."""
_MOST_LISTED, _MOST_CATALOGS = 25, 5
_PER_RELATION_S = 0.002

WraparoundState = Literal["routine", "behind", "failsafe", "stopped"]


@dataclass(frozen=True)
class FreezeEstimate:
    """Of one relation's forced vacuum."""

    seconds: float
    throttled: bool
    bare_seconds: float
    """With no throttle and no index cleanup, as the failsafe runs."""


@dataclass(frozen=True)
class Unlisted:
    """Relations past their forced age that are too many to judge one by one."""

    relations: int
    size_bytes: int


@dataclass(frozen=True)
class Milestone:
    name: Literal["forced", "failsafe", "stop"]
    limit: int
    seconds: float | None
    """0 once passed. Null while the counter stands still, or its rate is unknown."""


@dataclass(frozen=True)
class Freezing:
    """Of the relations that are past the age that forces their vacuum, oldest first."""

    relations: int
    seconds: float
    bare_seconds: float
    """With no throttle and no index cleanup."""
    left_seconds: float | None
    """Until the write stop, if the youngest of those relations were never frozen."""


@dataclass(frozen=True)
class TimeToWraparound:
    counter: Counter
    used: int | None
    unknown: Reason | None
    database: str | None
    """The oldest."""
    state: WraparoundState | None
    rate: CounterRate | None
    milestones: tuple[Milestone, ...]
    freezing: Freezing | None

    @property
    def left_seconds(self) -> float | None:
        return self.milestones[-1].seconds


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
    size_bytes: int | None
    freeze_seconds: float | None
    """Null for a temporary table, which autovacuum cannot reach."""
    running: bool


@dataclass(frozen=True)
class CalendarDay:
    """Vacuums that XID age will force, unless others freeze those tables first."""

    started_at: datetime
    relations: int
    size_bytes: int


@dataclass(frozen=True)
class Wraparound:
    runways: tuple[TimeToWraparound, ...]
    databases: tuple[DatabaseAge, ...]
    """Oldest first, with those that take no connections."""
    oldest_by_xid: tuple[OldRelation, ...]
    oldest_by_multixact: tuple[OldRelation, ...]
    calendar: tuple[CalendarDay, ...]


def price_of(subject: TableFacts, found: Capabilities, precedent: Precedent) -> FreezeEstimate:
    shape = shape_of(
        subject.table, subject.reading, found, automatic=True, aggressive=True, main_table=subject.main_table
    )
    bare = replace(shape, throttle=Throttle(0, 1), index_cleanup="off")
    seconds, bare_seconds = (predict(one, precedent).remaining.likely for one in (shape, bare))
    return FreezeEstimate(
        seconds, bool(shape.throttle and shape.throttle.delay_ms and shape.shares_budget), bare_seconds
    )


@dataclass(frozen=True)
class Backlog:
    """What there is to freeze."""

    subjects: Sequence[TableFacts]
    prices: Mapping[TableKey, FreezeEstimate]
    remaining_s: Mapping[TableKey, float | None]
    """Of the vacuums that are running."""
    unlisted: Unlisted

    def oldest(self, age_of: Callable[[TableFacts], int | None], option: str) -> list[OldRelation]:
        aged = [(age, s) for s in self.subjects if s.table.kind != "partitioned" and (age := age_of(s))]
        aged.sort(key=lambda pair: (-pair[0], -(pair[1].table.size_bytes or 0)))
        return [self._relation(subject, age, subject.option(option)) for age, subject in aged]

    def _relation(self, subject: TableFacts, age: int, forced_age: float | None) -> OldRelation:
        table, price = subject.table, self.prices.get(subject.table.key)
        return OldRelation(
            table=subject.ref,
            database=subject.database,
            kind=table.kind,
            toast_of=table.parent if table.kind == "toast" else None,
            system=table.system,
            temporary=table.persistence == "temporary",
            age=age,
            forced_age=None if forced_age is None else int(forced_age),
            size_bytes=table.size_bytes,
            freeze_seconds=self.remaining_s.get(table.key) or (price.seconds if price else None),
            running=table.key in self.remaining_s,
        )

    def freezing(
        self, due: Sequence[OldRelation], left_s: Callable[[int], float | None], workers: int, with_unlisted: bool
    ) -> Freezing | None:
        """Each relation has its own deadline. This is the point in the queue where time is shortest."""
        shared_s = apart_s = longest_s = bare_s = 0.0
        points = []
        for number, relation in enumerate((one for one in due if not one.temporary), start=1):
            price, seconds = self.prices[TableKey.parse(relation.table.id)], relation.freeze_seconds or 0
            # Throttled autovacuums divide one budget, so running several at once gains nothing.
            if price.throttled and not relation.running:
                shared_s += seconds
            else:
                apart_s, longest_s = apart_s + seconds, max(longest_s, seconds)
            bare_s += min(price.bare_seconds, seconds)
            total_s = max(shared_s + apart_s / workers, longest_s)
            points.append(Freezing(number, total_s, bare_s, left_s(relation.age)))
        if points and with_unlisted and self.unlisted.relations:
            last, rest = points[-1], self.unlisted
            more = 1 + rest.size_bytes / max(sum(one.size_bytes or 0 for one in due), 1)
            times = (seconds * more + rest.relations * _PER_RELATION_S for seconds in (last.seconds, last.bare_seconds))
            points.append(Freezing(last.relations + rest.relations, next(times), next(times), last.left_seconds))
        return max(reversed(points), key=lambda p: p.seconds / p.left_seconds if p.left_seconds else 0, default=None)


def _seconds_until(limit: int, used: int, rate: CounterRate | None) -> float | None:
    return 0 if used >= limit else (limit - used) / rate.per_second if rate and rate.per_second else None


def _runway(
    counter: Counter,
    watch: ActivityState,
    backlog: Backlog,
    oldest: Sequence[OldRelation],
    used: int,
    database: str | None,
) -> TimeToWraparound:
    limits, rate = watch.vitals.limits, rate_of(watch.marks, counter)
    forced, failsafe, stop = {
        "xid": (limits.freeze_max_age, limits.failsafe_age, STOP_AGE),
        "multixact": (limits.multixact_freeze_max_age, limits.multixact_failsafe_age, STOP_AGE),
        "members": (MEMBERS_SAFE, None, _MEMBERS_STOP),
    }[counter]
    failsafe = failsafe and max(failsafe, int(forced * 1.05))
    milestones = [Milestone("forced", forced, _seconds_until(forced, used, rate))]
    milestones += [Milestone("failsafe", failsafe, _seconds_until(failsafe, used, rate))] if failsafe else []
    milestones.append(Milestone("stop", stop, _seconds_until(stop, used, rate)))
    if counter == "members":
        due = list(oldest) if used > forced else []
    else:
        due = [one for one in oldest if one.age > (one.forced_age or forced)]

    def left_s(age: int) -> float | None:
        return _seconds_until(stop, used if counter == "members" else age, rate)

    # A forced vacuum is routine. Being half as old again means that it does not come, or does not help.
    state: WraparoundState = "behind" if used > forced * (1.2 if counter == "members" else 1.5) else "routine"
    state = "stopped" if used >= stop else "failsafe" if failsafe and used > failsafe else state
    freezing = backlog.freezing(due, left_s, limits.max_workers, with_unlisted=counter == "xid")
    return TimeToWraparound(counter, used, None, database, state, rate, tuple(milestones), freezing)


def _listed(oldest: Sequence[OldRelation]) -> tuple[OldRelation, ...]:
    """Those past their own forced age come first. A database's catalogs age together, and would fill the list."""
    oldest = sorted(oldest, key=lambda one: one.age <= (one.forced_age or one.age))
    catalogs = [relation for relation in oldest if relation.system][:_MOST_CATALOGS]
    return tuple(relation for relation in oldest if not relation.system or relation in catalogs)[:_MOST_LISTED]


def wraparound_of(watch: ActivityState, backlog: Backlog, calendar: Sequence[CalendarDay]) -> Wraparound:
    vitals = watch.vitals
    by_xid = backlog.oldest(lambda s: s.reading.xid_age(s.table), "autovacuum_freeze_max_age")
    by_multixact = backlog.oldest(lambda s: s.reading.multixact_age(s.table), "autovacuum_multixact_freeze_max_age")
    databases = sorted(vitals.databases, key=lambda database: (-database.xid_age, not database.connectable))
    of_multixacts = max(databases, key=lambda database: database.multixact_age)
    runways = [
        _runway("xid", watch, backlog, by_xid, databases[0].xid_age, databases[0].name),
        _runway("multixact", watch, backlog, by_multixact, of_multixacts.multixact_age, of_multixacts.name),
        _runway("members", watch, backlog, by_multixact, vitals.members.used or 0, None),
    ]
    if vitals.members.used is None:
        milestones = tuple(replace(milestone, seconds=None) for milestone in runways[2].milestones)
        runways[2] = TimeToWraparound("members", None, vitals.members.unknown, None, None, None, milestones, None)
    return Wraparound(
        tuple(runways), tuple(databases[:_MOST_LISTED]), _listed(by_xid), _listed(by_multixact), tuple(calendar)
    )
