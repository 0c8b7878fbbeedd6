"""Models the effort of going over a table's indexes. An index cannot be split, so each process takes a whole one."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pgvac.domain.runs.estimate.dead_rows import pages_hit
from pgvac.domain.runs.estimate.effort import CONTENTION_EXPONENT, Effort, page_effort
from pgvac.domain.runs.estimate.inputs import GRAPH_METHOD, IndexInputs, VacuumInputs
from pgvac.domain.runs.estimate.position import Position

# The chance that a B-tree is in the heap's order, which the monitoring role cannot read. A table's oldest index is
# most often on a serial key.
_OLDEST_IN_HEAP_ORDER, _OTHERS_IN_HEAP_ORDER = 0.8, 0.3
# A pass this short is assumed to fall between the same two checkpoints as the pass before it.
_WITHIN_A_CHECKPOINT_S = 60
# A row has this many entries in a GIN index, as far as the pages that its removal dirties are concerned.
GIN_ENTRIES_PER_ROW = 4
_GIN_INSERT_S, _GIN_INSERT_PAGES = 3e-6, 2.5
# HNSW searches anew for the neighbours of each row that has lost one. Measured at its default settings, that is as if
# a row had this many neighbours, and a search read this many pages.
_GRAPH_NEIGHBOURS, _GRAPH_SEARCH_PAGES = 13, 1500
_GRAPH_SEARCH_S, _GRAPH_SEARCH_S_PER_BYTE = 0.25e-3, 0.5e-6
# An index keeps the space of removed rows. Below this size, more bytes for each row show that, and not wider vectors.
_MIN_GRAPH_ROW_BYTES = 1024
# A search has to step over dead rows, which makes it up to this many times as long.
_MAX_GRAPH_DETOUR = 4
BOTTLENECK_RATIO = 1.15
"""An index decides when a parallel pass ends if it takes this many times the mean work of a process."""


def _graph_effort(inputs: VacuumInputs, index: IndexInputs, dead_rows: float) -> Effort:
    """HNSW goes over its pages three times, and repairs its graph in the second. That is nearly all of its time."""
    live_fraction = max(1 - dead_rows / max(inputs.rows, 1), 0)
    repairs = inputs.rows * live_fraction * (1 - live_fraction**_GRAPH_NEIGHBOURS)
    repairs /= max(live_fraction, 1 / _MAX_GRAPH_DETOUR)
    row_bytes = min(max(index.pages * 8192 / max(inputs.rows, 1), _MIN_GRAPH_ROW_BYTES), 8192)
    # It sleeps only between pages of the index, so most of the searches' cost is forgiven.
    units = min(
        repairs * _GRAPH_SEARCH_PAGES * inputs.cost_hit, pages_hit(repairs, index.pages) * inputs.max_units_per_sleep
    )
    searches = Effort(repairs * (_GRAPH_SEARCH_S + row_bytes * _GRAPH_SEARCH_S_PER_BYTE), units)
    return searches + page_effort(inputs, "indexes", 3 * index.pages, pages_hit(dead_rows, index.pages), 0, dead_rows)


def _vacuum_effort(inputs: VacuumInputs, index: IndexInputs, dead_rows: float) -> Effort:
    if index.method == "brin":
        return Effort()
    if index.method == GRAPH_METHOD:
        return _graph_effort(inputs, index, dead_rows)
    chance_in_order = 0.0
    if index.method == "btree":
        chance_in_order = _OLDEST_IN_HEAP_ORDER if index.oid == inputs.oldest_index_oid else _OTHERS_IN_HEAP_ORDER
    # In an index that is in the heap's order, dead rows that lie together dirty only the matching part of it.
    heap_fraction = min(dead_rows / inputs.dead_density / max(inputs.pages, 1), 1) if inputs.dead_density else 1
    dead_entries = dead_rows * (GIN_ENTRIES_PER_ROW if index.method == "gin" else 1)
    if_in_order, if_not = pages_hit(dead_rows, index.pages * heap_fraction), pages_hit(dead_entries, index.pages)
    dirtied = chance_in_order * if_in_order + (1 - chance_in_order) * if_not
    pending = Effort(index.pending_keys * _GIN_INSERT_S, index.pending_keys * _GIN_INSERT_PAGES * inputs.page_costs.hit)
    return pending + page_effort(inputs, "indexes", index.pages, dirtied, inputs.rows, dead_rows)


def _cleanup_effort(inputs: VacuumInputs, index: IndexInputs, was_vacuumed: bool) -> Effort:
    reads_index = index.method in ("gin", "brin") or (
        not was_vacuumed and index.method not in ("btree", "hash", GRAPH_METHOD, "ivfflat")
    )
    return page_effort(inputs, "indexes", index.pages if reads_index else 0, 0, 0, 0)


def _in_processing_order(inputs: VacuumInputs) -> list[IndexInputs]:
    largest_first = inputs.patched and inputs.index_workers
    return sorted(inputs.indexes, key=lambda index: -index.pages if largest_first else index.oid)


def _vacuum_efforts(inputs: VacuumInputs, dead_rows: float) -> list[Effort]:
    return [_vacuum_effort(inputs, index, dead_rows) for index in _in_processing_order(inputs)]


def _schedule(durations: Iterable[float], processes: int) -> list[tuple[float, float]]:
    """Returns when each index starts and ends, if every process takes the next one as soon as it is free."""
    free_at, times = [0.0] * processes, []
    for duration in durations:
        start = heapq.heappop(free_at)
        heapq.heappush(free_at, start + duration)
        times.append((start, start + duration))
    return times


def _in_parallel(inputs: VacuumInputs, efforts: Sequence[Effort]) -> Effort:
    total, processes = sum(efforts, Effort()), min(inputs.index_workers + 1, len(efforts))
    if processes <= 1 or total.seconds <= 0:
        return total

    def last_end(durations: Iterable[float]) -> float:
        return max(end for _, end in _schedule(durations, processes))

    alone_s = last_end(effort.seconds for effort in efforts)
    seconds = alone_s * (total.seconds / alone_s) ** CONTENTION_EXPONENT
    if not inputs.sleeps_overlap:
        return replace(total, seconds=seconds)
    # Which index ends last depends on the cache state.
    uncached = last_end(effort.units for effort in efforts)
    clean = last_end(effort.units - effort.miss_units for effort in efforts)
    dirty = last_end(effort.units - effort.miss_units - effort.dirty_units for effort in efforts)
    return Effort(seconds, uncached, uncached - clean, clean - dirty)


def _fractions_done(inputs: VacuumInputs, position: Position, efforts: Sequence[Effort]) -> list[float]:
    indexes, reported = _in_processing_order(inputs), position.index_shares
    if reported:
        # Some indexes may have begun and ended between two samples.
        unsampled = (position.indexes_done or 0) - sum(fraction == 1 for fraction in reported.values())
        also_done = [index.oid for index in indexes if index.oid not in reported][: max(unsampled, 0)]
        return [reported.get(index.oid, float(index.oid in also_done)) for index in indexes]
    if not position.indexes_done or not efforts:
        return [0.0] * len(indexes)
    # A stock server reports only how many are done, so the schedule has to tell how far the others have come.
    durations = (effort.units if inputs.mostly_asleep else effort.seconds for effort in efforts)
    times = _schedule(durations, inputs.index_workers + 1)
    now = sorted(end for _, end in times)[min(position.indexes_done, len(times)) - 1]
    return [1.0 if end <= now else max(now - start, 0) / (end - start or 1) for start, end in times]


def _unfinished(
    inputs: VacuumInputs, position: Position, efforts: Sequence[Effort]
) -> list[tuple[IndexInputs, Effort]]:
    """Returns the effort left of each index, starting with those that are under way."""
    entries = zip(_in_processing_order(inputs), efforts, _fractions_done(inputs, position, efforts), strict=True)
    begun_first = sorted(entries, key=lambda entry: entry[2] == 0)
    return [(index, effort * (1 - done)) for index, effort, done in begun_first if done < 1]


def _pass_effort(inputs: VacuumInputs, efforts: Sequence[Effort], rest_from: Position | None) -> Effort:
    return _in_parallel(inputs, [left for _, left in _unfinished(inputs, rest_from, efforts)] if rest_from else efforts)


def _dirtying_again(inputs: VacuumInputs, effort: Effort) -> Effort:
    """Pages that updates have brought into the cache are still dirty from the pass before.

    Vacuum's own reads go through a small ring of buffers, and leave nothing in the cache.
    """
    kept = effort.dirty_units * (inputs.updated_fraction or 0)
    return replace(effort, miss_units=effort.miss_units + kept, dirty_units=effort.dirty_units - kept)


def index_pass(
    inputs: VacuumInputs, dead_rows: float, earlier_passes: int, rest_from: Position | None = None
) -> Effort:
    """Returns the effort of a whole pass, or of the rest of it from a position."""
    efforts = _vacuum_efforts(inputs, dead_rows)
    if earlier_passes and sum(efforts, Effort()).seconds < _WITHIN_A_CHECKPOINT_S:
        # The first pass has already written the full-page images, so this one writes little WAL.
        efforts = _vacuum_efforts(replace(inputs, logged=False), dead_rows)
    if earlier_passes:
        efforts = [_dirtying_again(inputs, effort) for effort in efforts]
    return _pass_effort(inputs, efforts, rest_from)


def index_passes(inputs: VacuumInputs, dead_rows_each: float, earlier_passes: int, count: int) -> Effort:
    if not count:
        return Effort()
    first = index_pass(inputs, dead_rows_each, earlier_passes)
    return first + index_pass(inputs, dead_rows_each, earlier_passes + 1) * (count - 1) if count > 1 else first


def index_cleanup(inputs: VacuumInputs, was_vacuumed: bool, rest_from: Position | None = None) -> Effort:
    if inputs.index_cleanup == "off" or (rest_from and rest_from.truncating):
        return Effort()
    efforts = [_cleanup_effort(inputs, index, was_vacuumed) for index in _in_processing_order(inputs)]
    return _pass_effort(inputs, efforts, rest_from)


def bottleneck_index_oid(inputs: VacuumInputs, position: Position, dead_rows: float) -> int | None:
    """Returns the index that will still be running after the others are done, if there is one."""
    in_pass = position.stage == "indexes"
    if not inputs.index_workers or position.stage == "cleanup" or (in_pass and not position.index_shares):
        return None
    unfinished = _unfinished(inputs, position if in_pass else Position(), _vacuum_efforts(inputs, dead_rows))
    if not unfinished:
        return None
    index, longest = max(unfinished, key=lambda entry: entry[1].seconds)
    mean_s = sum(effort.seconds for _, effort in unfinished) / (inputs.index_workers + 1)
    return index.oid if longest.seconds > BOTTLENECK_RATIO * mean_s else None
