"""How much time workers could save a table's autovacuum, judged from a recorded run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.lanes import Span
from pgvac.domain.runs.progress import WAITING
from pgvac.domain.runs.runs import Run

_HEAP_PHASES = ("scanning heap", "vacuuming heap")
_INDEX_PHASES = ("vacuuming indexes", "cleaning up indexes")


@dataclass(frozen=True)
class Gain:
    """The most that workers could have saved one measured run."""

    run_id: str
    ended_at: datetime
    workers_launched: int
    workers: int
    asleep_share: float
    """Of the time spent on indexes."""
    most_speedup: float
    """Its time, divided by the least time with `workers`."""
    bound_by: Literal["cost_limit", "heap", "largest_index", "workers"]


def _is_typical(run: Run) -> bool:
    record = run.record
    whole = bool(record and record.outcome == "succeeded" and record.index_passes and not record.cost_overridden)
    return whole and run.lanes_exact and run.progress.started_by != "manual"


def _seconds_in(phases: Sequence[str], leader: Sequence[Span]) -> float:
    """A wait for workers belongs to the phase before it."""
    total_s, phase = 0.0, None
    for span in leader:
        phase = phase if span.phase == WAITING else span.phase
        total_s += span.seconds if phase in phases else 0
    return total_s


def seconds_on_indexes(run: Run) -> float:
    return _seconds_in(_INDEX_PHASES, run.lanes[0].spans)


def _heap_saving_s(run: Run, workers: int) -> float:
    spans = [span for lane in run.lanes for span in lane.spans if span.phase in _HEAP_PHASES]
    if not workers or not (total_s := sum(span.seconds for span in spans)):
        return 0
    phase_s = _seconds_in(_HEAP_PHASES, run.lanes[0].spans)
    asleep_s = min(sum(span.delay_ms or 0 for span in spans) / 1000, total_s)
    return max(phase_s - max(asleep_s / total_s * phase_s, (total_s - asleep_s) / (workers + 1)), 0)


def gain_of(newest_first: Sequence[Run], workers: int, heap_workers: int) -> Gain | None:
    """Workers share out the work. They cannot split an index, or outrun the cost limit."""
    run = next(filter(_is_typical, newest_first), None)
    if run is None or run.record is None or run.ended_at is None:
        return None
    elapsed_s = (run.ended_at - run.started_at).total_seconds()
    phase_s = seconds_on_indexes(run)
    on_indexes = [span for lane in run.lanes for span in lane.spans if span.index_oid]
    if not (total_s := sum(span.seconds for span in on_indexes)):
        return None
    awake_s: dict[int | None, float] = defaultdict(float)
    for span in on_indexes:
        awake_s[span.index_oid] += max(span.seconds - (span.delay_ms or 0) / 1000, 0)
    asleep_share = min(sum(span.delay_ms or 0 for span in on_indexes) / 1000 / total_s, 1.0)
    floors: dict[Literal["cost_limit", "heap", "largest_index", "workers"], float] = {
        "cost_limit": asleep_share * phase_s,
        "largest_index": max(awake_s.values()),
        "workers": sum(awake_s.values()) / (workers + 1),
    }
    bound_by = max(floors, key=lambda name: floors[name])
    rest_s = max(elapsed_s - phase_s - _heap_saving_s(run, heap_workers), 0)
    least_s = min(floors[bound_by], phase_s)
    throttled = asleep_share > 0.5
    return Gain(
        run_id=run.id,
        ended_at=run.ended_at,
        workers_launched=run.record.workers_launched or 0,
        workers=workers,
        asleep_share=asleep_share,
        most_speedup=max(elapsed_s / (rest_s + least_s), 1.0),
        bound_by="cost_limit" if throttled else "heap" if rest_s > least_s else bound_by,
    )
