"""Fills the model with a server's measured tables, so that it can be asked what a change would do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median

from pgvac.domain.diagnosis.finding import MANY_ROWS
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.tuning_plan import run_costs
from pgvac.domain.diagnosis.tuning_plan.capacity import (
    ADAPTIVE_LIMIT,
    Capacity,
    capacity_of,
    own_budget,
    own_cost_options,
)
from pgvac.domain.diagnosis.tuning_plan.facts import ActiveTable, PlanFacts
from pgvac.domain.diagnosis.tuning_plan.model import TableLoad, TableState, steady_state, total_demand
from pgvac.domain.diagnosis.tuning_plan.plan import GroupTable, PlanStep
from pgvac.domain.diagnosis.tuning_plan.run_costs import MeasuredRun, Sharing, Work
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.triggers import thresholds

_YEAR_S = 365 * 86_400
# A measured peak of this many times the predicted one has a cause that the model does not know.
_UNEXPLAINED_RATIO = 3
# Vacuums that come this many times as often as the thresholds ask for are not autovacuum's.
_MANUAL_RATIO = 1.5


@dataclass(frozen=True)
class TableEdit:
    """New reloptions for one relation. For a TOAST relation they are still without the prefix `toast.`."""

    table: ActiveTable
    options: Edits
    shown: GroupTable


@dataclass(frozen=True)
class DraftStep:
    """A step with all of its tables, of which `shown` lists only the first."""

    shown: PlanStep
    edits: Sequence[TableEdit] = ()


def with_options(facts: TableFacts, options: Edits) -> TableFacts:
    """Returns the table as it would be with these reloptions, and with the thresholds that follow from them."""
    table = facts.table
    inherited = {} if table.reloptions else facts.main_table_reloptions or {}
    edited = replace(table, reloptions=reloptions.with_edits(options, inherited | table.reloptions))
    facts = replace(facts, table=edited, main_table_reloptions=None)
    pages = (table.size_bytes or 0) // facts.reading.block_size
    dead, inserts, _ = thresholds(facts.option, table.rows or 0, pages, round((table.frozen_share or 0) * pages))
    vacuum, insert = replace(table.triggers.vacuum, threshold=dead), replace(table.triggers.insert, threshold=inserts)
    return replace(facts, table=replace(edited, triggers=replace(table.triggers, vacuum=vacuum, insert=insert)))


def _due_after_s(facts: TableFacts, dead_per_second: float, inserts_per_second: float) -> float:
    triggers = facts.table.triggers
    rates = (triggers.vacuum.threshold, dead_per_second), (triggers.insert.threshold, inserts_per_second)
    return min([_YEAR_S, *(threshold / rate for threshold, rate in rates if threshold is not None and rate)])


def load_with(load: TableLoad, edited: TableFacts) -> TableLoad:
    return replace(load, due_after_s=_due_after_s(edited, load.dead_per_second, load.inserts_per_second))


def _is_vacuumed_manually(table: ActiveTable) -> bool:
    """Tells whether regular manual vacuums, such as a schedule's, get to the table before it is due."""
    workload, vacuums = table.workload, table.facts.table.vacuums
    if not (workload and workload.vacuums_per_second and vacuums and vacuums.last_manual_at):
        return False
    interval_s = 1 / workload.vacuums_per_second
    since_last_s = (table.facts.reading.at - vacuums.last_manual_at).total_seconds()
    is_regular = vacuums.last_at == vacuums.last_manual_at and since_last_s < 2 * interval_s <= workload.seconds
    due_after_s = _due_after_s(table.facts, workload.dead_per_second, workload.inserts_per_second)
    return is_regular and _MANUAL_RATIO * interval_s < due_after_s < _YEAR_S


def _recent_interval_s(table: ActiveTable) -> float | None:
    ends = [run.observed_at for run in table.facts.runs if run.outcome == "succeeded"]
    gaps = [gap for later, earlier in pairwise(ends) if (gap := (later - earlier).total_seconds()) > 0]
    return median(gaps) if gaps else None


