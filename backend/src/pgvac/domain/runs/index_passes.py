"""How many passes over the indexes a vacuum makes, and the memory that would save all but one of them."""

import math

from pgvac.domain.runs.runs import Run

MAX_MEMORY_BEFORE_17_BYTES = 1 << 30
"""Before PostgreSQL 17, a vacuum uses no more than this for dead rows, whatever the settings say."""
MEMORY_MARGIN = 1.25
"""From PostgreSQL 17, a pass starts only once the memory is overfull. The next vacuum may also find more dead rows."""


def expected_passes(run: Run) -> int | None:
    """Returns the passes of the whole run. A sample counts only those that are complete."""
    if run.record and run.record.index_passes is not None:
        return run.record.index_passes
    counters = run.progress.counters
    if counters.index_passes is None:
        return None
    heap_is_left = (counters.heap_blocks_scanned or 0) < (counters.heap_blocks_total or 0)
    in_pass = run.progress.phase == "vacuuming indexes"
    begun = counters.index_passes + in_pass
    if run.ended_at is None and run.forecast and run.forecast.outlook:
        return max(run.forecast.outlook.passes, begun)
    # A pass that began before the end of the heap is followed by another, unless the rest has no dead row.
    return begun + bool(begun and heap_is_left)


def memory_for_one_pass(memory_bytes: float, passes: int) -> int:
    """Returns enough memory, in whole megabytes, for a vacuum that made that many passes with `memory_bytes`."""
    return math.ceil(memory_bytes * passes * MEMORY_MARGIN / 2**20) * 2**20
