"""Why a run took, or is taking, as long as it does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.runs.progress import WAITING
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.waits import Cause
from pgvac.domain.tables.tables import Index

TimePart = Cause | Literal["unsplit"]
"""`unsplit` is time of which no source tells what it went into."""
_ENOUGH_SAMPLED_S = 2.0
# Beyond this, the little time that is left is mostly error.
_MOST_PROMISED = 20


@dataclass(frozen=True)
class SlownessVerdict:
    cause: Cause
    detail: str
    hint: str
    speedup: float | None
    """With that part gone, and at most 20. None where there is nothing to take away."""


@dataclass(frozen=True)
class Slowness:
    seconds: dict[TimePart, float]
    """They add up to the elapsed time."""
    verdict: SlownessVerdict | None
    last_index: str | None
    """The one that sets the end of the index passes."""
    workers_note: str | None
    """Why more workers would not help, where that is so."""
    horizon: Reason | None


@dataclass(frozen=True)
class IndexCost:
    index: Index
    seconds: float | None
    """None where the server does not say which index a process is on."""
    share: float | None
    """Of the time that all processes worked."""


def _working_s(run: Run) -> float:
    return sum(span.seconds for lane in run.lanes for span in lane.spans if span.phase != WAITING)


def index_costs(indexes: Sequence[Index], runs: Sequence[Run]) -> list[IndexCost]:
    """Over those of the runs that tell, costliest first."""
    telling = [run for run in runs if run.progress.server_run_id is not None and run.progress.kind == "vacuum"]
    seconds: dict[int | None, float] = defaultdict(float)
    by_name = {index.name: index.oid for index in indexes}
    for run in telling:
        # A restore or a concurrent rebuild gives an index another OID.
        present: dict[int | None, int | None] = {
            index.oid: by_name.get(index.name) for index in (run.relation.indexes if run.relation else ())
        }
        for span in (span for lane in run.lanes for span in lane.spans):
            seconds[present.get(span.index_oid) or span.index_oid] += span.seconds
    if not (total_s := sum(map(_working_s, telling))):
        return [IndexCost(index, None, None) for index in indexes]
    costs = [IndexCost(index, seconds[index.oid], seconds[index.oid] / total_s) for index in indexes]
    return sorted(costs, key=lambda cost: -(cost.seconds or 0))


def _repeated_s(run: Run) -> tuple[float, float]:
    """The time in index passes after the first, and the part of it awake."""
    if not run.lanes_exact:
        return run.spent.repeated_s, run.spent.caught.get("passes", 0)
    total_s = awake_s = 0.0
    phase, repeating = None, False
    for span in run.lanes[0].spans:
        phase = phase if span.phase == WAITING else span.phase
        repeating |= phase == "vacuuming heap"
        if repeating and phase == "vacuuming indexes":
            total_s += span.seconds
            awake_s += max(span.seconds - (span.delay_ms or 0) / 1000, 0)
    return total_s, awake_s


def _split(run: Run) -> dict[TimePart, float]:
    spent, record, elapsed_s = run.spent, run.record, run.seconds
    watched_s = sum(spent.caught.values())
    parts: dict[TimePart, float] = {}
    if "record" in run.sources and run.working_s:
        parts["throttle"] = elapsed_s * min(run.asleep_s / run.working_s, 1)
    elif record and record.delay_ms is not None and not record.workers_launched:
        parts["throttle"] = min(record.delay_ms / 1000, elapsed_s)
    if watched_s < _ENOUGH_SAMPLED_S:
        parts["passes"] = min(_repeated_s(run)[1], elapsed_s - sum(parts.values()))
        parts["io"] = min((record.io_ms or 0) / 1000 if record else 0, elapsed_s - sum(parts.values()))
    else:
        # The moments before the first sample and after the last are taken to be like the rest.
        covered_s = elapsed_s if elapsed_s - watched_s < _ENOUGH_SAMPLED_S else watched_s
        asleep_share = min(spent.asleep_s / watched_s, 1)
        awake_s = min(
            covered_s * (1 - asleep_share), elapsed_s - parts.setdefault("throttle", covered_s * asleep_share)
        )
        if covered_s == elapsed_s:
            awake_s = elapsed_s - parts["throttle"]
        caught: dict[TimePart, float] = {cause: s for cause, s in spent.caught.items() if cause != "throttle" and s}
        parts |= {cause: awake_s * s / sum(caught.values()) for cause, s in caught.items()} or {"work": awake_s}
    parts["unsplit"] = elapsed_s - sum(parts.values())
    return {part: seconds for part, seconds in parts.items() if seconds > elapsed_s * 1e-6}


def _unthrottled_now(run: Run) -> bool:
    cost = run.progress.cost
    return run.ended_at is None and cost is not None and (cost.delay_ms == 0 or cost.source == "failsafe")


def _throttle_hint(run: Run) -> str:
    if run.ended_at is None and run.progress.cost:
        return "The throttle is off now." if _unthrottled_now(run) else "Speed it up, if the disks can take it."
    if run.automatic:
        return "Raise autovacuum_vacuum_cost_limit or lower autovacuum_vacuum_cost_delay, for the table or the server."
    return "Run it with a higher vacuum_cost_limit or a lower vacuum_cost_delay."


def _workers_hint(run: Run) -> str:
    if run.progress.server_run_id:
        return "Workers could share it."
    return "Workers could share its index passes, but not the heap."


def _verdict(run: Run, parts: dict[TimePart, float], workers_note: str | None) -> SlownessVerdict | None:
    if not parts or (cause := max(parts, key=lambda part: parts[part])) == "unsplit":
        return None
    share = parts[cause] / run.seconds
    much = f"{share:.0%} of the time"
    outlook = run.forecast.outlook if run.forecast and run.ended_at is None else None
    passes = max(outlook.passes if outlook else 0, run.progress.counters.index_passes or 0, 2)
    memory = "autovacuum_work_mem" if run.automatic else "maintenance_work_mem"
    truncating = any(span.phase == "truncating heap" for span in run.lanes[0].spans)
    detail, hint = {
        "throttle": (f"The throttle's sleep takes {much}.", _throttle_hint(run)),
        "passes": (
            f"Going over the indexes again takes {much}: the dead rows do not fit in memory.",
            f"With {passes} times the {memory}, one pass would do. Before PostgreSQL 17, at most 1 GB is used.",
        ),
        "io": (
            f"Waiting for reads and writes takes {much}.",
            "Faster storage waits less, as do a higher maintenance_io_concurrency (from PostgreSQL 18)"
            " and vacuum_buffer_usage_limit (from 16).",
        ),
        "wal": (
            f"Waiting for WAL to be written takes {much}.",
            "Fewer checkpoints make less of it. From PostgreSQL 16, a higher vacuum_buffer_usage_limit"
            " flushes it less often.",
        ),
        "lock": (
            f"Waiting for a lock takes {much}.",
            "It needs the table to itself to give back its empty end. Set vacuum_truncate off to skip that."
            if truncating
            else "End the transaction that holds it.",
        ),
        "pin": (
            f"Waiting for another session to let go of a page takes {much}.",
            "Close the cursor, or end the query, that has stopped on this table or one of its indexes.",
        ),
        "work": (f"Processing pages takes {much}.", "Nothing holds it back." if workers_note else _workers_hint(run)),
    }[cause]
    if cause == "passes":
        share = max(share, _repeated_s(run)[0] / run.seconds)
    nothing_to_win = cause == "work" or (cause == "throttle" and _unthrottled_now(run))
    return SlownessVerdict(cause, detail, hint, None if nothing_to_win else 1 / max(1 - share, 1 / _MOST_PROMISED))


def _last_index(run: Run, indexes: Sequence[Index]) -> Index | None:
    """One that takes longer than its process's share of them all."""
    if run.ended_at is None:
        outlook = run.forecast.outlook if run.forecast else None
        return next((index for index in indexes if outlook and index.oid == outlook.last_index_oid), None)
    costs, processes = index_costs(indexes, [run]), len(run.lanes)
    total_s = sum(cost.seconds or 0 for cost in costs)
    return (
        costs[0].index if processes > 1 and total_s and (costs[0].seconds or 0) > 1.15 * total_s / processes else None
    )


