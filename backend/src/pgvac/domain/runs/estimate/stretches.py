"""Where in the heap the scan has found dead rows, as far as samples can tell."""

import math
from dataclasses import dataclass, replace

_MOST = 32
_JUMP = 3


@dataclass(frozen=True)
class Stretch:
    start: int
    end: int
    rows: float
    pages: float
    """Those that hold a dead row."""


Stretches = tuple[Stretch, ...]


def touched(dead_rows: float, pages: float) -> float:
    """The pages that hold a dead row, if those fall at random."""
    return pages * -math.expm1(-dead_rows / pages) if pages > 0 else 0.0


def _beside(one: Stretch, neighbour: Stretch) -> Stretch:
    """A sample that is far longer and thinner than its neighbour has jumped over pages that were skipped."""
    pages = one.rows * neighbour.pages / neighbour.rows
    jumped = one.end - one.start > _JUMP * (neighbour.end - neighbour.start) and one.pages > _JUMP * pages
    return replace(one, pages=pages) if jumped else one


def _joined(one: Stretch, other: Stretch) -> Stretch:
    return Stretch(one.start, other.end, one.rows + other.rows, one.pages + other.pages)


def extended(found: Stretches, start: int, end: int, skipped: int, rows: float) -> Stretches:
    if rows <= 0 or end <= start:
        return found
    new = Stretch(start, end, rows, touched(rows, max(end - start - skipped, 1)))
    if not found:
        return (new,)
    *older, last = found
    if len(older) >= _MOST:
        at = min(range(len(older) - 1), key=lambda n: older[n + 1].end - older[n].start)
        older[at : at + 2] = [_joined(*older[at : at + 2])]
    return (*older, _beside(last, new), _beside(new, last))


def pages_between(found: Stretches, start: int, end: int) -> float:
    return sum(one.pages * max(min(one.end, end) - max(one.start, start), 0) / (one.end - one.start) for one in found)


def density(found: Stretches) -> float:
    """Dead rows for each page of the stretches, without what was skipped. Nearly the inverse of `touched`."""
    on_a_page = sum(one.rows for one in found) / sum(one.pages for one in found)
    return max(on_a_page - 1 / on_a_page, 0)


def pages_for(found: Stretches, dead_rows: float, pages: float) -> float:
    """For rows still to be found in that many pages: they will lie as densely as the others, or more so."""
    evenly = touched(dead_rows, pages)
    if not found:
        return evenly
    return min(dead_rows * sum(one.pages for one in found) / sum(one.rows for one in found), evenly)
