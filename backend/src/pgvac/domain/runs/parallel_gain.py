"""Works out from a measured vacuum how much time parallel workers could save on its table.

Run cards, a table's page and the parallel_workers finding all take their figure from here.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.runs.lanes import seconds_by_phase
from pgvac.domain.runs.runs import Run
from pgvac.domain.tables.tables import Index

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
    sleeps_overlap: bool
    """Each process would have the whole cost limit, so the vacuum's I/O would rise with its speed."""


def sleeps_overlap(run: Run) -> bool:
    """Whether each process sleeps only for its own work on the indexes, while the others work or sleep too.

    PostgreSQL does that in every parallel vacuum. Only the processes of a patched server's autovacuum sleep in turn.
    """
    return not (run.automatic and run.progress.server_run_id)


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


def _recorded_index_times(run: Run) -> tuple[list[float], float]:
    spans = [span for span in run.spans if span.index_oid]
    # Processes that sleep in turn also wait for each other's sleep, which is no part of an index's own time.
    counts_sleep = sleeps_overlap(run) or not run.workers_launched
    seconds: dict[int | None, float] = defaultdict(float)
    for span in spans:
        seconds[span.index_oid] += span.seconds if counts_sleep else span.awake_s
    asleep_s, total_s = sum(span.delay_ms or 0 for span in spans) / 1000, sum(span.seconds for span in spans)
    return sorted(seconds.values(), reverse=True), min(asleep_s / total_s, 1.0) if total_s else 0.0


def _sampled_index_times(run: Run) -> tuple[list[float], float]:
    """A stock server does not say which index it is on, so the time is divided by their sizes."""
    total_s = sum(span.seconds for span in run.spans if span.phase in _INDEX_PHASES)
    sizes = [index.size_bytes or 0 for index in sorted(run.indexes, key=lambda index: index.oid)]
    return [total_s * size / max(sum(sizes), 1) for size in sizes], run.asleep_fraction or 0.0


def _last_to_finish_s(index_times: Sequence[float], processes: int) -> float:
    """Each process takes the next index as soon as it is free."""
    free_at = [0.0] * processes
    for seconds in index_times:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def waits_for_a_process(run: Run, index: Index) -> bool:
    """Whether the index is not among the first that the processes take. A patched server takes the largest first."""
    largest_first = run.progress.server_run_id and len(run.lanes) > 1
    in_order = sorted(run.indexes, key=lambda each: -(each.size_bytes or 0) if largest_first else each.oid)
    return index not in in_order[: len(run.lanes)]


def gain_of(run: Run, workers: int, heap_workers: int = 0) -> ParallelGain | None:
    """Returns None if the run has not ended, or if no time on its indexes was observed."""
    # The times are in the order in which the server hands the indexes out.
    index_times, asleep_fraction = _recorded_index_times(run) if run.lanes_exact else _sampled_index_times(run)
    if run.ended_at is None or not any(index_times):
        return None
    index_phases_s, overlap = seconds_on_indexes(run), sleeps_overlap(run)
    last_s = _last_to_finish_s(index_times, workers + 1)
    shared_sleep_s = 0 if overlap else asleep_fraction * index_phases_s
    min_index_s = min(max(last_s, shared_sleep_s), index_phases_s)
    min_other_s = max(run.seconds - index_phases_s - _seconds_saved_on_heap(run, heap_workers), 0)
    bottleneck: Bottleneck
    if not overlap and (asleep_fraction > 0.5 or shared_sleep_s > max(last_s, min_other_s)):
        bottleneck = "cost_limit"
    elif min_other_s > min_index_s:
        bottleneck = "heap"
    else:
        bottleneck = "largest_index" if last_s <= max(index_times) > sum(index_times) / (workers + 1) else "workers"
    return ParallelGain(
        run_id=run.id,
        ended_at=run.ended_at,
        workers_launched=run.workers_launched or 0,
        workers=workers,
        asleep_share=asleep_fraction,
        most_speedup=max(run.seconds / (min_other_s + min_index_s), 1.0),
        bound_by=bottleneck,
        sleeps_overlap=overlap,
    )


def _is_typical_autovacuum(run: Run) -> bool:
    if not (run.automatic and run.timed and run.outcome == "succeeded" and run.progress.counters.index_passes):
        return False
    return not (run.record and run.record.cost_overridden)


def parallel_gain(newest_first: Sequence[Run], workers: int, heap_workers: int) -> ParallelGain | None:
    """Judges by the latest typical autovacuum. A manual vacuum is no basis, since it has other cost settings."""
    gains = (gain_of(run, workers, heap_workers) for run in newest_first if _is_typical_autovacuum(run))
    return next(filter(None, gains), None)
