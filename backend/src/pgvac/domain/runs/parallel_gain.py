"""Works out from a recorded autovacuum how much time parallel workers could save on its table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.lanes import seconds_by_phase
from pgvac.domain.runs.runs import Run

Bottleneck = Literal["cost_limit", "heap", "largest_index", "workers"]

_HEAP_PHASES = ("scanning heap", "vacuuming heap")
_INDEX_PHASES = ("vacuuming indexes", "cleaning up indexes")


@dataclass(frozen=True)
class ParallelGain:
    """An upper bound on what parallel workers could have saved one measured run."""

    run_id: str
    ended_at: datetime
    workers_launched: int
    """The measured run had this many workers."""
    workers: int
    """The bound is for this many workers."""
    asleep_share: float
    """The fraction of its time on indexes that it slept for the cost-based delay."""
    most_speedup: float
    """Its duration, divided by the shortest possible duration with `workers`."""
    bound_by: Bottleneck
    """This is what would keep it from being faster still."""


def _is_typical_autovacuum(run: Run) -> bool:
    record = run.record
    if not (record and run.automatic and run.lanes_exact):
        return False
    return record.outcome == "succeeded" and bool(record.index_passes) and not record.cost_overridden


def _seconds_in(phases: Sequence[str], run: Run) -> float:
    return sum(seconds for phase, seconds in seconds_by_phase(run.lanes[0]).items() if phase in phases)


def seconds_on_indexes(run: Run) -> float:
    return _seconds_in(_INDEX_PHASES, run)


def _seconds_saved_on_heap(run: Run, workers: int) -> float:
    spans = [span for span in run.spans if span.phase in _HEAP_PHASES]
    if not workers or not (total_s := sum(span.seconds for span in spans)):
        return 0
    phase_s = _seconds_in(_HEAP_PHASES, run)
    asleep_s = min(sum(span.delay_ms or 0 for span in spans) / 1000, total_s)
    return max(phase_s - max(asleep_s / total_s * phase_s, (total_s - asleep_s) / (workers + 1)), 0)


def parallel_gain(newest_first: Sequence[Run], workers: int, heap_workers: int) -> ParallelGain | None:
    """Judges by the latest typical autovacuum of a patched server, whose workers share its cost limit.

    A manual vacuum is no basis, since each of its index workers can spend the whole limit.
    """
    run = next(filter(_is_typical_autovacuum, newest_first), None)
    if run is None or run.ended_at is None:
        return None
    index_spans = [span for span in run.spans if span.index_oid]
    if not (total_s := sum(span.seconds for span in index_spans)):
        return None
    awake_s_by_index: dict[int | None, float] = defaultdict(float)
    for span in index_spans:
        awake_s_by_index[span.index_oid] += span.awake_s
    asleep_fraction = min(sum(span.delay_ms or 0 for span in index_spans) / 1000 / total_s, 1.0)
    index_phases_s = seconds_on_indexes(run)
    lower_bounds_s: dict[Bottleneck, float] = {
        "cost_limit": asleep_fraction * index_phases_s,
        "largest_index": max(awake_s_by_index.values()),
        "workers": sum(awake_s_by_index.values()) / (workers + 1),
    }
    bottleneck = max(lower_bounds_s, key=lambda name: lower_bounds_s[name])
    min_index_s = min(lower_bounds_s[bottleneck], index_phases_s)
    min_other_s = max(run.seconds - index_phases_s - _seconds_saved_on_heap(run, heap_workers), 0)
    if asleep_fraction > 0.5:
        bottleneck = "cost_limit"
    elif min_other_s > min_index_s:
        bottleneck = "heap"
    return ParallelGain(
        run_id=run.id,
        ended_at=run.ended_at,
        workers_launched=run.workers_launched or 0,
        workers=workers,
        asleep_share=asleep_fraction,
        most_speedup=max(run.seconds / (min_other_s + min_index_s), 1.0),
        bound_by=bottleneck,
    )
