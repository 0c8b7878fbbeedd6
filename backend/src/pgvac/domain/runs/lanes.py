"""Records what each process of a run did over time, as the lanes of a swimlane chart.

PostgreSQL launches new workers for each parallel phase. Successive workers therefore reuse a lane, and each span
names its own pid. Lane 0 is the leader's.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.runs.progress import WAITING, VacuumProcess

MAX_SPANS = 300
"""A lane keeps only this many of its latest spans, since a run with too little memory makes thousands of passes."""


@dataclass(frozen=True)
class Span:
    """The time that one process spent in one phase, or on one index."""

    pid: int
    phase: str
    index_oid: int | None
    started_at: datetime
    ended_at: datetime
    """For a span in progress, this is the time of the latest sample."""
    blocks_done: int | None
    blocks_total: int | None
    delay_ms: float | None = None
    """The time spent asleep for the cost-based delay. Only the patched server's history buffer has it."""

    @property
    def seconds(self) -> float:
        return (self.ended_at - self.started_at).total_seconds()

    @property
    def awake_s(self) -> float:
        return max(self.seconds - (self.delay_ms or 0) / 1000, 0)


@dataclass(frozen=True)
class Lane:
    process: VacuumProcess | None
    """This is None while no process occupies the lane."""
    spans: tuple[Span, ...]


def spans_with_phase(leader: Lane) -> Iterator[tuple[Span, str]]:
    """Gives each span with the run's phase at that time. A wait for workers belongs to the phase before it."""
    phase = WAITING
    for span in leader.spans:
        if span.phase != WAITING:
            phase = span.phase
        yield span, phase


def seconds_by_phase(leader: Lane) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for span, phase in spans_with_phase(leader):
        seconds[phase] += span.seconds
    return dict(seconds)


def shifted_lanes(lanes: Sequence[Lane], clock_step: timedelta) -> tuple[Lane, ...]:
    def shifted(span: Span) -> Span:
        return replace(span, started_at=span.started_at + clock_step, ended_at=span.ended_at + clock_step)

    return tuple(Lane(lane.process, tuple(map(shifted, lane.spans))) for lane in lanes)


def _same_span(before: VacuumProcess, now: VacuumProcess) -> bool:
    return (before.pid, before.phase, before.index_oid, before.since) == (now.pid, now.phase, now.index_oid, now.since)


def _extend_lane(lane: Lane, process: VacuumProcess | None, at: datetime, contiguous: bool) -> Lane:
    if process is None:
        return Lane(None, lane.spans)
    spans = list(lane.spans)
    started_at = min(process.since or at, at)
    # Unless the server gives the start time, the same phase after a gap may belong to another pass.
    if lane.process and _same_span(lane.process, process) and (contiguous or process.since):
        started_at = spans.pop().started_at
    elif spans:
        started_at = max(started_at, spans[-1].ended_at)
        if contiguous and spans[-1].pid == process.pid:
            spans[-1] = replace(spans[-1], ended_at=started_at)
    spans.append(
        Span(process.pid, process.phase, process.index_oid, started_at, at, process.blocks_done, process.blocks_total)
    )
    return Lane(process, tuple(spans[-MAX_SPANS:]))


def extend_lanes(
    lanes: Sequence[Lane], leader: VacuumProcess, workers: Sequence[VacuumProcess], at: datetime, contiguous: bool
) -> tuple[Lane, ...]:
    """Adds a sample. `contiguous` says that the previous one was just before it; otherwise the gap stays empty."""
    unplaced = {worker.pid: worker for worker in sorted(workers, key=lambda worker: worker.pid)}
    occupants: list[VacuumProcess | None] = [leader]
    occupants += [unplaced.pop(lane.process.pid, None) if lane.process else None for lane in lanes[1:]]
    for worker in unplaced.values():
        if None in occupants:
            occupants[occupants.index(None)] = worker
        else:
            occupants.append(worker)
    all_lanes = [*lanes, *[Lane(None, ())] * (len(occupants) - len(lanes))]
    return tuple(
        _extend_lane(lane, process, at, contiguous) for lane, process in zip(all_lanes, occupants, strict=True)
    )
