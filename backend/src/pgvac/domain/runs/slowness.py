"""Explains why a run took, or is taking, as long as it does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.runs.estimate.index_effort import BOTTLENECK_RATIO
from pgvac.domain.runs.index_passes import MAX_MEMORY_BEFORE_17_BYTES, expected_passes, memory_for_one_pass
from pgvac.domain.runs.lanes import spans_with_phase
from pgvac.domain.runs.parallel_gain import gain_of, sleeps_overlap, waits_for_a_process
from pgvac.domain.runs.progress import WAITING
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.waits import Cause
from pgvac.domain.runs.worker_plan import count_parallel_indexes
from pgvac.domain.tables.tables import Index
from pgvac.domain.words import plural, size

TimePart = Cause | Literal["unsplit"]
"""`unsplit` is time that no source explains."""
_MIN_SAMPLED_S = 2.0
# A larger speedup would rest on so little remaining time that it is mostly measuring error.
_MAX_SPEEDUP = 20
_NEGLIGIBLE_GAIN = 0.05
_MIN_ADVISED_S = 1.0
# A run does not know its session's settings, so these are the defaults of min_parallel_index_scan_size and
# max_parallel_maintenance_workers.
_MIN_PARALLEL_INDEX_BYTES, _DEFAULT_WORKERS = 512 * 1024, 2
_MIN_USEFUL_SPEEDUP = 1.15
_STOCK_AUTOVACUUM = (
    "A manual VACUUM can use parallel workers for its indexes."
    " So can autovacuum from PostgreSQL 19, once autovacuum_max_parallel_workers is above 0."
)


@dataclass(frozen=True)
class SlownessVerdict:
    """The largest part of a run's time, and what would shorten it."""

    cause: Cause
    detail: str
    hint: str
    speedup: float | None
    """Without that part the run would be this many times as fast, at most 20. It is null if some or all of the
    part is needed."""


@dataclass(frozen=True)
class Slowness:
    seconds: dict[TimePart, float]
    """The parts add up to the elapsed time.

    `throttle` is sleep for the cost-based delay, `pin` is buffer pin waits, `passes` is the time awake in index passes
    after the first, and `unsplit` is time that no source explains.
    """
    verdict: SlownessVerdict | None
    last_index: str | None
    """This index outlasts the others, and so decides when a parallel index pass ends."""
    workers_note: str | None
    """This says what more parallel workers could gain, or what limits that."""
    horizon: Reason | None
    """This is set if the run removed nothing because the xmin horizon was held back."""


@dataclass(frozen=True)
class IndexCost:
    index: Index
    seconds: float | None
    """This is null where the server does not report which index a process is on."""
    share: float | None
    """The index's fraction of the time that all processes worked."""


def index_costs(indexes: Sequence[Index], runs: Sequence[Run]) -> list[IndexCost]:
    """Returns the costliest index first. Only runs on a patched server count, since others do not name the index."""
    oids_by_name = {index.name: index.oid for index in indexes}
    seconds: dict[int | None, float] = defaultdict(float)
    total_s = 0.0
    for run in runs:
        if run.progress.server_run_id is None or run.progress.kind != "vacuum":
            continue
        # A restore or a concurrent rebuild gives an index another OID.
        current_oids: dict[int | None, int | None] = {index.oid: oids_by_name.get(index.name) for index in run.indexes}
        for span in run.spans:
            if span.phase != WAITING:
                seconds[current_oids.get(span.index_oid) or span.index_oid] += span.seconds
                total_s += span.seconds
    if not total_s:
        return [IndexCost(index, None, None) for index in indexes]
    costs = [IndexCost(index, seconds[index.oid], seconds[index.oid] / total_s) for index in indexes]
    return sorted(costs, key=lambda cost: -(cost.seconds or 0))


def _repeated_passes_s(run: Run) -> float:
    """Returns the time awake in index passes after the first."""
    if not run.lanes_exact:
        return run.spent.caught.get("passes", 0)
    awake_s, first_pass_over = 0.0, False
    for span, phase in spans_with_phase(run.lanes[0]):
        first_pass_over |= phase == "vacuuming heap"
        if first_pass_over and phase == "vacuuming indexes":
            awake_s += span.awake_s
    return awake_s


def _recorded_sleep_s(run: Run) -> float | None:
    if "record" in run.sources and run.working_s:
        return run.seconds * min(run.asleep_s / run.working_s, 1)
    # A log adds up the sleep of all processes, which is elapsed time only if there was one.
    if run.record and run.record.delay_ms is not None and not run.record.workers_launched:
        return min(run.record.delay_ms / 1000, run.seconds)
    return None


def _split_by_record(run: Run) -> dict[TimePart, float]:
    asleep_s = _recorded_sleep_s(run) or 0
    passes_s = min(_repeated_passes_s(run), run.seconds - asleep_s)
    io_s = min((run.record.io_ms or 0) / 1000 if run.record else 0, run.seconds - asleep_s - passes_s)
    return {"throttle": asleep_s, "passes": passes_s, "io": io_s}


