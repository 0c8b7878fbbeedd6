"""A maintenance window: when it opens, which tables it takes, and how many of them fit."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, takewhile
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from pgvac.domain.jobs.jobs import AtDeadline, Step
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import DatabaseReading, Table, TableRef
from pgvac.domain.words import span

Criterion = Literal["age", "dead_rows", "stale_statistics"]
MOST_LEFT_OUT_LISTED = 100
_MOST_MISSED, _LOOK_BACK = 20, timedelta(days=35)
_CHECKED_AHEAD = 100
_FILLED = 0.9
_STEP_S = 0.05


@dataclass(frozen=True)
class Schedule:
    cron: str
    time_zone: str
    minutes: int
    """Elapsed time, whatever the clocks do meanwhile."""

    def after(self, moment: datetime) -> Iterator[datetime]:
        """As cron has it: a time that the clocks skip comes when they jump, and one that they repeat comes once."""
        local = CronSim(self.cron, moment.astimezone(ZoneInfo(self.time_zone)))
        return (at for one in local if (at := one.astimezone(UTC)) > moment)

    @property
    def words(self) -> str:
        return f"{CronSim(self.cron, datetime(2000, 1, 1, tzinfo=UTC)).explain()}, {self.time_zone} time"

    def closes_at(self, opens_at: datetime) -> datetime:
        return opens_at + timedelta(minutes=self.minutes)


@dataclass(frozen=True, kw_only=True)
class Window:
    id: str
    server_id: str
    name: str
    schedule: Schedule
    choose: Criterion
    min_share: float
    """How far a table must be on its way to the limit at which autovacuum would take it."""
    selection: Selection
    options: VacuumOptions
    lag_limit: LagLimit | None
    at_deadline: AtDeadline
    enabled: bool
    edited_by: str
    edited_at: datetime

    @property
    def kind(self) -> JobKind:
        return "analyze" if self.choose == "stale_statistics" else "vacuum"


@dataclass(frozen=True)
class Candidate:
    table: TableRef
    database: str
    predicted_seconds: float
    why: str | None = None
    """It was left out."""


@dataclass(frozen=True, kw_only=True)
class Opening:
    window_id: str
    opens_at: datetime
    closes_at: datetime
    job_id: str | None = None
    """Null if it was missed, or had nothing to do."""
    missed: Reason | None = None
    left_out_count: int = 0
    left_out: tuple[Candidate, ...] = ()
    """The first 100 that did not fit."""


def check_schedule(schedule: Schedule, now: datetime) -> None:
    if schedule.time_zone not in available_timezones():
        raise Invalid(f'"{schedule.time_zone}" is no time zone.', "Give a name such as Europe/Berlin, or UTC.")
    hint = 'Give minute, hour, day, month and weekday, such as "0 2 * * *".'
    if len(schedule.cron.split()) != 5:
        raise Invalid("The schedule does not have five fields.", hint)
    try:
        ahead = list(islice(schedule.after(now), _CHECKED_AHEAD))
    except CronSimError as error:
        raise Invalid(f"The schedule cannot be read: {error}.", hint) from None
    if not ahead:
        raise Invalid("The schedule never comes.", hint)
    # Not the shortest, since a change of the clocks shortens one.
    gaps = sorted(later - earlier for earlier, later in pairwise(ahead))
    if len(gaps) > 2 and gaps[2] < timedelta(minutes=schedule.minutes):
        raise Invalid(f"It would open again after {span(gaps[2].total_seconds())}, while still open.", "Shorten it.")


def due(schedule: Schedule, last: datetime, now: datetime) -> list[datetime]:
    """The openings since `last`, or the latest 20 of them."""
    return list(deque(takewhile(lambda at: at <= now, schedule.after(max(last, now - _LOOK_BACK))), _MOST_MISSED))


def need_of(choose: Criterion, table: Table, toast: Table | None, reading: DatabaseReading) -> float:
    """As a share of the limit at which autovacuum would take the table, or its TOAST."""
    both = [table, toast] if toast else [table]
    if choose == "age":
        return max((reading.xid_age(one) or 0) / one.freeze_max_age if one.freeze_max_age else 0 for one in both)
    if choose == "dead_rows":
        return max(one.triggers.vacuum.share or 0 for one in both)
    if table.kind != "partitioned":
        return table.triggers.analyze.share or 0
    # Autovacuum never analyzes these, so they are held to its default threshold.
    return abs((table.rows or 0) - (table.analyzed_rows or 0)) / (50 + 0.1 * (table.analyzed_rows or 0))


def fit(steps: Sequence[Step], left_s: float, whole_s: float) -> tuple[list[Step], list[Candidate]]:
    """Neediest first. One that is too long makes room for shorter ones, and a tenth of the time is kept in hand."""
    taken, left_out, room_s = [], [], left_s * _FILLED
    for step in steps:
        seconds = step.predicted_seconds or 0
        if seconds + _STEP_S <= room_s:
            taken.append(step)
            room_s -= seconds + _STEP_S
        else:
            why = "It needs more than the whole window." if seconds > whole_s * _FILLED else "No time was left for it."
            left_out.append(Candidate(step.table, step.database, seconds, why))
    return taken, left_out
