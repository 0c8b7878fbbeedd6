"""Adds up the effort of each stage that lies behind a vacuum's position, and the effort that lies ahead of it."""

from dataclasses import replace
from typing import NamedTuple

from pgvac.domain.runs.estimate.dead_rows import (
    dead_pages_between,
    dead_rows_per_page,
    expected_dead_pages,
    pages_hit,
    stretch_around,
)
from pgvac.domain.runs.estimate.effort import Effort, heap_effort
from pgvac.domain.runs.estimate.index_effort import index_cleanup, index_pass, index_passes
from pgvac.domain.runs.estimate.inputs import VacuumInputs
from pgvac.domain.runs.estimate.position import Position, Stage

StageEfforts = dict[Stage, Effort]

# PostgreSQL bypasses index vacuuming when less than this fraction of the pages hold dead items.
_BYPASS_FRACTION = 0.02
# A scan that has read this many times the expected pages shows that the statistics are out of date.
_OVERRUN_RATIO = 1.15
# Before 17, dead rows are kept in an array of at most 1 GB. Since then they are kept as a bitmap for each page.
_BITMAPS_SINCE_VERSION = 170000
_ARRAY_MAX_BYTES, _ARRAY_BYTES_PER_ROW = 2**30, 6
_PATCHED_BYTES_PER_BITMAP, _STOCK_BYTES_PER_BITMAP = 10, 24
# A scan that has skipped this fraction of the table shows that the dead rows are bunched. They then take this
# fraction of the rows on their pages.
_BUNCHED_IF_SKIPPED, _BUNCHED_DEAD_FRACTION = 0.05, 0.6
# This many dead rows a page, if they were spread at random, would leave the scan nothing to skip.
_MIN_UNSKIPPED_DENSITY = 0.2


class Ahead(NamedTuple):
    efforts: StageEfforts
    step: Effort
    """The current stage's counters will have moved once this much of its effort is spent."""
    passes: int
    """The run's total of index passes."""


def _max_pages_read(inputs: VacuumInputs) -> float:
    """A scan reads the pages that were not skippable, and those that have changed since."""
    if inputs.changed_rows is None:
        return inputs.pages
    skippable = inputs.pages * inputs.skippable_fraction
    return inputs.pages - skippable + pages_hit(inputs.changed_rows, skippable)


def _map_shows_changes(inputs: VacuumInputs) -> bool:
    """The table was analyzed after most of its rows died, so their pages count as not skippable."""
    return inputs.changed_rows is not None and inputs.changed_rows < (inputs.dead_rows or 0) / 2


def expects_reading(inputs: VacuumInputs) -> bool:
    return inputs.changed_rows is not None and _max_pages_read(inputs) >= 1


def _bare_pages_ahead(inputs: VacuumInputs, position: Position) -> float:
    """Returns the pages ahead that have no dead row and that the scan must read, although they were all-visible."""
    fraction_ahead = 1 - position.scanned / max(inputs.pages, position.scanned, 1)
    unskippable = (1 - inputs.skippable_fraction) * inputs.pages
    refilled = 0.0
    if inputs.rows and not _map_shows_changes(inputs):
        # Updates put their new rows in free space, unless they extend the table.
        refilled = (inputs.dead_rows or 0) * (inputs.updated_fraction or 0) / bunched_density(inputs)
    expected = max(refilled - unskippable - position.bare_read, 0) * fraction_ahead
    unexplained = position.bare_read - max(refilled - unskippable, 0) - unskippable * (1 - fraction_ahead)
    if unexplained <= 0 or position.skipped:
        return expected
    return unexplained * max(inputs.pages - position.scanned, 0) / max(position.scanned, 1)


def _pages_read(
    inputs: VacuumInputs, blocks: float, max_read: float, dead_pages: float, unskippable_ahead: float = 0
) -> float:
    """Returns how many of a range of blocks the scan reads: those with dead rows, and the unskippable rest."""
    if not inputs.indexes:
        # Without indexes the scan removes dead rows at once and reports none, so the statistics have to tell.
        dead_pages = pages_hit((inputs.dead_rows or 0) * max_read / max(_max_pages_read(inputs), 1), max_read)
    unskippable = (1 - inputs.skippable_fraction) * max(blocks - dead_pages, 0)
    return min(dead_pages + unskippable + unskippable_ahead, max(max_read, dead_pages))


def _pages_unreported(position: Position) -> int:
    """Parallel workers have read these, and have not yet said how many dead rows they found there."""
    return max(position.read - position.counted_read, 0) if position.counted_to < position.scanned else 0