def _split_by_samples(run: Run, sampled_s: float) -> dict[TimePart, float]:
    # The moments before the first sample and after the last are assumed to be like the rest.
    covers_run = run.seconds - sampled_s < _MIN_SAMPLED_S
    asleep_fraction = min(run.spent.asleep_s / sampled_s, 1)
    if (asleep_s := _recorded_sleep_s(run)) is None:
        asleep_s = asleep_fraction * (run.seconds if covers_run else sampled_s)
    awake_s = run.seconds - asleep_s
    if not covers_run:
        awake_s = min(awake_s, sampled_s * (1 - asleep_fraction))
    weights = {cause: s for cause, s in run.spent.caught.items() if cause != "throttle" and s} or {"work": 1.0}
    parts: dict[TimePart, float] = {cause: awake_s * s / sum(weights.values()) for cause, s in weights.items()}
    return {"throttle": asleep_s, **parts}


def _split_time(run: Run) -> dict[TimePart, float]:
    sampled_s = sum(run.spent.caught.values())
    parts = _split_by_samples(run, sampled_s) if sampled_s >= _MIN_SAMPLED_S else _split_by_record(run)
    parts["unsplit"] = run.seconds - sum(parts.values())
    return {part: seconds for part, seconds in parts.items() if seconds > run.seconds * 1e-6}


def _delay_is_off_now(run: Run) -> bool:
    cost = run.progress.cost
    return run.ended_at is None and cost is not None and (cost.delay_ms == 0 or cost.source == "failsafe")


def _delay_hint(run: Run) -> str:
    if _delay_is_off_now(run):
        return "The delay is off now."
    if run.ended_at is None and (cost := run.progress.cost):
        if cost.reason not in (None, "room"):
            return "Its adaptive cost limit is low now, to spare the rest of the server. It rises by itself."
        return "Speed it up, if the disks can take the load."
    if not run.automatic:
        return "Run it with a higher vacuum_cost_limit or a lower vacuum_cost_delay."
    if sum(period.seconds for period in run.cost_limits if period.reason == "room") > run.seconds / 2:
        return "Raise pgvac.adaptive_cost_limit, since the server had room for most of the run."
    hint = "Raise autovacuum_vacuum_cost_limit for the server, or for the table if that has its own."
    if run.ended_at is None:
        hint += " A running autovacuum follows only the server's settings, and only from PostgreSQL 16."
    return hint


def _memory_hint(run: Run) -> str:
    passes = max(expected_passes(run) or 0, 2)
    setting = "autovacuum_work_mem" if run.automatic else "maintenance_work_mem"
    # Another session's VACUUM may have set its own memory, which pgvac cannot see.
    had_bytes = run.allowance.memory_bytes if run.allowance and (run.automatic or run.job_id) else None
    needed_bytes = memory_for_one_pass(had_bytes, passes) if had_bytes else None
    amount = f"{size(needed_bytes)} of" if needed_bytes else f"{passes + 1} times its"
    hint = f"With {amount} {setting}, {'the next vacuum' if run.ended_at is None else 'it'} would need one pass."
    if needed_bytes is None or needed_bytes > MAX_MEMORY_BEFORE_17_BYTES:
        hint += " Before PostgreSQL 17, a vacuum uses at most 1 GB."
    return hint


def _lock_hint(run: Run) -> str:
    if any(span.phase == "truncating heap" for span in run.lanes[0].spans):
        return "Truncating the table's empty end needs an exclusive lock. Set vacuum_truncate off to skip that step."
    return "End the transaction that holds the lock."


def _work_hint(run: Run, has_workers_note: bool) -> str:
    if has_workers_note:
        return "It is not held back by waits."
    if run.progress.server_run_id:
        return "Parallel workers could share that work."
    return "Parallel workers could share the index passes, but not the heap."


def _verdict(run: Run, parts: dict[TimePart, float], has_workers_note: bool) -> SlownessVerdict | None:
    if not parts or (cause := max(parts, key=lambda part: parts[part])) == "unsplit":
        return None
    spent_on, hint = {
        "throttle": ("sleeping for the cost-based delay", _delay_hint(run)),
        "passes": ("repeated index passes, because the dead rows do not fit in memory", _memory_hint(run)),
        "io": (
            "waiting for reads and writes",
            "Faster storage shortens these waits, as does raising maintenance_io_concurrency (from PostgreSQL 18)"
            " or vacuum_buffer_usage_limit (from 16).",
        ),
        "wal": (
            "waiting for WAL to be written",
            "Less frequent checkpoints produce less WAL. From PostgreSQL 16, a higher vacuum_buffer_usage_limit"
            " flushes it less often.",
        ),
        "lock": ("waiting for a lock", _lock_hint(run)),
        "pin": (
            "waiting for another session to release a buffer pin",
            "Close the cursor, or end the query, that has stopped on this table or one of its indexes.",
        ),
        "work": ("processing pages", _work_hint(run, has_workers_note)),
    }[cause]
    fraction = parts[cause] / run.seconds
    detail = f"{fraction:.0%} of the time went to {spent_on}."
    # One pass would have to do some of the other passes' work, and how much depends on the order of each index.
    if cause in ("work", "passes") or (cause == "throttle" and _delay_is_off_now(run)):
        return SlownessVerdict(cause, detail, hint, None)
    return SlownessVerdict(cause, detail, hint, 1 / max(1 - fraction, 1 / _MAX_SPEEDUP))


