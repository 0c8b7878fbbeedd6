"""Scores the estimates of ended runs against their true durations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from pgvac.domain.runs.estimate.forecast import Estimate

MIN_SCORED_S = 10.0
"""A shorter run has too few samples to be scored."""
SCORED_FRACTIONS = (0.25, 0.5, 0.75)
# An estimate counts for a point of the run if it was made at most this fraction of the run earlier.
_MAX_EARLINESS = 0.1


@dataclass(frozen=True)
class EstimateError:
    share: float
    """The estimates were made after this fraction of the run's true duration."""
    median_error: float | None
    """The absolute error of the predicted total time, as a fraction of the true duration."""


@dataclass(frozen=True)
class Accuracy:
    runs: int
    errors: list[EstimateError]
    inside_share: float | None
    """The fraction of the estimates whose range held the true time left. Each run counts equally."""
    median_width: float | None
    """The width of the range, as a fraction of the true duration."""


@dataclass(frozen=True)
class Score:
    """The accuracy of one run's estimates. It has its own column, so that reading it does not load the whole run."""

    errors: tuple[float | None, ...]
    """There is one for each of SCORED_FRACTIONS."""
    inside_share: float
    widths: tuple[float, ...]


def error_at(estimates: Sequence[Estimate], true_s: float, fraction: float) -> float | None:
    """Returns the relative error of the total time that was predicted after that fraction of the run."""
    recent = [e for e in estimates if fraction - _MAX_EARLINESS <= e.elapsed_seconds / true_s <= fraction]
    return (recent[-1].elapsed_seconds + recent[-1].remaining_seconds.likely) / true_s - 1 if recent else None


def score_of(estimates: Sequence[Estimate], true_s: float) -> Score | None:
    if not estimates or true_s < MIN_SCORED_S:
        return None
    return Score(
        tuple(error_at(estimates, true_s, fraction) for fraction in SCORED_FRACTIONS),
        fmean(e.remaining_seconds.low <= true_s - e.elapsed_seconds <= e.remaining_seconds.high for e in estimates),
        tuple(round((e.remaining_seconds.high - e.remaining_seconds.low) / true_s, 4) for e in estimates),
    )


def accuracy_of(scores: Iterable[Score | None]) -> Accuracy:
    scored = [score for score in scores if score]
    errors = []
    for number, fraction in enumerate(SCORED_FRACTIONS):
        sizes = [abs(error) for score in scored if (error := score.errors[number]) is not None]
        errors.append(EstimateError(fraction, median(sizes) if sizes else None))
    if not scored:
        return Accuracy(0, errors, None, None)
    inside = fmean(score.inside_share for score in scored)
    return Accuracy(len(scored), errors, inside, median(width for score in scored for width in score.widths))
