"""Works out how far a vacuum has come, from progress counters that start over in each cycle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pgvac.domain.runs.estimate.dead_rows import Stretches, add_stretch
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.progress import Progress

Stage = Literal["scan", "indexes", "heap", "cleanup"]
STAGES: tuple[Stage, ...] = ("scan", "indexes", "heap", "cleanup")
_STAGE_BY_PHASE: dict[str, Stage] = {
    "initializing": "scan",
    "scanning heap": "scan",
    "vacuuming indexes": "indexes",
    "vacuuming heap": "heap",
}
# The dead-row memory reports some use even when it is empty, so a smaller fraction says nothing of its capacity.
_MIN_MEMORY_FRACTION = 0.06
# A parallel heap worker reports its dead rows only after this many blocks.
_WORKER_REPORT_BLOCKS = 256
# A step of the scan is a jump over skipped pages if it is this many times the usual step, and this part of the table.
_JUMP_RATIO, _MIN_JUMP_FRACTION = 4, 0.02
_MAX_BLOCKS_READ_PER_SECOND = 1_500_000
_MAX_COMPARABLE_STEP_S = 1.5
# A longer step may hide skipped pages without looking like a jump.
_MAX_UNSKIPPED_STEP = 512


@dataclass(frozen=True)
class Position:
    stage: Stage = "scan"
    scanned: int = 0
    """The scan has passed this many blocks, which it either read or skipped."""
    skipped: int = 0
    """It skipped this many of them. The server does not say so, and they are inferred from jumps in `scanned`."""
    stride: int = 0
    """It usually reads this many blocks from one sample to the next."""
    vacuumed: int = 0
    """The heap stage has reached this block."""
    rounds: int = 0
    """This many cycles came before the current one. Each ended because the dead-row memory was full."""
    found: int = 0
    """The current cycle has collected this many dead rows."""
    round_from: int = 0
    """The current cycle began at this block."""
    stretches: Stretches = ()
    counted_to: int = 0
    """The stretches account for the dead rows up to this block."""
    counted_read: int = 0
    """The scan had read this many pages by that block."""
    bare_read: int = 0
    """It surely read this many pages in steps that found no dead row."""
    round_rows: float | None = None
    """The memory holds this many dead rows, once the run has shown that."""
    indexes_done: int | None = None
    index_shares: dict[int, float] = field(default_factory=dict)
    """The fraction done of each index that this stage has reached, by OID. Only a patched server reports it."""
    workers: int = 0
    """This stage has had up to this many parallel workers."""
    truncating: bool = False
    """The index cleanup is over."""

    @property
    def read(self) -> int:
        """The scan has read at most this many pages."""
        return max(self.scanned - self.skipped, 0)


def _index_fractions(progress: Progress, lanes: Sequence[Lane], previous: dict[int, float]) -> dict[int, float]:
    if progress.server_run_id is None:
        return {}
    on_indexes = [process for lane in lanes if (process := lane.process) and process.index_oid]
    if silent := [process.index_oid for process in on_indexes if process.index_oid and not process.blocks_total]:
        # An extension's index reports no progress, so what the others gain meanwhile says nothing of the pass.
        return previous | dict.fromkeys(silent, 0.0)
    # An index that was begun, and that no process is on any more, is done.
    fractions = dict.fromkeys(previous, 1.0)
    for process in on_indexes:
        if process.index_oid and process.blocks_total:
            reported = (process.blocks_done or 0) / process.blocks_total
            # GIN and GiST go over their pages twice, so the reported fraction can fall.
            fractions[process.index_oid] = min(max(reported, previous.get(process.index_oid, 0)), 0.999)
    return fractions


def _skipped_and_stride(
    previous: Position, scanned: int, total_blocks: int, max_skipped: int, seconds: float
) -> tuple[int, int]:
    step, stride = scanned - previous.scanned, previous.stride
    if step > _MAX_BLOCKS_READ_PER_SECOND * max(seconds, 0.25):
        return previous.skipped + step - stride, stride
    if step <= 0 or seconds > _MAX_COMPARABLE_STEP_S:
        return previous.skipped, stride
    shorter, longer = sorted((step, stride))
    # Only the second step can show that the first was a jump.
    is_second_step = stride == previous.read
    steps_differ = shorter and longer > max(_JUMP_RATIO * shorter, _MIN_JUMP_FRACTION * total_blocks)
    if steps_differ and (step > stride or is_second_step):
        return max(min(previous.skipped + longer - shorter, max_skipped), previous.skipped), min(step, 2 * stride)
    return previous.skipped, step if is_second_step else max(step, stride * 3 // 4)


def next_position(
    previous: Position, progress: Progress, lanes: Sequence[Lane], max_skipped: int, max_read: float, seconds: float
) -> Position:
    """Returns the position that a sample shows, `seconds` after the previous one.

    The cost-based delay has let the scan read no more than `max_read` pages in that time.
    """
    counters, stage = progress.counters, _STAGE_BY_PHASE.get(progress.phase, "cleanup")
    scanned, total_blocks = counters.heap_blocks_scanned or 0, counters.heap_blocks_total or 0
    # The server counts a cycle's index pass as soon as that ends, before the cycle does.
    passes = counters.index_passes or 0
    cycles = max(passes - 1, 0) if stage in ("heap", "cleanup") else passes
    same_cycle = cycles == previous.rounds
    same_stage = same_cycle and stage == previous.stage

    collected = max(counters.dead_items or 0, previous.found if same_cycle and stage != "scan" else 0)
    capacity = previous.round_rows
    if stage in ("indexes", "heap") and scanned < total_blocks:
        capacity = collected
    elif not cycles and collected and (counters.memory_share or 0) >= _MIN_MEMORY_FRACTION:
        capacity = collected / (counters.memory_share or 1)
    new_rows = collected - previous.found + (cycles - previous.rounds) * (capacity or previous.found)

    skipped, stride = _skipped_and_stride(previous, scanned, total_blocks, max_skipped, seconds)
    if (step := scanned - previous.scanned) > max_read:
        skipped, stride = max(skipped, previous.skipped + step - round(max_read)), min(stride, round(max_read))
    read = max(scanned - skipped, 0)
    # The second step may have shown that the first was a jump.
    read_before = min(previous.counted_read, max(read - min(step, stride), 0))
    cycle_start, counted_to, counted_read, bare_read = scanned, scanned, read, previous.bare_read
    workers = max(len(progress.workers), previous.workers if same_stage else 0)
    scan_workers = workers if stage == "scan" else previous.workers if previous.stage == "scan" else 0
    unreported = _WORKER_REPORT_BLOCKS * (scan_workers + 1) if scan_workers else 0
    if new_rows > 0:
        # If a cycle ended between the samples, the new blocks are divided among the cycles as the new rows are.
        cycle_start = scanned - round(step * min(collected / new_rows, 1))
    else:
        if progress.workers and stage == "scan":
            counted_read = max(read_before, read - unreported)
            counted_to = previous.counted_to + counted_read - read_before
        longest_step = max(_MAX_UNSKIPPED_STEP, 2 * previous.stretches[-1].pages if previous.stretches else 0)
        bare_read += counted_read - read_before if counted_read - read_before <= longest_step else 0
    index_shares = _index_fractions(progress, lanes, previous.index_shares if same_stage else {})
    is_silent = any(process.index_oid and not process.blocks_total for process in (progress.leader, *progress.workers))
    return Position(
        stage=stage,
        scanned=scanned,
        skipped=skipped,
        stride=stride,
        vacuumed=counters.heap_blocks_vacuumed or 0,
        rounds=cycles,
        found=collected,
        round_from=previous.round_from if same_cycle else cycle_start,
        stretches=add_stretch(
            previous.stretches, previous.counted_to, scanned, read - read_before, new_rows, 2 * unreported
        ),
        counted_to=counted_to,
        counted_read=counted_read,
        bare_read=bare_read,
        round_rows=capacity,
        indexes_done=previous.indexes_done if is_silent and same_stage else counters.indexes_processed,
        index_shares=index_shares,
        workers=workers,
        truncating=progress.phase in ("truncating heap", "performing final cleanup"),
    )