def _pages_read_so_far(inputs: VacuumInputs, position: Position) -> float:
    dead_pages = dead_pages_between(position.stretches, 0, position.counted_to)
    counted = _pages_read(inputs, position.counted_to, min(position.counted_read, position.read), dead_pages)
    return max(counted, min(dead_pages + position.bare_read, position.read)) + _pages_unreported(position)


def fraction_read(inputs: VacuumInputs, position: Position) -> float:
    return _pages_read_so_far(inputs, position) / max(_max_pages_read(inputs), 1)


def _max_pages_read_ahead(inputs: VacuumInputs, position: Position) -> float:
    read, max_read = _pages_read_so_far(inputs, position), _max_pages_read(inputs)
    blocks_ahead = max(inputs.pages - position.scanned, 0)
    if read > max_read * _OVERRUN_RATIO:
        return blocks_ahead * read / position.scanned
    return min(max(max_read - read, 0), blocks_ahead)


def bunched_density(inputs: VacuumInputs) -> float:
    return _BUNCHED_DEAD_FRACTION * inputs.rows / max(inputs.pages, 1)


def with_dead_density(inputs: VacuumInputs, position: Position, earlier_density: float | None) -> VacuumInputs:
    """Until the scan has found dead rows, they are assumed to lie as they did in the table's earlier runs."""
    if position.stretches:
        return replace(inputs, dead_density=dead_rows_per_page(position.stretches))
    pages = _max_pages_read(inputs) if _map_shows_changes(inputs) else inputs.pages
    if_spread = (inputs.dead_rows or 0) / max(pages, 1)
    has_skipped = position.skipped > _BUNCHED_IF_SKIPPED * inputs.pages
    if earlier_density is None and has_skipped and if_spread > _MIN_UNSKIPPED_DENSITY:
        earlier_density = bunched_density(inputs)
    return replace(inputs, dead_density=max(if_spread, earlier_density or 0))


def _rows_per_cycle(inputs: VacuumInputs, position: Position, dead_rows: float) -> float:
    """Returns how many dead rows fit in memory: as this run has shown, or else as its server stores them."""
    if position.round_rows:
        return position.round_rows
    if inputs.version_num < _BITMAPS_SINCE_VERSION:
        return min(inputs.memory_bytes, _ARRAY_MAX_BYTES) / _ARRAY_BYTES_PER_ROW
    dead_pages = expected_dead_pages(position.stretches, dead_rows, inputs.pages, inputs.dead_density)
    overhead = _PATCHED_BYTES_PER_BITMAP if inputs.patched else _STOCK_BYTES_PER_BITMAP
    bytes_per_page = inputs.rows / max(inputs.pages, 1) / 8 + overhead
    return max(inputs.memory_bytes / bytes_per_page * dead_rows / max(dead_pages, 1), 1)


def dead_rows_so_far(inputs: VacuumInputs, position: Position) -> float:
    return position.found + position.rounds * _rows_per_cycle(inputs, position, inputs.dead_rows or position.found)


def _heap_vacuum_between(inputs: VacuumInputs, position: Position, start: int, end: int) -> Effort:
    """The blocks must lie within the current cycle."""
    pages = dead_pages_between(position.stretches, start, end)
    cycle_pages = dead_pages_between(position.stretches, position.round_from, position.scanned)
    return heap_effort(inputs, "heap", pages, pages, position.found * pages / cycle_pages if cycle_pages else 0)


def _heap_step(position: Position) -> tuple[int, int]:
    """Returns the blocks that the heap stage is in. Where the dead rows lie among them is unknown."""
    start, end = stretch_around(position.stretches, max(position.vacuumed, position.round_from))
    return max(start, position.round_from), end