def _workers_note(run: Run, parts: dict[TimePart, float], indexes: Sequence[Index], last: Index | None) -> str | None:
    if parts.get("throttle", 0) > run.seconds / 2 and not _unthrottled_now(run):
        return "More workers would not help: they share one cost budget."
    if run.relation is None or not run.lanes[0].spans:
        return None
    if run.automatic and not run.progress.server_run_id:
        return "A stock autovacuum cannot have workers. A manual VACUUM can, for its indexes."
    # Only the patched server can share out the heap.
    scope = "would not shorten the index passes" if run.progress.server_run_id else "would not help"
    if last:
        return f"More workers {scope}: {last.name} sets their end, and an index cannot be split."
    if len(indexes) <= len(run.lanes) and (indexes or not run.progress.server_run_id):
        return f"More workers {scope}: {'each index has a process' if indexes else 'the table has no index'}."
    return None


def _horizon(run: Run) -> Reason | None:
    record = run.record
    if not record or record.outcome != "succeeded" or record.tuples_removed or not record.tuples_recently_dead:
        return None
    dead = record.tuples_recently_dead
    return Reason(
        f"It removed nothing, and left {dead:,} dead {'row' if dead == 1 else 'rows'}: the horizon was held.",
        "An older transaction, replication slot or standby may still need them.",
    )


def slowness_of(run: Run) -> Slowness | None:
    if run.progress.kind != "vacuum" or not run.timed or run.outcome == "skipped":
        return None
    indexes = run.relation.indexes if run.relation else ()
    parts, last = _split(run), _last_index(run, indexes)
    note = _workers_note(run, parts, indexes, last)
    return Slowness(parts, _verdict(run, parts, note), last.name if last else None, note, _horizon(run))
