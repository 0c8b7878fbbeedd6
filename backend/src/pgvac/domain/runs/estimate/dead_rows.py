"""Tracks where in the heap the scan has found dead rows, as far as samples can tell.

The same number of dead rows costs far less to remove when they lie on few pages than when they are spread out.
"""

import math
from dataclasses import dataclass, replace

_MAX_STRETCHES = 32
_JUMP_RATIO = 3
# The scan reads a run of all-visible pages anyway if it is shorter than this.
_MIN_SKIPPED_RUN = 32


@dataclass(frozen=True)
class Stretch:
    """A range of heap blocks, and the dead rows that the scan found in it."""

    start: int
    end: int
    rows: float
    pages: float
    """This many of its pages hold a dead row."""
    read: float = 0.0
    """The scan read at most this many of its pages."""


Stretches = tuple[Stretch, ...]


def pages_hit(dead_rows: float, pages: float) -> float:
    """Returns how many of the pages hold a dead row, if the rows fall at random."""
    return pages * -math.expm1(-dead_rows / pages) if pages > 0 else 0.0


def _corrected_for_jump(stretch: Stretch, neighbour: Stretch) -> Stretch:
    """A stretch that is far longer and sparser than its neighbour includes pages that the scan skipped."""
    pages = stretch.rows * neighbour.pages / neighbour.rows
    far_longer = stretch.end - stretch.start > _JUMP_RATIO * (neighbour.end - neighbour.start)
    return replace(stretch, pages=pages) if far_longer and stretch.pages > _JUMP_RATIO * pages else stretch


def pages_read_between(dead_pages: float, density: float) -> float:
    """Returns the all-visible pages that lie between the dead rows' pages in runs too short to skip."""
    if not (hit := -math.expm1(-density)):
        return 0.0
    in_short_runs = 1 - (1 - hit) ** _MIN_SKIPPED_RUN * (1 + _MIN_SKIPPED_RUN * hit)
    return dead_pages * (1 / hit - 1) * in_short_runs


def add_stretch(
    stretches: Stretches, start: int, end: int, pages_read: float, rows: float, min_pages: int = 0
) -> Stretches:
    """A last stretch of fewer than `min_pages` read is extended, since its rows may have been reported late."""
    if rows <= 0 or end <= start:
        return stretches
    if stretches and (last := stretches[-1]).read < min_pages:
        rows, pages_read = rows + last.rows, pages_read + last.read
        return (*stretches[:-1], Stretch(last.start, end, rows, pages_hit(rows, max(pages_read, 1)), pages_read))
    new = Stretch(start, end, rows, pages_hit(rows, max(pages_read, 1)), pages_read)
    if not stretches:
        return (new,)
    *older, last = stretches
    if len(older) >= _MAX_STRETCHES:
        # The two neighbours that span the fewest blocks become one.
        n = min(range(len(older) - 1), key=lambda n: older[n + 1].end - older[n].start)
        first, second = older[n : n + 2]
        older[n : n + 2] = [
            Stretch(
                first.start, second.end, first.rows + second.rows, first.pages + second.pages, first.read + second.read
            )
        ]
    return (*older, _corrected_for_jump(last, new), _corrected_for_jump(new, last))


def dead_pages_between(stretches: Stretches, start: int, end: int) -> float:
    """Returns how many pages between those blocks hold a dead row."""
    return sum(s.pages * max(min(s.end, end) - max(s.start, start), 0) / (s.end - s.start) for s in stretches)


def stretch_around(stretches: Stretches, block: int) -> tuple[int, int]:
    """Returns the bounds of the stretch that holds the block, or of the next one. Samples tell no more exactly."""
    return next(((s.start, s.end) for s in stretches if block < s.end), (block, block))


def dead_rows_per_page(stretches: Stretches) -> float:
    """Counts the pages that were read and had no dead row too, by roughly inverting `pages_hit`."""
    per_hit_page = sum(s.rows for s in stretches) / sum(s.pages for s in stretches)
    return max(per_hit_page - 1 / per_hit_page, 0)


def expected_dead_pages(stretches: Stretches, dead_rows: float, blocks: float, density: float) -> float:
    """Dead rows that are still to be found in those blocks are assumed to lie at least as densely as those so far.

    Until some are found, they are assumed to have that density.
    """
    if_random = pages_hit(dead_rows, blocks)
    if not stretches:
        return pages_hit(dead_rows, min(dead_rows / density, blocks)) if density else if_random
    return min(dead_rows * sum(s.pages for s in stretches) / sum(s.rows for s in stretches), if_random)
