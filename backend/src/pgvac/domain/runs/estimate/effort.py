"""The work in each stage of a vacuum, in the two currencies that take time: processing, and cost units.

The constants are seconds on the machine that docs/estimates.md names. Only their ratios matter for
long, since a running vacuum shows its own pace.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgvac.domain.runs.estimate.position import Position, Stage
from pgvac.domain.runs.estimate.shape import IndexShape, Shape
from pgvac.domain.runs.estimate.stretches import density, pages_between, pages_for, touched


@dataclass(frozen=True)
class Rates:
    """Seconds for each page read, each page changed, each row looked at and each dead row."""

    page: float
    dirty_page: float
    row: float
    dead_row: float


# By stage, and by whether the server is patched.
RATES: dict[tuple[Stage, bool], Rates] = {
    ("scan", False): Rates(3e-6, 20e-6, 45e-9, 20e-9),
    ("scan", True): Rates(3e-6, 20e-6, 25e-9, 20e-9),
    ("indexes", False): Rates(3e-6, 20e-6, 55e-9, 30e-9),
    ("indexes", True): Rates(3e-6, 20e-6, 15e-9, 30e-9),
    ("heap", False): Rates(3e-6, 10e-6, 15e-9, 20e-9),
    ("heap", True): Rates(3e-6, 8e-6, 10e-9, 20e-9),
}
UNLOGGED_SHARE = 0.4
"""Of the time to change a page, when it writes no WAL."""
CROWDING = 0.4
"""With n processes, each takes n to this power as long: they share cores, disks and the WAL."""
FIRST_IN_ORDER, OTHERS_IN_ORDER = 0.8, 0.3
"""The chance that an index's order follows the heap's. The oldest is most often on a serial key."""
_BYPASS_SHARE = 0.02
_OVERDUE = 1.15
_WITHIN_A_CHECKPOINT_S = 60
_RADIX_STORE_FROM = 170000


@dataclass(frozen=True)
class Effort:
    seconds: float = 0.0
    units: float = 0.0

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(self.seconds + other.seconds, self.units + other.units)

    def __sub__(self, other: "Effort") -> "Effort":
        return Effort(self.seconds - other.seconds, self.units - other.units)

    def __mul__(self, times: float) -> "Effort":
        return Effort(self.seconds * times, self.units * times)


Efforts = dict[Stage, Effort]


def _pages(shape: Shape, stage: Stage, read: float, dirtied: float, rows: float, dead: float) -> Effort:
    rates = RATES[stage, shape.patched]
    cached = shape.cached_share
    seconds = read * rates.page + rows * rates.row + dead * rates.dead_row
    seconds += dirtied * rates.dirty_page * (1 if shape.logged else UNLOGGED_SHARE)
    return Effort(
        seconds, read * (cached * shape.cost_hit + (1 - cached) * shape.cost_miss) + dirtied * shape.cost_dirty
    )


def _shared(effort: Effort, workers: int) -> Effort:
    return Effort(effort.seconds * (workers + 1) ** (CROWDING - 1), effort.units)


def _most_read(shape: Shape) -> float:
    if shape.changed_rows is None:
        return shape.pages
    skippable = shape.pages * shape.skippable_share
    return shape.pages - skippable + touched(shape.changed_rows, skippable)


def _read_of(shape: Shape, pages: float, most_read: float, changed: float, owed: float = 0) -> float:
    """`changed` of them hold dead rows. `owed` are unskippable pages that the scan has not met where it might have."""
    if not shape.indexes:
        changed = touched((shape.dead_rows or 0) * most_read / max(_most_read(shape), 1), most_read)
    return min(changed + (1 - shape.skippable_share) * max(pages - changed, 0) + owed, max(most_read, changed))


def _read_so_far(shape: Shape, at: Position) -> float:
    return _read_of(shape, at.scanned, max(at.scanned - at.skipped, 0), pages_between(at.stretches, 0, at.scanned))


def read_share(shape: Shape, at: Position) -> float:
    return _read_so_far(shape, at) / max(_most_read(shape), 1)


def _most_read_ahead(shape: Shape, at: Position) -> float:
    read, most, pages_ahead = _read_so_far(shape, at), _most_read(shape), max(shape.pages - at.scanned, 0)
    if read > most * _OVERDUE:
        return pages_ahead * read / at.scanned
    return min(max(most - read, 0), pages_ahead)


def _scan(shape: Shape, read: float, dead: float) -> Effort:
    # A page that the visibility map does not cover has changed since the last vacuum, and gets hint bits at least.
    return _shared(_pages(shape, "scan", read, read, read * shape.rows / max(shape.pages, 1), dead), shape.heap_workers)


def heap(shape: Shape, dead: float, pages: float) -> Effort:
    return _shared(
        _pages(shape, "heap", pages, pages, pages * shape.rows / max(shape.pages, 1), dead), shape.heap_workers
    )


def index(shape: Shape, one: IndexShape, dead: float) -> Effort:
    if one.method == "brin":
        return Effort()
    # In an index that follows the heap, dead rows that lie together change few pages.
    reach = min(dead / shape.dead_density / max(shape.pages, 1), 1) if shape.dead_density else 1
    in_order = 0 if one.method != "btree" else FIRST_IN_ORDER if one.oid == shape.oldest_index else OTHERS_IN_ORDER
    dirtied = in_order * touched(dead, one.pages * reach) + (1 - in_order) * touched(dead, one.pages)
    return _pages(shape, "indexes", one.pages, dirtied, shape.rows, dead)


def with_density(shape: Shape, at: Position) -> Shape:
    counted = (shape.dead_rows or 0) / max(_most_read(shape), 1)
    return replace(shape, dead_density=density(at.stretches) if at.stretches else counted)


def share_done(shape: Shape, at: Position, dead_ahead: float) -> float:
    """By cost units alone."""
    behind = sum(done(shape, at, at).values(), Effort()).units
    return behind / max(behind + sum(left(shape, at, dead_ahead)[0].values(), Effort()).units, 1)


def _cleanup_of(shape: Shape, one: IndexShape, vacuumed: bool) -> Effort:
    reads = one.method in ("gin", "brin") or (not vacuumed and one.method not in ("btree", "hash"))
    return _pages(shape, "indexes", one.pages * reads, 0, 0, 0)


def _ends(seconds: Sequence[float], processes: int) -> list[tuple[float, float]]:
    """When each piece starts and ends, if every process takes the next one as it comes free."""
    free_at, times = [0.0] * processes, []
    for length in seconds:
        start = heapq.heappop(free_at)
        heapq.heappush(free_at, start + length)
        times.append((start, start + length))
    return times


def _together(shape: Shape, pieces: Sequence[Effort]) -> Effort:
    processes = max(min(shape.index_workers + 1, len(pieces)), 1)
    longest = max((end for _, end in _ends([piece.seconds for piece in pieces], processes)), default=0)
    total = sum(pieces, Effort())
    busy = total.seconds / longest if longest else 1
    return Effort(longest * busy**CROWDING, total.units / (busy if shape.naps_overlap else 1))


def _in_order(shape: Shape) -> list[IndexShape]:
    largest_first = shape.patched and shape.index_workers
    return sorted(shape.indexes, key=lambda one: -one.pages if largest_first else one.oid)


def _shares(shape: Shape, at: Position, whole: Sequence[Effort]) -> list[float]:
    """How much of each index is done. A stock server gives at best the number that are."""
    order = _in_order(shape)
    if at.index_shares:
        # Those that began and ended between two samples.
        unseen = (at.indexes_done or 0) - sum(share == 1 for share in at.index_shares.values())
        passed = [one.oid for one in order if one.oid not in at.index_shares][: max(unseen, 0)]
        return [at.index_shares.get(one.oid, float(one.oid in passed)) for one in order]
    if not at.indexes_done or not whole:
        return [0.0] * len(order)
    times = _ends([piece.seconds for piece in whole], shape.index_workers + 1)
    now = sorted(end for _, end in times)[min(at.indexes_done, len(times)) - 1]
    return [1.0 if end <= now else 0.0 if start >= now else (now - start) / (end - start) for start, end in times]


def _left_of(shape: Shape, at: Position, whole: Sequence[Effort]) -> list[tuple[IndexShape, Effort]]:
    """In the order in which they will be worked on."""
    left = zip(_in_order(shape), whole, _shares(shape, at, whole), strict=True)
    return [
        (one, piece * (1 - share)) for one, piece, share in sorted(left, key=lambda entry: entry[2] == 0) if share < 1
    ]


def index_pass(shape: Shape, dead: float, earlier: int, at: Position | None = None) -> Effort:
    """A whole pass after that many others, or what is left of it."""
    pieces = [index(shape, one, dead) for one in _in_order(shape)]
    if earlier and sum(pieces, Effort()).seconds < _WITHIN_A_CHECKPOINT_S:
        # The first pass has put the pages' images in the WAL.
        shape = replace(shape, logged=False)
        pieces = [index(shape, one, dead) for one in _in_order(shape)]
    return _together(shape, [piece for _, piece in _left_of(shape, at, pieces)] if at else pieces)


def _passes(shape: Shape, dead: float, earlier: int, count: int) -> Effort:
    return index_pass(shape, dead, earlier) + index_pass(shape, dead, earlier + 1) * (count - 1) if count else Effort()


def _cleanup(shape: Shape, vacuumed: bool, at: Position | None = None) -> Effort:
    if shape.index_cleanup == "off" or (at and at.truncating):
        return Effort()
    pieces = [_cleanup_of(shape, one, vacuumed) for one in _in_order(shape)]
    return _together(shape, [piece for _, piece in _left_of(shape, at, pieces)] if at else pieces)


def last_index(shape: Shape, at: Position, dead: float) -> int | None:
    """The index that outlasts the others' share of the pass, so that the pass ends when it does."""
    pieces = [index(shape, one, dead) for one in _in_order(shape)]
    left = _left_of(shape, at if at.stage == "indexes" else Position(), pieces)
    if not left or not shape.index_workers or at.stage == "cleanup":
        return None
    one, longest = max(left, key=lambda entry: entry[1].seconds)
    fair_share = sum(piece.seconds for _, piece in left) / (shape.index_workers + 1)
    known = at.stage != "indexes" or at.index_shares
    return one.oid if known and longest.seconds > 1.15 * fair_share else None