class ServerModel:
    def __init__(self, facts: PlanFacts, capacity: Capacity) -> None:
        self.facts, self.capacity = facts, capacity
        self.persistent_after_s = 5 * capacity.naptime_s
        self.changed_s = facts.changed_at.timestamp() if facts.changed_at else None
        self.costs_since_s = max(self.changed_s or 0, facts.worker_times_since_s)
        # More vacuums would not clean these tables, so they are no part of the demand.
        uncleanable = {*facts.symptoms.held_table_ids, *facts.symptoms.obstructed_table_ids}
        self.tables = {table.id: table for table in facts.tables if table.id not in uncleanable}
        self.own_cost_ids = {table.id for table in facts.tables if own_cost_options(table.facts)}
        self.manual_ids = {table_id for table_id, table in self.tables.items() if _is_vacuumed_manually(table)}
        self._sharing = Sharing(facts.worker_times, self.own_cost_ids)
        self._vacuum_s, self._analyze_s = (
            run_costs.mean_durations(facts.worker_times, kind, self.costs_since_s) for kind in ("vacuum", "analyze")
        )
        self.runs = {table_id: self._measured_runs(table) for table_id, table in self.tables.items()}
        """Each table's measured autovacuums, newest first."""
        self.loads = {table_id: load for table_id, table in self.tables.items() if (load := self._load_of(table))}
        """Only tables whose steady churn is left to autovacuum have one."""
        self.unexplained_ids = self._raise_unexplained_peaks()

    def _measured_runs(self, table: ActiveTable) -> list[MeasuredRun]:
        budget = own_budget(table.facts, self.capacity.budget)
        return run_costs.measured_runs(
            table, budget or self.capacity.budget, None if budget else self._sharing, self.changed_s
        )

    @property
    def adaptive_limit(self) -> int | None:
        """How far the cost limit may rise while the server has room. The model is of a server that has none."""
        setting, budget = self.facts.settings.get(ADAPTIVE_LIMIT), self.capacity.budget
        return int(setting.text) if setting and budget.delay_ms and int(setting.text) > budget.limit else None

    @cached_property
    def _usual_sleep_per_unit_s(self) -> float:
        workers = self._sharing.workers_between(self.costs_since_s, self.facts.at.timestamp())
        return self.capacity.budget.sleep_per_unit_s * workers

    def _load_of(self, table: ActiveTable) -> TableLoad | None:
        facts, workload = table.facts, table.workload
        if not workload or workload.seconds < self.persistent_after_s or facts.table.autovacuum_off:
            return None
        if not (workload.dead_per_second or workload.inserts_per_second) or table.id in self.manual_ids:
            return None
        due_after_s = _due_after_s(facts, workload.dead_per_second, workload.inserts_per_second)
        interval_s = _recent_interval_s(table) or due_after_s + self.capacity.naptime_s
        dead, inserted = workload.dead_per_second * interval_s, workload.inserts_per_second * interval_s
        vacuum, growth = run_costs.estimated_work(facts, self.facts.capabilities, dead, inserted)
        analyze, analyze_threshold = run_costs.estimated_analyze_work(facts), facts.table.triggers.analyze.threshold
        budget = own_budget(facts, self.capacity.budget)
        sleep_per_unit_s = budget.sleep_per_unit_s if budget else self._usual_sleep_per_unit_s
        durations_tell_cost = budget or not self.adaptive_limit
        # An aggressive vacuum is rare, and costs far more than the others.
        if runs := [run for run in self.runs[table.id] if run.is_vacuum and run.run.progress.mode in (None, "normal")]:
            vacuum = run_costs.work_of_runs(runs, vacuum)
        elif table.id in self._vacuum_s and durations_tell_cost:
            vacuum = run_costs.work_within(self._vacuum_s[table.id], sleep_per_unit_s, vacuum)
        if table.id in self._analyze_s and durations_tell_cost:
            analyze = run_costs.work_within(self._analyze_s[table.id], sleep_per_unit_s, analyze)
        return TableLoad(
            due_after_s=due_after_s,
            dead_per_second=workload.dead_per_second,
            inserts_per_second=workload.inserts_per_second,
            dead_rows=facts.table.dead_rows or 0,
            inserted_rows=facts.table.triggers.insert.value or 0,
            min_peak_dead_rows=workload.batch_rows,
            min_peak_inserted_rows=workload.batch_inserts,
            vacuum=vacuum,
            vacuum_interval_s=interval_s,
            growth=growth,
            analyze=analyze,
            analyzes_per_second=workload.changes_per_second / max(analyze_threshold, 1) if analyze_threshold else 0,
            own_budget=budget,
        )

    def _raise_unexplained_peaks(self) -> list[str]:
        """A plan must not promise to lower a peak that it cannot explain. Under overload, waits explain any."""
        if self.facts.symptoms.waiting_count or self.demand().units >= self.capacity.budget.units_per_second:
            return []
        unexplained_ids = []
        for table_id, state in self.states(self.capacity).items():
            workload = self.tables[table_id].workload
            peak = workload.peak_dead_rows or 0 if workload else 0
            if peak >= max(_UNEXPLAINED_RATIO * state.peak_dead_rows, MANY_ROWS):
                self.loads[table_id] = replace(self.loads[table_id], min_peak_dead_rows=peak)
                unexplained_ids.append(table_id)
        return unexplained_ids

    def _loads_under(self, capacity: Capacity, edits: Iterable[TableEdit]) -> dict[str, TableLoad]:
        options: dict[str, Edits] = {table_id: {} for table_id in self.own_cost_ids}
        for edit in edits:
            options[edit.table.id] = options.get(edit.table.id, {}) | edit.options
        loads = dict(self.loads)
        for table_id in options.keys() & loads.keys():
            edited = with_options(self.tables[table_id].facts, options[table_id])
            loads[table_id] = replace(
                load_with(loads[table_id], edited), own_budget=own_budget(edited, capacity.budget)
            )
        return loads

    def states(self, capacity: Capacity, edits: Iterable[TableEdit] = ()) -> dict[str, TableState]:
        loads = self._loads_under(capacity, edits)
        return dict(zip(loads, steady_state(list(loads.values()), capacity), strict=True))

    @cached_property
    def present_states(self) -> dict[str, TableState]:
        return self.states(self.capacity)

    def peak_dead_rows(self, capacity: Capacity, edits: Iterable[TableEdit] = ()) -> float:
        return sum(state.peak_dead_rows for state in self.states(capacity, edits).values())

    def demand(self, edits: Iterable[TableEdit] = ()) -> Work:
        return total_demand(list(self._loads_under(self.capacity, edits).values()), self.capacity.naptime_s)

    def capacity_with(self, steps: Iterable[DraftStep]) -> Capacity:
        settings = dict(self.facts.settings)
        for step in steps:
            for name, text in step.shown.settings.items():
                settings[name] = replace(settings[name], text=text)
        return capacity_of(settings) or self.capacity

    @property
    def latest_runs(self) -> list[tuple[ActiveTable, MeasuredRun]]:
        """Each table's running or last autovacuum, unless it had another budget than the table has now."""
        latest = ((self.tables[table_id], runs[0]) for table_id, runs in self.runs.items() if runs)
        shared = self.capacity.budget
        return [(table, run) for table, run in latest if run.budget == (own_budget(table.facts, shared) or shared)]

    @property
    def busy_workers(self) -> float | None:
        """The measured mean number of busy workers under the present settings."""
        if (seconds := self.facts.at.timestamp() - self.costs_since_s) < self.persistent_after_s:
            return None
        since_s = self.costs_since_s
        busy_s = sum(max(min(run.seconds or 0, run.ended_s - since_s), 0) for run in self.facts.worker_times)
        return min(busy_s / seconds, self.capacity.workers)


def edits_of(steps: Iterable[DraftStep]) -> list[TableEdit]:
    return [edit for step in steps for edit in step.edits]
