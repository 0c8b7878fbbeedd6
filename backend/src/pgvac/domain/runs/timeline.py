"""All the runs of a period, summed into equal slices of time."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pgvac.domain.tables.history import Period


@dataclass(frozen=True)
class Slices:
    """Each list has a value for each slice. A run counts where it ended."""

    seconds: float
    automatic: list[int]
    manual: list[int]
    unfinished: list[int]
    """Cancelled, failed or skipped, and in neither of the others."""
    mean_slots: list[float]
    """Autovacuum workers busy with a run whose duration is known, whatever the filter."""
    most_slots: list[int]


@dataclass(frozen=True)
class Tally:
    """Of the runs that ended in one slice."""

    number: int
    runs: int
    unfinished: int
    automatic: int


@dataclass(frozen=True)
class Busy:
    """When autovacuum workers began and ended their runs, in microseconds from the period's start, in any order."""

    starts: list[int]
    ends: list[int]


def _slots(busy: Busy, width_s: float, count: int) -> tuple[list[float], list[int]]:
    """There may be hundreds of thousands of runs, so built-ins walk through them."""
    starts, ends = sorted(busy.starts), sorted(busy.ends)
    # The last bit marks a start, and puts it after an end of the same moment.
    events = sorted([2 * at + 1 for at in starts] + [2 * at for at in ends])
    levels = [0, *accumulate([1 if event & 1 else -1 for event in events])]
    begun, ended = bisect_right(starts, 0), bisect_right(ends, 0)
    means, peaks = [], []
    for left, right in pairwise(round(number * width_s * 1e6) for number in range(count + 1)):
        next_begun, next_ended = bisect_right(starts, right), bisect_right(ends, right)
        worked = (next_begun - next_ended) * right - (begun - ended) * left
        worked += sum(ends[ended:next_ended]) - sum(starts[begun:next_begun])
        means.append(round(worked / max(right - left, 1), 4))
        peaks.append(max(levels[begun + ended : bisect_right(events, 2 * right) + 1], default=0))
        begun, ended = next_begun, next_ended
    return means, peaks


def width_of(shown: Period, count: int) -> float:
    return max((shown.ended_at - shown.started_at).total_seconds(), 0.001) / count


def slices_of(ended: Iterable[Tally], busy: Busy, shown: Period, count: int) -> Slices:
    width_s = width_of(shown, count)
    automatic, manual, unfinished = ([0] * count for _ in range(3))
    for tally in ended:
        # The period includes its last moment.
        number = min(max(tally.number, 0), count - 1)
        automatic[number] += tally.automatic
        unfinished[number] += tally.unfinished
        manual[number] += tally.runs - tally.automatic - tally.unfinished
    return Slices(width_s, automatic, manual, unfinished, *_slots(busy, width_s, count))
