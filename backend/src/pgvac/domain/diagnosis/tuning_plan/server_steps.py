"""Finds the server settings to change: the smallest cost budget, and the fewest workers, that are enough.

The budget is settled first. Workers share it, so more of them help only a server that does not sleep for it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pgvac.domain.diagnosis.finding import MANY_ROWS
from pgvac.domain.diagnosis.tuning_plan import run_costs, table_steps
from pgvac.domain.diagnosis.tuning_plan.capacity import (
    ADAPTIVE_LIMIT,
    MAX_WORKERS,
    WORKER_SLOTS,
    Budget,
    Capacity,
    budget_settings,
    compared_with_default,
    larger_budgets,
    largest_budget,
)
from pgvac.domain.diagnosis.tuning_plan.facts import ActiveTable
from pgvac.domain.diagnosis.tuning_plan.plan import PlanStep, PlanStepKind
from pgvac.domain.diagnosis.tuning_plan.run_costs import MeasuredRun, Work
from pgvac.domain.diagnosis.tuning_plan.server_model import DraftStep, ServerModel, TableEdit
from pgvac.domain.diagnosis.tuning_plan.table_steps import WORTHWHILE_FRACTION
from pgvac.domain.settings.values import decimal_text, display_texts
from pgvac.domain.vacuum_options import MAX_COST_LIMIT
from pgvac.domain.words import duration, plural, size

SLOW_S, MOSTLY_ASLEEP = 600, 0.7
# A budget is raised once the demand is this fraction of it, and then until the demand is at most the second.
_FULL, _COMFORTABLE = 0.9, 0.6
# A budget or a number of workers is enough if the most that a plan allows would not be this much better.
_NEAR_BEST = 1.25
_MIN_TOLERABLE_WAIT_S = 60
_SMALL_BYTES = 1 << 30
# A plan lets an adaptive limit rise to this many times the configured one.
_ADAPTIVE_TIMES = 10
_PAGE_BYTES = 8192


def is_slow(run: MeasuredRun) -> bool:
    return run.is_vacuum and run.seconds >= SLOW_S and run.asleep_fraction >= MOSTLY_ASLEEP


def work_of(model: ServerModel, table: ActiveTable, run: MeasuredRun) -> Work:
    facts = table.facts
    dead_rows = max(facts.table.dead_rows or 0, facts.table.triggers.vacuum.threshold or 0)
    return run_costs.work_of_run(run, run_costs.estimated_work(facts, model.facts.capabilities, dead_rows, 0)[0])


def seconds_under(model: ServerModel, table: ActiveTable, run: MeasuredRun, budget: Budget) -> float:
    """Returns how long the same run would take, if it shared that budget with as many workers."""
    return min(work_of(model, table, run).seconds(budget.sleep_per_unit_s * run.sharing_workers), run.seconds)


def throttled_runs(model: ServerModel) -> list[tuple[ActiveTable, MeasuredRun]]:
    """Returns the runs whose sleep does harm: slow ones, and while tables wait for a worker, any that mostly sleep."""
    waiting = model.facts.symptoms.waiting_count
    return [(table, run) for table, run in model.latest_runs if is_slow(run) or (waiting and run.asleep_fraction > 0.5)]


def _tolerable_wait_s(model: ServerModel) -> float:
    return max(model.persistent_after_s, _MIN_TOLERABLE_WAIT_S)


def is_budget_full(model: ServerModel, edits: Sequence[TableEdit] = ()) -> bool:
    return model.demand(edits).units >= _FULL * model.capacity.budget.units_per_second


def _is_fast_enough(model: ServerModel, run: MeasuredRun, budget: Budget) -> bool:
    """It is if it ends soon, or sleeps for no longer than it works."""
    asleep_s = run.work.units * budget.sleep_per_unit_s * run.sharing_workers
    soon_s = min(_tolerable_wait_s(model), SLOW_S / 2) if model.facts.symptoms.waiting_count else SLOW_S / 2
    return asleep_s <= run.work.awake_s or asleep_s + run.work.awake_s <= soon_s


def _is_worthwhile(peak_before: float, peak_after: float) -> bool:
    return peak_after <= WORTHWHILE_FRACTION * peak_before and peak_before - peak_after >= MANY_ROWS


def _settings_step(
    model: ServerModel, kind: PlanStepKind, values: dict[str, str], title: str, reason: str, effect: str = ""
) -> DraftStep:
    settings = model.facts.settings
    shown = PlanStep(
        id=kind,
        kind=kind,
        disruption="restart" if any(settings[name].needs_restart for name in values) else "reload",
        title=title,
        reason=reason,
        effect=effect,
        settings=values,
        display_before=display_texts({name: settings[name].text for name in values}),
        display_after=display_texts(values),
    )
    return DraftStep(shown)


def tables_to_share_budget(model: ServerModel) -> Iterator[tuple[ActiveTable, str]]:
    """Yields the tables whose own cost settings do harm, and are well below a budget that the plan may choose."""
    for table, run in throttled_runs(model):
        if table.id not in model.own_cost_ids or not table_steps.may_change(
            table, table_steps.cost_reset_options(table)
        ):
            continue
        if 2 * run.budget.units_per_second <= largest_budget(model.capacity.budget).units_per_second:
            reason = (
                f"The table has {run.budget} of its own, so the server's budget does not apply to it."
                f" Its autovacuum sleeps for {run.asleep_fraction:.0%} of {duration(run.seconds)}."
            )
            yield table, reason


def _planned_budget(model: ServerModel, edits: Sequence[TableEdit], returning_ids: set[str]) -> Budget | None:
    present, budgets = model.capacity.budget, list(larger_budgets(model.capacity.budget))
    if not budgets:
        return None
    runs = [run for table, run in throttled_runs(model) if table.id not in model.own_cost_ids - returning_ids]
    demand = model.demand(edits).units

    def peak(budget: Budget) -> float:
        return model.peak_dead_rows(replace(model.capacity, budget=budget), edits)

    def suits_runs(budget: Budget) -> bool:
        return all(
            budget.units_per_second >= 1.5 * run.budget.units_per_second and _is_fast_enough(model, run, budget)
            for run in runs
        )

    best_peak = peak(budgets[-1])
    if suits_runs(present) and not is_budget_full(model, edits) and not _is_worthwhile(peak(present), best_peak):
        return None
    for budget in budgets:
        has_room = demand <= _COMFORTABLE * budget.units_per_second and suits_runs(budget)
        if has_room and peak(budget) <= max(_NEAR_BEST * best_peak, best_peak + MANY_ROWS / 2):
            return budget
    return budgets[-1]


def budget_step(model: ServerModel, edits: Sequence[TableEdit], returning_ids: set[str]) -> DraftStep | None:
    """`edits` are the plan's reloptions, and `returning_ids` the tables whose own cost settings they reset."""
    if (planned := _planned_budget(model, edits, returning_ids)) is None:
        return None
    present = model.capacity.budget
    reason = f"The workers share {present}, which is {compared_with_default(present)}."
    if demand := model.demand(edits).units:
        thresholds = "Under the plan's thresholds, the" if edits else "The"
        reason += f" {thresholds} tables need {demand / present.units_per_second:,.0%} of that budget."
    times = planned.units_per_second / present.units_per_second
    title = f"Raise the server's cost budget by a factor of {decimal_text(round(times, 1))}"
    return _settings_step(model, "cost_budget", budget_settings(present, planned), title, reason)


