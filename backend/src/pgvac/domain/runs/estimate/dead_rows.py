"""Tracks where in the heap the scan has found dead rows, as far as samples can tell.

The same number of dead rows costs far less to remove when they lie on few pages than when they are spread out.
"""

import math
from dataclasses import dataclass, replace

_MAX_STRETCHES = 32
_JUMP_RATIO = 3


@dataclass(frozen=True)
class Stretch:
    """A range of heap blocks, and the dead rows that the scan found in it."""

    start: int
    end: int
    rows: float
    pages: float
    """This many of its pages hold a dead row."""


Stretches = tuple[Stretch, ...]


def pages_hit(dead_rows: float, pages: float) -> float:
    """Returns how many of the pages hold a dead row, if the rows fall at random."""
    return pages * -math.expm1(-dead_rows / pages) if pages > 0 else 0.0


def _corrected_for_jump(stretch: Stretch, neighbour: Stretch) -> Stretch:
    """A stretch that is far longer and sparser than its neighbour includes pages that the scan skipped."""
    pages = stretch.rows * neighbour.pages / neighbour.rows
    far_longer = stretch.end - stretch.start > _JUMP_RATIO * (neighbour.end - neighbour.start)
    return replace(stretch, pages=pages) if far_longer and stretch.pages > _JUMP_RATIO * pages else stretch


def add_stretch(stretches: Stretches, start: int, end: int, skipped_blocks: int, rows: float) -> Stretches:
    if rows <= 0 or end <= start:
        return stretches
    new = Stretch(start, end, rows, pages_hit(rows, max(end - start - skipped_blocks, 1)))
    if not stretches:
        return (new,)
    *older, last = stretches
    if len(older) >= _MAX_STRETCHES:
        # The two neighbours that span the fewest blocks become one.
        n = min(range(len(older) - 1), key=lambda n: older[n + 1].end - older[n].start)
        first, second = older[n : n + 2]
        older[n : n + 2] = [Stretch(first.start, second.end, first.rows + second.rows, first.pages + second.pages)]
    return (*older, _corrected_for_jump(last, new), _corrected_for_jump(new, last))


def dead_pages_between(stretches: Stretches, start: int, end: int) -> float:
    """Returns how many pages between those blocks hold a dead row."""
    return sum(s.pages * max(min(s.end, end) - max(s.start, start), 0) / (s.end - s.start) for s in stretches)


def dead_rows_per_page(stretches: Stretches) -> float:
    """Counts the pages that were read and had no dead row too, by roughly inverting `pages_hit`."""
    per_hit_page = sum(s.rows for s in stretches) / sum(s.pages for s in stretches)
    return max(per_hit_page - 1 / per_hit_page, 0)


def expected_dead_pages(stretches: Stretches, dead_rows: float, pages: float) -> float:
    """Dead rows that are still to be found are assumed to lie at least as densely as those found so far."""
    if_random = pages_hit(dead_rows, pages)
    if not stretches:
        return if_random
    return min(dead_rows * sum(s.pages for s in stretches) / sum(s.rows for s in stretches), if_random)
