"""Adds up the effort of each stage that lies behind a vacuum's position, and the effort that lies ahead of it."""

from dataclasses import replace

from pgvac.domain.runs.estimate.dead_rows import dead_pages_between, dead_rows_per_page, expected_dead_pages, pages_hit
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


def _max_pages_read(inputs: VacuumInputs) -> float:
    """A scan reads the pages that were not skippable, and those that have changed since."""
    if inputs.changed_rows is None:
        return inputs.pages
    skippable = inputs.pages * inputs.skippable_fraction
    return inputs.pages - skippable + pages_hit(inputs.changed_rows, skippable)


def _pages_read(
    inputs: VacuumInputs, blocks: float, max_read: float, dead_pages: float, unskippable_ahead: float = 0
) -> float:
    """Returns how many of a range of blocks the scan reads: those with dead rows, and the unskippable rest."""
    if not inputs.indexes:
        # Without indexes the scan removes dead rows at once and reports none, so the statistics have to tell.
        dead_pages = pages_hit((inputs.dead_rows or 0) * max_read / max(_max_pages_read(inputs), 1), max_read)
    unskippable = (1 - inputs.skippable_fraction) * max(blocks - dead_pages, 0)
    return min(dead_pages + unskippable + unskippable_ahead, max(max_read, dead_pages))


def _pages_read_so_far(inputs: VacuumInputs, position: Position) -> float:
    dead_pages = dead_pages_between(position.stretches, 0, position.scanned)
    return _pages_read(inputs, position.scanned, max(position.scanned - position.skipped, 0), dead_pages)


def fraction_read(inputs: VacuumInputs, position: Position) -> float:
    return _pages_read_so_far(inputs, position) / max(_max_pages_read(inputs), 1)


def _max_pages_read_ahead(inputs: VacuumInputs, position: Position) -> float:
    read, max_read = _pages_read_so_far(inputs, position), _max_pages_read(inputs)
    blocks_ahead = max(inputs.pages - position.scanned, 0)
    if read > max_read * _OVERRUN_RATIO:
        return blocks_ahead * read / position.scanned
    return min(max(max_read - read, 0), blocks_ahead)


def with_dead_density(inputs: VacuumInputs, position: Position) -> VacuumInputs:
    if position.stretches:
        return replace(inputs, dead_density=dead_rows_per_page(position.stretches))
    return replace(inputs, dead_density=(inputs.dead_rows or 0) / max(_max_pages_read(inputs), 1))


def _rows_per_cycle(inputs: VacuumInputs, position: Position, dead_rows: float) -> float:
    """Returns how many dead rows fit in memory: as this run has shown, or else as its server stores them."""
    if position.round_rows:
        return position.round_rows
    if inputs.version_num < _BITMAPS_SINCE_VERSION:
        return min(inputs.memory_bytes, _ARRAY_MAX_BYTES) / _ARRAY_BYTES_PER_ROW
    dead_pages = expected_dead_pages(position.stretches, dead_rows, _max_pages_read(inputs))
    overhead = _PATCHED_BYTES_PER_BITMAP if inputs.patched else _STOCK_BYTES_PER_BITMAP
    bytes_per_page = inputs.rows / max(inputs.pages, 1) / 8 + overhead
    return max(inputs.memory_bytes / bytes_per_page * dead_rows / max(dead_pages, 1), 1)


def dead_rows_so_far(inputs: VacuumInputs, position: Position) -> float:
    return position.found + position.rounds * _rows_per_cycle(inputs, position, inputs.dead_rows or position.found)


def _heap_vacuum_between(inputs: VacuumInputs, position: Position, start: int, end: int) -> Effort:
    """The blocks must lie within the current cycle."""
    pages = dead_pages_between(position.stretches, start, end)
    cycle_pages = dead_pages_between(position.stretches, position.round_from, position.scanned)
    return heap_effort(inputs, "heap", pages, position.found * pages / cycle_pages if cycle_pages else 0)