def round_rows(shape: Shape, at: Position, dead: float) -> float:
    """How many dead rows fit in memory: as seen, or else by the size of this server's store."""
    if at.round_rows:
        return at.round_rows
    if shape.version_num < _RADIX_STORE_FROM:
        return min(shape.memory_bytes, 2**30) / 6
    pages = pages_for(at.stretches, dead, _most_read(shape))
    bitmap = shape.rows / max(shape.pages, 1) / 8
    return max(shape.memory_bytes / (bitmap + (10 if shape.patched else 24)) * dead / max(pages, 1), 1)


def found_so_far(shape: Shape, at: Position) -> float:
    return at.found + at.rounds * round_rows(shape, at, shape.dead_rows or at.found)


def _heap_part(shape: Shape, at: Position, start: int, end: int) -> Effort:
    pages, of_round = pages_between(at.stretches, start, end), pages_between(at.stretches, at.round_from, at.scanned)
    return heap(shape, at.found * pages / of_round if of_round else 0, pages)


def done(shape: Shape, at: Position, belief: Position) -> Efforts:
    """The work behind a position. Two positions can be compared only under one belief of where the dead rows are."""
    at = replace(at, round_rows=belief.round_rows, stretches=belief.stretches)
    if at.stride == at.scanned > belief.stride:
        # That the first step was a jump shows only in the second.
        at = replace(at, skipped=belief.skipped)
    found = found_so_far(shape, at)
    each = (found - at.found) / max(at.rounds, 1)
    indexes = _passes(shape, each, 0, at.rounds)
    heaps = heap(shape, found - at.found, pages_between(at.stretches, 0, at.round_from))
    cleanup = Effort()
    if at.stage != "scan":
        indexes += index_pass(shape, at.found, at.rounds) - (
            index_pass(shape, at.found, at.rounds, at) if at.stage == "indexes" else Effort()
        )
    if at.stage in ("heap", "cleanup"):
        heaps += _heap_part(shape, at, at.round_from, at.vacuumed if at.stage == "heap" else at.scanned)
    if at.stage == "cleanup":
        cleanup = _cleanup(shape, bool(found)) - _cleanup(shape, bool(found), at)
    scanned = _scan(shape, _read_so_far(shape, at), found)
    return {"scan": scanned, "indexes": indexes, "heap": heaps, "cleanup": cleanup}