def effort_behind(inputs: VacuumInputs, position: Position, latest: Position) -> StageEfforts:
    """Uses what `latest` knows of the dead rows, so that the efforts behind two positions can be subtracted."""
    # A stretch that was extended since would place most of its new rows behind the earlier position too.
    was_extended = len(position.stretches) == len(latest.stretches)
    scanned_stretches = position.stretches if was_extended else latest.stretches
    position = replace(position, round_rows=latest.round_rows, stretches=latest.stretches)
    if position.stride == position.read > latest.stride:
        # This was the scan's first step, and the second has shown that it was a jump.
        position = replace(position, skipped=latest.skipped)
    stage, cycles, collected = position.stage, position.rounds, position.found
    dead_rows = dead_rows_so_far(inputs, position)

    earlier_rows = dead_rows - collected
    indexes = index_passes(inputs, earlier_rows / max(cycles, 1), 0, cycles)
    earlier_pages = dead_pages_between(position.stretches, 0, position.round_from)
    heap = heap_effort(inputs, "heap", earlier_pages, earlier_pages, earlier_rows)
    cleanup = Effort()
    if stage != "scan":
        rest_of_pass = index_pass(inputs, collected, cycles, position) if stage == "indexes" else Effort()
        indexes += index_pass(inputs, collected, cycles) - rest_of_pass
    if stage in ("heap", "cleanup"):
        vacuumed_to = _heap_step(position)[0] if stage == "heap" else position.scanned
        heap += _heap_vacuum_between(inputs, position, position.round_from, vacuumed_to)
    if stage == "cleanup":
        cleanup = index_cleanup(inputs, bool(dead_rows)) - index_cleanup(inputs, bool(dead_rows), position)
    position = replace(position, stretches=scanned_stretches)
    dead_pages = dead_pages_between(position.stretches, 0, position.counted_to) + _pages_unreported(position)
    scan = heap_effort(inputs, "scan", _pages_read_so_far(inputs, position), dead_pages, dead_rows)
    return {"scan": scan, "indexes": indexes, "heap": heap, "cleanup": cleanup}


def effort_ahead(inputs: VacuumInputs, position: Position, dead_rows_ahead: float) -> Ahead:
    """Returns the effort left if the unscanned heap holds that many dead rows."""
    stage, collected, passes = position.stage, position.found, position.rounds
    indexes = heap = step = Effort()
    if stage == "cleanup":
        cleanup = index_cleanup(inputs, bool(collected), position)
        efforts: StageEfforts = {"scan": Effort(), "indexes": indexes, "heap": heap, "cleanup": cleanup}
        return Ahead(efforts, cleanup, passes + bool(collected))

    max_read = _max_pages_read_ahead(inputs, position)
    unreported = _pages_unreported(position)
    blocks_ahead = max(inputs.pages - position.scanned, 0)
    if_all_read = expected_dead_pages(
        position.stretches, dead_rows_ahead, blocks_ahead + unreported, inputs.dead_density
    )
    uncounted_dead_pages = min(if_all_read, max_read + unreported)
    dead_pages_ahead = max(uncounted_dead_pages - unreported, 0)
    # These rows and pages wait for an index pass that has not begun.
    waiting_rows, waiting_pages = dead_rows_ahead, uncounted_dead_pages
    if stage == "scan":
        waiting_rows += collected
        waiting_pages += dead_pages_between(position.stretches, position.round_from, position.scanned)
    else:
        start = position.round_from
        if stage == "indexes":
            indexes = step = index_pass(inputs, collected, passes, position)
        else:
            start, end = _heap_step(position)
            step = _heap_vacuum_between(inputs, position, start, end)
        heap = _heap_vacuum_between(inputs, position, start, position.scanned)
        passes += 1

    few_pages = waiting_pages < _BYPASS_FRACTION * inputs.pages
    bypassed = inputs.index_cleanup == "off" or (inputs.index_cleanup == "auto" and not passes and few_pages)
    if waiting_rows >= 1 and inputs.indexes and not bypassed:
        capacity = _rows_per_cycle(inputs, position, waiting_rows)
        quotient, leftover_rows = divmod(waiting_rows, capacity)
        full, partial = int(quotient), int(leftover_rows >= 1)
        full_passes = index_passes(inputs, capacity, passes, full)
        indexes += full_passes + index_passes(inputs, leftover_rows, passes + full, partial)
        heap += heap_effort(inputs, "heap", waiting_pages, waiting_pages, waiting_rows)
        passes += full + partial

    # If the scan has met fewer unskippable pages than an even spread would give, the rest must lie ahead.
    unmet = max((1 - inputs.skippable_fraction) * position.scanned - _pages_read_so_far(inputs, position), 0)
    pages_read = _pages_read(
        inputs, blocks_ahead, max_read, dead_pages_ahead, unmet + _bare_pages_ahead(inputs, position)
    )
    scan = heap_effort(inputs, "scan", pages_read, dead_pages_ahead, dead_rows_ahead)
    efforts = {"scan": scan, "indexes": indexes, "heap": heap, "cleanup": index_cleanup(inputs, bool(passes))}
    return Ahead(efforts, scan if stage == "scan" else step, passes)


def fraction_done_by_cost(inputs: VacuumInputs, position: Position, ahead: Ahead) -> float:
    behind = sum(effort_behind(inputs, position, position).values(), Effort()).units
    return behind / max(behind + sum(ahead.efforts.values(), Effort()).units, 1)