def effort_behind(inputs: VacuumInputs, position: Position, latest: Position) -> StageEfforts:
    """Uses what `latest` knows of the dead rows, so that the efforts behind two positions can be subtracted."""
    position = replace(position, round_rows=latest.round_rows, stretches=latest.stretches)
    if position.stride == position.scanned > latest.stride:
        # This was the scan's first step, and the second has shown that it was a jump.
        position = replace(position, skipped=latest.skipped)
    stage, cycles, collected = position.stage, position.rounds, position.found
    dead_rows = dead_rows_so_far(inputs, position)

    earlier_rows = dead_rows - collected
    indexes = index_passes(inputs, earlier_rows / max(cycles, 1), 0, cycles)
    heap = heap_effort(inputs, "heap", dead_pages_between(position.stretches, 0, position.round_from), earlier_rows)
    cleanup = Effort()
    if stage != "scan":
        rest_of_pass = index_pass(inputs, collected, cycles, position) if stage == "indexes" else Effort()
        indexes += index_pass(inputs, collected, cycles) - rest_of_pass
    if stage in ("heap", "cleanup"):
        vacuumed_to = position.vacuumed if stage == "heap" else position.scanned
        heap += _heap_vacuum_between(inputs, position, position.round_from, vacuumed_to)
    if stage == "cleanup":
        cleanup = index_cleanup(inputs, bool(dead_rows)) - index_cleanup(inputs, bool(dead_rows), position)
    scan = heap_effort(inputs, "scan", _pages_read_so_far(inputs, position), dead_rows)
    return {"scan": scan, "indexes": indexes, "heap": heap, "cleanup": cleanup}


def effort_ahead(inputs: VacuumInputs, position: Position, dead_rows_ahead: float) -> tuple[StageEfforts, int]:
    """Returns the effort left if the unscanned heap holds that many dead rows, and the run's total of index passes."""
    stage, collected, passes = position.stage, position.found, position.rounds
    indexes = heap = Effort()
    if stage == "cleanup":
        cleanup = index_cleanup(inputs, bool(collected), position)
        return {"scan": Effort(), "indexes": indexes, "heap": heap, "cleanup": cleanup}, passes + bool(collected)

    max_read = _max_pages_read_ahead(inputs, position)
    dead_pages_ahead = expected_dead_pages(position.stretches, dead_rows_ahead, max_read)
    # These rows and pages wait for an index pass that has not begun.
    waiting_rows, waiting_pages = dead_rows_ahead, dead_pages_ahead
    if stage == "scan":
        waiting_rows += collected
        waiting_pages += dead_pages_between(position.stretches, position.round_from, position.scanned)
    else:
        if stage == "indexes":
            indexes = index_pass(inputs, collected, passes, position)
        heap = _heap_vacuum_between(inputs, position, max(position.vacuumed, position.round_from), position.scanned)
        passes += 1

    few_pages = waiting_pages < _BYPASS_FRACTION * inputs.pages
    bypassed = inputs.index_cleanup == "off" or (inputs.index_cleanup == "auto" and not passes and few_pages)
    if waiting_rows >= 1 and inputs.indexes and not bypassed:
        capacity = _rows_per_cycle(inputs, position, waiting_rows)
        quotient, leftover_rows = divmod(waiting_rows, capacity)
        full, partial = int(quotient), int(leftover_rows >= 1)
        full_passes = index_passes(inputs, capacity, passes, full)
        indexes += full_passes + index_passes(inputs, leftover_rows, passes + full, partial)
        heap += heap_effort(inputs, "heap", waiting_pages, waiting_rows)
        passes += full + partial

    # If the scan has met fewer unskippable pages than an even spread would give, the rest must lie ahead.
    unmet = max((1 - inputs.skippable_fraction) * position.scanned - _pages_read_so_far(inputs, position), 0)
    pages_read = _pages_read(inputs, max(inputs.pages - position.scanned, 0), max_read, dead_pages_ahead, unmet)
    scan = heap_effort(inputs, "scan", pages_read, dead_rows_ahead)
    return {"scan": scan, "indexes": indexes, "heap": heap, "cleanup": index_cleanup(inputs, bool(passes))}, passes


def fraction_done_by_cost(inputs: VacuumInputs, position: Position, dead_rows_ahead: float) -> float:
    behind = sum(effort_behind(inputs, position, position).values(), Effort()).units
    ahead = sum(effort_ahead(inputs, position, dead_rows_ahead)[0].values(), Effort()).units
    return behind / max(behind + ahead, 1)