def left(shape: Shape, at: Position, dead_ahead: float) -> tuple[Efforts, int]:
    """The work to come if the rest of the heap holds that many dead rows, and the index passes in the whole run."""
    if at.stage == "cleanup":
        cleanup = _cleanup(shape, bool(at.found), at)
        return {"scan": Effort(), "indexes": Effort(), "heap": Effort(), "cleanup": cleanup}, at.rounds + bool(at.found)
    pages_ahead = max(shape.pages - at.scanned, 0)
    read_ahead = _most_read_ahead(shape, at)
    changed_ahead = pages_for(at.stretches, dead_ahead, read_ahead)
    indexes = heaps = Effort()
    waiting, waiting_pages, passes = dead_ahead, changed_ahead, at.rounds
    if at.stage == "scan":
        waiting += at.found
        waiting_pages += pages_between(at.stretches, at.round_from, at.scanned)
    else:
        passes += 1
        indexes = index_pass(shape, at.found, at.rounds, at) if at.stage == "indexes" else Effort()
        heaps = _heap_part(shape, at, max(at.vacuumed, at.round_from), at.scanned)
    few = waiting_pages < _BYPASS_SHARE * shape.pages
    bypassed = shape.index_cleanup == "off" or (shape.index_cleanup == "auto" and not passes and few)
    if waiting >= 1 and shape.indexes and not bypassed:
        room = round_rows(shape, at, waiting)
        full, rest = divmod(waiting, room)
        indexes += _passes(shape, room, passes, int(full)) + _passes(shape, rest, passes + int(full), rest >= 1)
        heaps += heap(shape, waiting, waiting_pages)
        passes += int(full) + (rest >= 1)
    owed = max((1 - shape.skippable_share) * at.scanned - _read_so_far(shape, at), 0)
    scanning = _scan(shape, _read_of(shape, pages_ahead, read_ahead, changed_ahead, owed), dead_ahead)
    return {"scan": scanning, "indexes": indexes, "heap": heaps, "cleanup": _cleanup(shape, bool(passes))}, passes
