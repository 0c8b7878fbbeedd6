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


def slices_of(
    ended: Iterable[tuple[float, bool, str | None]], busy: Sequence[tuple[float, float]], shown: Period, count: int
) -> Slices:
    """Takes each run's end, whether it was automatic and its outcome, and each autovacuum's end and duration."""
    start_s = shown.started_at.timestamp()
    end_s = shown.ended_at.timestamp()
    width_s = max(end_s - start_s, 0.001) / count
    automatic, manual, unfinished = ([0] * count for _ in range(3))
    for ended_s, by_itself, outcome in ended:
        if ended_s > end_s:
            continue
        kind = unfinished if outcome not in (None, "succeeded") else automatic if by_itself else manual
        kind[min(max(int((ended_s - start_s) / width_s), 0), count - 1)] += 1
    return Slices(width_s, automatic, manual, unfinished, *_slots(busy, start_s, width_s, count))
