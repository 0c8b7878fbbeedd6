"""Swimlanes: what each process of a run did, from one sample to the next.

PostgreSQL launches new workers for each parallel phase, so a lane is a seat that successive
workers take, and each span names its own pid. Lane 0 is the leader's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.runs.progress import VacuumProcess

MAX_SPANS = 300
"""For each lane. A run with too little memory makes thousands of passes; the oldest spans go."""


@dataclass(frozen=True)
class Span:
    pid: int
    phase: str
    index_oid: int | None
    started_at: datetime
    ended_at: datetime
    """For the span in progress, when it was last seen."""
    blocks_done: int | None
    blocks_total: int | None
    delay_ms: float | None = None
    """Time asleep within it. Only the server's record has this."""

    @property
    def seconds(self) -> float:
        return (self.ended_at - self.started_at).total_seconds()


@dataclass(frozen=True)
class Lane:
    process: VacuumProcess | None
    """None while no worker holds this lane."""
    spans: tuple[Span, ...]


def shifted_lanes(lanes: Sequence[Lane], step: timedelta) -> tuple[Lane, ...]:
    def shifted(span: Span) -> Span:
        return replace(span, started_at=span.started_at + step, ended_at=span.ended_at + step)

    return tuple(Lane(lane.process, tuple(map(shifted, lane.spans))) for lane in lanes)


def _continues(before: VacuumProcess, now: VacuumProcess) -> bool:
    return (before.pid, before.phase, before.index_oid, before.since) == (now.pid, now.phase, now.index_oid, now.since)


def _advance_lane(lane: Lane, process: VacuumProcess | None, at: datetime, unbroken: bool) -> Lane:
    if process is None:
        return Lane(None, lane.spans)
    spans = list(lane.spans)
    started_at = min(process.since or at, at)
    # Without the server's own start time, the same phase after a gap may well be another pass.
    if lane.process and _continues(lane.process, process) and (unbroken or process.since):
        started_at = spans.pop().started_at
    elif spans:
        started_at = max(started_at, spans[-1].ended_at)
        if unbroken and spans[-1].pid == process.pid:
            spans[-1] = replace(spans[-1], ended_at=started_at)
    spans.append(
        Span(process.pid, process.phase, process.index_oid, started_at, at, process.blocks_done, process.blocks_total)
    )
    return Lane(process, tuple(spans[-MAX_SPANS:]))


def advance_lanes(
    lanes: Sequence[Lane], leader: VacuumProcess, workers: Sequence[VacuumProcess], at: datetime, unbroken: bool
) -> tuple[Lane, ...]:
    """`unbroken` says that the previous sample was just before this one; a gap is left empty."""
    waiting = {worker.pid: worker for worker in sorted(workers, key=lambda worker: worker.pid)}
    seats: list[VacuumProcess | None] = [leader]
    seats += [waiting.pop(lane.process.pid, None) if lane.process else None for lane in lanes[1:]]
    for worker in waiting.values():
        if None in seats:
            seats[seats.index(None)] = worker
        else:
            seats.append(worker)
    padded = [*lanes, *[Lane(None, ())] * (len(seats) - len(lanes))]
    return tuple(_advance_lane(lane, seat, at, unbroken) for lane, seat in zip(padded, seats, strict=True))
