"""All the runs of a period, summed into equal slices of time."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pgvac.domain.history import Period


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


def _slots(
    busy: Sequence[tuple[float, float]], start_s: float, width_s: float, count: int
) -> tuple[list[float], list[int]]:
    end_s = start_s + width_s * count
    starts = sorted([max(ended_s - seconds, start_s) for ended_s, seconds in busy])
    ends = sorted([min(ended_s, end_s) for ended_s, _ in busy])
    starts.append(math.inf)
    ends.append(math.inf)
    means, peaks = [], []
    begun = ended = 0
    for number in range(1, count + 1):
        edge_s = start_s + number * width_s
        most = begun - ended
        busy_s = most * width_s
        while (at := min(starts[begun], ends[ended])) < edge_s:
            if at == ends[ended] and ended < begun:
                ended += 1
                busy_s -= edge_s - at
            elif starts[begun] < edge_s:
                busy_s += edge_s - starts[begun]
                begun += 1
                most = max(most, begun - ended)
            else:
                break
        means.append(round(max(busy_s / width_s, 0), 4))
        peaks.append(most)
    return means, peaks


def width_of(shown: Period, count: int) -> float:
    return max((shown.ended_at - shown.started_at).total_seconds(), 0.001) / count


def slices_of(ended: Iterable[Tally], busy: Sequence[tuple[float, float]], shown: Period, count: int) -> Slices:
    """`busy` has each autovacuum's end and duration."""
    width_s = width_of(shown, count)
    automatic, manual, unfinished = ([0] * count for _ in range(3))
    for tally in ended:
        # The period includes its last moment.
        number = min(max(tally.number, 0), count - 1)
        automatic[number] += tally.automatic
        unfinished[number] += tally.unfinished
        manual[number] += tally.runs - tally.automatic - tally.unfinished
    return Slices(width_s, automatic, manual, unfinished, *_slots(busy, shown.started_at.timestamp(), width_s, count))