def _bottleneck_index(run: Run) -> Index | None:
    if run.ended_at is None:
        outlook = run.forecast.outlook if run.forecast else None
        return next((index for index in run.indexes if outlook and index.oid == outlook.last_index_oid), None)
    costs, processes = index_costs(run.indexes, [run]), len(run.lanes)
    mean_s = sum(cost.seconds or 0 for cost in costs) / processes
    if processes > 1 and mean_s and (costs[0].seconds or 0) > BOTTLENECK_RATIO * mean_s:
        return costs[0].index
    return None


def _usable_index_workers(run: Run) -> int:
    """The leader takes one index itself."""
    return max(count_parallel_indexes(run.indexes, _MIN_PARALLEL_INDEX_BYTES) - 1, 0)


def _why_indexes_need_no_more_workers(run: Run, bottleneck: Index | None) -> str | None:
    # An index that ends last because it started late would start sooner with another worker.
    if bottleneck and not waits_for_a_process(run, bottleneck):
        return f"only one process can work on {bottleneck.name}, the slowest index"
    if not run.indexes:
        return "the table has no index"
    if len(run.indexes) <= len(run.lanes):
        return "each index already has a process"
    is_measured = all(index.size_bytes is not None for index in run.indexes)
    if is_measured and _usable_index_workers(run) < len(run.lanes):
        return "no other index is large enough for a worker, and of a type that can use one"
    return None


def _measured_gain_note(run: Run) -> str | None:
    """Says what more workers would do for the indexes of an ended run whose sleeps would overlap."""
    workers = min(_usable_index_workers(run), max(_DEFAULT_WORKERS, len(run.lanes)))
    if run.outcome not in (None, "succeeded") or not (gain := gain_of(run, workers)):
        return None
    if gain.most_speedup < _MIN_USEFUL_SPEEDUP:
        cause = "most of the time went to the heap" if gain.bound_by == "heap" else "they cannot split an index"
        return f"More parallel workers on the indexes would hardly help, because {cause}."
    note = f"With {plural(workers, 'parallel worker')} it could be up to {gain.most_speedup:.1f} times as fast."
    if gain.asleep_share > 0.5:
        note += " Each would get the whole cost limit, so its I/O would rise as much."
    return note


def _sleep_note(run: Run, asleep_s: float, index_reason: str | None) -> str:
    if sleeps_overlap(run) and not index_reason:
        return "More parallel workers could shorten its sleep, but only in the index phases."
    # In a patched server's autovacuum and heap phases, workers sleep in turn and can save only the time awake.
    awake_fraction = 1 - asleep_s / run.seconds
    bound = f"More parallel workers could save at most {awake_fraction:.0%} of the time"
    if awake_fraction < _NEGLIGIBLE_GAIN:
        bound = "More parallel workers would hardly help"
    if run.automatic:
        return f"{bound}, because they share autovacuum's cost limit."
    return f"{bound}: {index_reason}, and workers on the heap share one cost limit."


def _workers_note(run: Run, asleep_s: float, bottleneck: Index | None) -> str | None:
    if run.relation is None or not run.lanes[0].spans:
        return None
    patched = bool(run.progress.server_run_id)
    index_reason = _why_indexes_need_no_more_workers(run, bottleneck)
    if index_reason and not patched:
        return f"More parallel workers would not help: {index_reason}."
    measured_note = _measured_gain_note(run) if sleeps_overlap(run) and not index_reason else None
    if run.automatic and not patched and not run.workers_launched:
        return " ".join(filter(None, [measured_note, _STOCK_AUTOVACUUM]))
    if measured_note:
        return measured_note
    if asleep_s > run.seconds / 2 and not _delay_is_off_now(run):
        return _sleep_note(run, asleep_s, index_reason)
    # On a patched server they could still share the heap.
    if index_reason and run.indexes:
        return f"More parallel workers would not shorten the index passes: {index_reason}."
    return None


def _held_horizon(run: Run) -> Reason | None:
    record = run.record
    if not record or record.outcome != "succeeded" or record.tuples_removed or not record.tuples_recently_dead:
        return None
    return Reason(
        f"{plural(record.tuples_recently_dead, 'dead row')} could not be removed: the xmin horizon was held back.",
        "The vacuum removed nothing, because an older transaction, replication slot or standby could need the rows.",
    )


def slowness_of(run: Run) -> Slowness | None:
    if run.progress.kind != "vacuum" or not run.timed or run.outcome == "skipped":
        return None
    parts, bottleneck = _split_time(run), _bottleneck_index(run)
    workers_note = _workers_note(run, parts.get("throttle", 0), bottleneck)
    verdict = _verdict(run, parts, has_workers_note=workers_note is not None)
    if run.seconds < _MIN_ADVISED_S:
        workers_note = None
    return Slowness(parts, verdict, bottleneck.name if bottleneck else None, workers_note, _held_horizon(run))
