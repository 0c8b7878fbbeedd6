"""How near the estimates of ended runs came to the truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from pgvac.domain.runs.estimate.forecast import Estimate

SHORTEST_S = 10.0
"""A shorter run has too few samples to judge by."""
MARKS = (0.25, 0.5, 0.75)
_NEAR_MARK = 0.1


@dataclass(frozen=True)
class ErrorAt:
    share: float
    """Of the run's true time."""
    median_error: float | None
    """Of the predicted total time, without its sign, as a share of the true one."""


@dataclass(frozen=True)
class Accuracy:
    runs: int
    errors: list[ErrorAt]
    inside_share: float | None
    """How often the true time lay inside the range, with each run counting equally."""
    median_width: float | None
    """Of the range, as a share of the true time."""


def error_at(estimates: Sequence[Estimate], true_s: float, share: float) -> float | None:
    made = [e for e in estimates if share - _NEAR_MARK <= e.elapsed_seconds / true_s <= share]
    return (made[-1].elapsed_seconds + made[-1].remaining_seconds.likely) / true_s - 1 if made else None


@dataclass(frozen=True)
class Score:
    """Of one run. It is stored beside the run, which is far larger."""

    errors: tuple[float | None, ...]
    """At each of the marks."""
    inside_share: float
    widths: tuple[float, ...]


def score_of(estimates: Sequence[Estimate], true_s: float) -> Score | None:
    if not estimates or true_s < SHORTEST_S:
        return None
    return Score(
        tuple(error_at(estimates, true_s, share) for share in MARKS),
        sum(e.remaining_seconds.low <= true_s - e.elapsed_seconds <= e.remaining_seconds.high for e in estimates)
        / len(estimates),
        tuple(round((e.remaining_seconds.high - e.remaining_seconds.low) / true_s, 4) for e in estimates),
    )


def accuracy_of(scores: Iterable[Score | None]) -> Accuracy:
    judged = [score for score in scores if score]
    errors = []
    for number, share in enumerate(MARKS):
        found = [abs(error) for score in judged if (error := score.errors[number]) is not None]
        errors.append(ErrorAt(share, median(found) if found else None))
    if not judged:
        return Accuracy(0, errors, None, None)
    inside = fmean(score.inside_share for score in judged)
    return Accuracy(len(judged), errors, inside, median(width for score in judged for width in score.widths))
