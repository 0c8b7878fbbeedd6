"""Scores the estimates that were made after the first quarter of their runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from pgvac.domain.runs.estimate.accuracy import MIN_SCORED_S
from pgvac.domain.runs.estimate.forecast import Estimate

MIN_IN_RANGE, MAX_MEDIAN_ERROR, MAX_FACTOR = 0.8, 0.15, 2.0


class EstimatedRun(NamedTuple):
    estimates: Sequence[Estimate]
    true_s: float


@dataclass(frozen=True)
class Scores:
    """An error compares the predicted total time, which is the time elapsed plus the time left, with the true one."""

    runs: int
    samples: int
    in_range: float
    median_error: float
    worst_factor: float
    median_width: float
    """The width of the range, as a fraction of the run's true duration."""

    @property
    def on_target(self) -> bool:
        return (
            self.in_range >= MIN_IN_RANGE and self.median_error <= MAX_MEDIAN_ERROR and self.worst_factor <= MAX_FACTOR
        )


def scores_of(runs: Iterable[EstimatedRun]) -> Scores | None:
    """Returns None if no run was long enough."""
    long = [run for run in runs if run.true_s >= MIN_SCORED_S and run.estimates]
    samples = [
        (estimate.remaining_seconds, true_s - estimate.elapsed_seconds, true_s)
        for estimates, true_s in long
        for estimate in estimates
        if estimate.elapsed_seconds >= true_s / 4
    ]
    if not samples:
        return None
    ratios = [1 + (left.likely - true_left_s) / true_s for left, true_left_s, true_s in samples]
    return Scores(
        runs=len(long),
        samples=len(samples),
        in_range=fmean(left.low <= true_left_s <= left.high for left, true_left_s, _ in samples),
        median_error=median(abs(ratio - 1) for ratio in ratios),
        worst_factor=max(max(ratio, 1 / ratio) for ratio in ratios),
        median_width=median((left.high - left.low) / true_s for left, _, true_s in samples),
    )