def adaptive_step(model: ServerModel, budget: DraftStep | None) -> DraftStep | None:
    """It is offered where the budget is too small. Only the DBA can know what the disks sustain, so it is optional."""
    setting, planned = model.facts.settings.get(ADAPTIVE_LIMIT), model.capacity_with([budget] if budget else []).budget
    is_throttled = any(table.id not in model.own_cost_ids for table, _ in throttled_runs(model))
    ceiling = round(min(_ADAPTIVE_TIMES * planned.limit, MAX_COST_LIMIT))
    if not setting or int(setting.text) > planned.limit or ceiling <= planned.limit or not (budget or is_throttled):
        return None
    title = f"Let the cost limit rise to {ceiling:,} while the server has room"
    dirty_cost = max(int(model.facts.settings["vacuum_cost_page_dirty"].text), 1)
    written_per_second = ceiling / planned.limit * planned.units_per_second / dirty_cost * _PAGE_BYTES
    reason = "Autovacuum sleeps as much when the server is idle as when it is busy."
    effect = (
        "The limit falls back at once when sessions compete for the CPUs or the disks, or a standby lags."
        f" Choose this if the disks can sustain writes of up to {size(written_per_second)} a second"
        " without using up burst credits."
        " The predictions leave out what it gains."
    )
    step = _settings_step(model, "adaptive_limit", {ADAPTIVE_LIMIT: str(ceiling)}, title, reason, effect)
    return DraftStep(replace(step.shown, optional=True))


