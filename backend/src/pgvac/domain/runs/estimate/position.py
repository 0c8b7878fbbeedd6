"""How far a vacuum has come, put together from counters that start over with each pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pgvac.domain.runs.estimate.stretches import Stretches, extended
from pgvac.domain.runs.lanes import Lane
from pgvac.domain.runs.progress import Progress

Stage = Literal["scan", "indexes", "heap", "cleanup"]
STAGES: tuple[Stage, ...] = ("scan", "indexes", "heap", "cleanup")
_STAGE_OF: dict[str, Stage] = {
    "initializing": "scan",
    "scanning heap": "scan",
    "vacuuming indexes": "indexes",
    "vacuuming heap": "heap",
}
# An empty store already counts some of its memory as used.
_FULL_ENOUGH = 0.06
# A heap worker counts its dead rows after this many blocks.
_COUNTING_LAG = 256
_JUMP = 4
_LEAST_JUMP = 0.02
_MOST_READ_A_SECOND = 1_500_000
_LONGEST_STEP_S = 1.5


@dataclass(frozen=True)
class Position:
    stage: Stage = "scan"
    scanned: int = 0
    skipped: int = 0
    """Of those, as far as jumps in the count show it."""
    stride: int = 0
    """The blocks that the scan reads from one sample to the next."""
    vacuumed: int = 0
    rounds: int = 0
    """Earlier rounds of scan, indexes and heap, each ended by a full memory."""
    found: int = 0
    """Dead rows collected in this round."""
    round_from: int = 0
    """The block at which this round began."""
    stretches: Stretches = ()
    counted_to: int = 0
    """The block up to which those account for the dead rows."""
    round_rows: float | None = None
    """How many dead rows the memory holds."""
    indexes_done: int | None = None
    index_shares: dict[int, float] = field(default_factory=dict)
    """Of each index that this stage has reached, where the server tells."""
    workers: int = 0
    truncating: bool = False


def stage_of(progress: Progress) -> Stage:
    return _STAGE_OF.get(progress.phase, "cleanup")


def _index_shares(progress: Progress, lanes: Sequence[Lane], before: dict[int, float]) -> dict[int, float]:
    if progress.server_run_id is None:
        return {}
    shares = dict.fromkeys(before, 1.0)
    for lane in lanes:
        if (process := lane.process) and process.index_oid:
            seen = (process.blocks_done or 0) / process.blocks_total if process.blocks_total else 0
            # GIN and GiST go over their pages twice.
            shares[process.index_oid] = min(max(seen, before.get(process.index_oid, 0)), 0.999)
    return shares


def _jumped(before: Position, scanned: int, total: int, skippable: int, seconds: float) -> tuple[int, int]:
    """The blocks skipped so far, and the stride."""
    step, stride = scanned - before.scanned, before.stride
    if step > _MOST_READ_A_SECOND * max(seconds, 0.25):
        return before.skipped + step - stride, stride
    if step <= 0 or seconds > _LONGEST_STEP_S:
        return before.skipped, stride
    shorter, longer = sorted((step, stride))
    first_was_longer = stride == before.scanned
    if shorter and longer > max(_JUMP * shorter, _LEAST_JUMP * total) and (step > stride or first_was_longer):
        return max(min(before.skipped + longer - shorter, skippable), before.skipped), min(step, 2 * stride)
    return before.skipped, step if first_was_longer else max(step, stride * 3 // 4)


def position_of(
    progress: Progress, lanes: Sequence[Lane], before: Position, skippable: int, seconds: float
) -> Position:
    """That many `seconds` after `before`, in a table with at most that many `skippable` pages."""
    counters, stage = progress.counters, stage_of(progress)
    scanned, passes = counters.heap_blocks_scanned or 0, counters.index_passes or 0
    rounds = max(passes - (stage in ("heap", "cleanup")), 0)
    same_round = rounds == before.rounds
    found = max(counters.dead_items or 0, before.found if same_round and stage != "scan" else 0)
    round_rows = before.round_rows
    if stage in ("indexes", "heap") and scanned < (counters.heap_blocks_total or 0):
        round_rows = found
    elif not rounds and found and (counters.memory_share or 0) >= _FULL_ENOUGH:
        round_rows = found / (counters.memory_share or 1)
    missed = (rounds - before.rounds) * (round_rows or before.found)
    new_rows = found - before.found + missed
    lag = _COUNTING_LAG * (len(progress.workers) + 1) if progress.workers and stage == "scan" else 0
    # Rounds that ended between two samples took their share of the blocks.
    began = scanned - round((scanned - before.scanned) * min(found / new_rows, 1)) if new_rows > 0 else scanned
    skipped, stride = _jumped(before, scanned, counters.heap_blocks_total or 0, skippable, seconds)
    jump = (skipped - before.skipped) * (stride > before.stride)
    same_step = same_round and stage == before.stage
    return Position(
        stage=stage,
        scanned=scanned,
        skipped=skipped,
        stride=stride,
        vacuumed=counters.heap_blocks_vacuumed or 0,
        rounds=rounds,
        found=found,
        round_from=before.round_from if same_round else began,
        stretches=extended(before.stretches, before.counted_to, scanned, jump, new_rows),
        counted_to=scanned if new_rows > 0 else max(before.counted_to, scanned - lag),
        round_rows=round_rows,
        indexes_done=counters.indexes_processed,
        index_shares=_index_shares(progress, lanes, before.index_shares if same_step else {}),
        workers=max(len(progress.workers), before.workers if same_step else 0),
        truncating=progress.phase in ("truncating heap", "performing final cleanup"),
    )
