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
    round_rows: float | None = None
    """The memory holds this many dead rows, once the run has shown that."""
    indexes_done: int | None = None
    index_shares: dict[int, float] = field(default_factory=dict)
    """The fraction done of each index that this stage has reached, by OID. Only a patched server reports it."""
    workers: int = 0
    """This stage has had up to this many parallel workers."""
    truncating: bool = False
    """The index cleanup is over."""


def _index_fractions(progress: Progress, lanes: Sequence[Lane], previous: dict[int, float]) -> dict[int, float]:
    if progress.server_run_id is None:
        return {}
    # An index that was begun, and that no process is on any more, is done.
    fractions = dict.fromkeys(previous, 1.0)
    for lane in lanes:
        if (process := lane.process) and process.index_oid:
            reported = (process.blocks_done or 0) / process.blocks_total if process.blocks_total else 0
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
    is_second_step = stride == previous.scanned
    steps_differ = shorter and longer > max(_JUMP_RATIO * shorter, _MIN_JUMP_FRACTION * total_blocks)
    if steps_differ and (step > stride or is_second_step):
        return max(min(previous.skipped + longer - shorter, max_skipped), previous.skipped), min(step, 2 * stride)
    return previous.skipped, step if is_second_step else max(step, stride * 3 // 4)


def next_position(
    previous: Position, progress: Progress, lanes: Sequence[Lane], max_skipped: int, seconds: float
) -> Position:
    """Returns the position that a sample shows, `seconds` after the previous one."""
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
    newly_skipped = skipped - previous.skipped if stride > previous.stride else 0
    if new_rows > 0:
        # If a cycle ended between the samples, the new blocks are divided among the cycles as the new rows are.
        cycle_start = scanned - round((scanned - previous.scanned) * min(collected / new_rows, 1))
        counted_to = scanned
    else:
        unreported = _WORKER_REPORT_BLOCKS * (len(progress.workers) + 1) if progress.workers and stage == "scan" else 0
        cycle_start, counted_to = scanned, max(previous.counted_to, scanned - unreported)
    return Position(
        stage=stage,
        scanned=scanned,
        skipped=skipped,
        stride=stride,
        vacuumed=counters.heap_blocks_vacuumed or 0,
        rounds=cycles,
        found=collected,
        round_from=previous.round_from if same_cycle else cycle_start,
        stretches=add_stretch(previous.stretches, previous.counted_to, scanned, newly_skipped, new_rows),
        counted_to=counted_to,
        round_rows=capacity,
        indexes_done=counters.indexes_processed,
        index_shares=_index_fractions(progress, lanes, previous.index_shares if same_stage else {}),
        workers=max(len(progress.workers), previous.workers if same_stage else 0),
        truncating=progress.phase in ("truncating heap", "performing final cleanup"),
    )