def memory_step(model: ServerModel) -> DraftStep | None:
    if (memory := model.facts.symptoms.memory) is None:
        return None
    return _settings_step(model, "memory", memory.settings, "Give autovacuum more memory", memory.reason, memory.effect)


def disk_fraction(model: ServerModel) -> float:
    """The fraction of the latest autovacuums' time that went to waiting for the disks."""
    runs = [run for _, run in model.latest_runs]
    return sum(run.seconds * run.disk_fraction for run in runs) / (sum(run.seconds for run in runs) or 1)


def keeps_old_budget(model: ServerModel) -> bool:
    """Before PostgreSQL 16, a reload does not reach a vacuum that is running."""
    return model.facts.capabilities.version_num < 160000


def _still_waiting(model: ServerModel, capacity: Capacity, returning_ids: set[str]) -> bool:
    """Whether the tables that wait for a worker now would go on waiting under the planned budget."""
    if not model.facts.symptoms.waiting_count:
        return False
    # The last change has not had the time to show its effect.
    if model.changed_s and model.facts.at.timestamp() - model.changed_s < model.persistent_after_s:
        return False
    # Until the running vacuums have been measured, they may just as well need budget as workers.
    is_unmeasured = not model.latest_runs and any(table.running for table in model.tables.values())
    if is_unmeasured and model.facts.watched_s < _tolerable_wait_s(model):
        return False
    outside_ids = model.own_cost_ids - returning_ids
    sped_up_left_s = [
        seconds_under(model, table, run, capacity.budget) * (run.left_fraction or 1)
        for table, run in throttled_runs(model)
        if table.id not in outside_ids and capacity.budget != run.budget
    ]
    if sped_up_left_s:
        return min(sped_up_left_s) > _tolerable_wait_s(model)
    # Vacuums that are too short to show their sleep can still fill the budget.
    return capacity.budget == model.capacity.budget or not is_budget_full(model)


def _planned_workers(model: ServerModel, capacity: Capacity, edits: Sequence[TableEdit], waiting: bool) -> int:
    present, symptoms = capacity.workers, model.facts.symptoms
    # More large vacuums would only divide the disks among them. One more worker still serves small tables.
    on_disks = disk_fraction(model) >= 0.5
    workers = present
    if waiting and symptoms.waiting_bytes < _SMALL_BYTES:
        workers += 1
    elif waiting and not on_disks:
        workers += min(symptoms.waiting_count, present)
    if on_disks:
        return workers
    choices = sorted({present, present + 1, math.ceil(1.5 * present), 2 * present})
    best_peak = model.peak_dead_rows(replace(capacity, workers=choices[-1]), edits)
    if not _is_worthwhile(model.peak_dead_rows(capacity, edits), best_peak):
        return workers
    enough = (n for n in choices if model.peak_dead_rows(replace(capacity, workers=n), edits) <= _NEAR_BEST * best_peak)
    return max(workers, next(enough))


def workers_step(
    model: ServerModel, capacity: Capacity, edits: Sequence[TableEdit], returning_ids: set[str]
) -> DraftStep | None:
    """`capacity` has the planned budget."""
    waiting = _still_waiting(model, capacity, returning_ids)
    if (workers := _planned_workers(model, capacity, edits, waiting)) == capacity.workers:
        return None
    settings = model.facts.settings
    slots = int(settings[WORKER_SLOTS].text) if WORKER_SLOTS in settings else None
    # Fewer workers after a reload are better than more after a restart.
    if slots and slots > capacity.workers:
        workers = min(workers, slots)
    values = {MAX_WORKERS: str(workers)} | ({WORKER_SLOTS: str(workers)} if slots and workers > slots else {})
    busy = "The only worker is" if capacity.workers == 1 else f"All {capacity.workers} workers are"
    if waiting:
        tables = plural(model.facts.symptoms.waiting_count, "table waits", "tables wait")
        reason = f"{busy} busy while {tables}, and the cost budget alone cannot free one soon."
    else:
        reason = f"{busy} predicted to be busy too often, even with enough cost budget."
    effect = "A table that is due gets a worker sooner. No vacuum gets faster, and each worker takes its own memory."
    return _settings_step(model, "workers", values, f"Raise {MAX_WORKERS} to {workers}", reason, effect)
