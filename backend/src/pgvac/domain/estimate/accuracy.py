"""How near the estimates of ended runs came to the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from pgvac.domain.estimate.forecast import Estimate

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
    made = [e for e in estimates if share - _NEAR_MARK <= e.elapsed_s / true_s <= share]
    return (made[-1].elapsed_s + made[-1].remaining.likely) / true_s - 1 if made else None


def accuracy_of(ended: Sequence[tuple[Sequence[Estimate], float]]) -> Accuracy:
    """Takes each run's estimates with its true time."""
    judged = [(estimates, true_s) for estimates, true_s in ended if estimates and true_s >= SHORTEST_S]
    errors = []
    for share in MARKS:
        found = [abs(error) for run in judged if (error := error_at(*run, share)) is not None]
        errors.append(ErrorAt(share, median(found) if found else None))
    inside = [
        sum(e.remaining.low <= true_s - e.elapsed_s <= e.remaining.high for e in estimates) / len(estimates)
        for estimates, true_s in judged
    ]
    widths = [(e.remaining.high - e.remaining.low) / true_s for estimates, true_s in judged for e in estimates]
    return Accuracy(
        len(judged), errors, sum(inside) / len(inside) if inside else None, median(widths) if widths else None
    )
