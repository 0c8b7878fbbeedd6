"""Names what limits autovacuum on a server, and says what the plan leaves out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pgvac.domain.diagnosis.finding import MANY_ROWS
from pgvac.domain.diagnosis.tuning_plan import server_steps
from pgvac.domain.diagnosis.tuning_plan.capacity import compared_with_default
from pgvac.domain.diagnosis.tuning_plan.plan import PlanStep, TuningLimit
from pgvac.domain.diagnosis.tuning_plan.server_model import ServerModel
from pgvac.domain.diagnosis.tuning_plan.server_steps import MOSTLY_ASLEEP, SLOW_S
from pgvac.domain.words import duration, plural

_BACKLOG_ROWS = 100_000
_MAX_TABLES_NAMED = 3


class NamedLimit(NamedTuple):
    limit: TuningLimit
    summary: str
    evidence: tuple[str, ...]


def _named(model: ServerModel, table_ids: Sequence[str]) -> str:
    labels = {table.id: table.facts.label for table in model.facts.tables}
    named = [labels[table_id] for table_id in table_ids if table_id in labels][:_MAX_TABLES_NAMED]
    if not named:
        return plural(len(table_ids), "table")
    return ", ".join(named) + (f" and {len(table_ids) - len(named):,} more" if len(table_ids) > len(named) else "")


def _asleep_fraction(model: ServerModel) -> float | None:
    """Of the latest autovacuums that share the budget, weighted by their duration."""
    runs = [run for table, run in model.latest_runs if table.id not in model.own_cost_ids]
    return sum(run.seconds * run.asleep_fraction for run in runs) / sum(run.seconds for run in runs) if runs else None


def is_overloaded(model: ServerModel) -> bool:
    """A prediction alone raises no finding: the workers must also be measured to be busy and asleep."""
    if model.demand().units < model.capacity.budget.units_per_second:
        return False
    workloads = (model.tables[table_id].workload for table_id in model.loads)
    peak = sum(workload.peak_dead_rows or 0 for workload in workloads if workload)
    return (
        (model.busy_workers or 0) >= 0.9 and (_asleep_fraction(model) or 0) >= MOSTLY_ASLEEP and peak >= _BACKLOG_ROWS
    )


def _budget_evidence(model: ServerModel) -> Iterator[str]:
    budget = model.capacity.budget
    if not budget.delay_ms:
        yield "The cost-based delay is off."
        return
    yield f"The workers share {budget}, which is {compared_with_default(budget)}."
    if model.loads:
        needed = model.demand().units / budget.units_per_second
        yield f"To vacuum each table when it is due takes {needed:,.0%} of that budget."
    if model.adaptive_limit:
        yield f"The limit rises as far as {model.adaptive_limit:,} while there is room. The plan leaves that out."
    if (asleep := _asleep_fraction(model)) is not None:
        yield f"The latest autovacuums that share it slept for {asleep:.0%} of their time."


def _outpacing_naptime(model: ServerModel) -> list[str]:
    """Returns the tables in which more rows die between two visits of autovacuum than their threshold allows."""
    naptime_s = model.capacity.naptime_s
    return [
        table_id
        for table_id, load in model.loads.items()
        if load.due_after_s < naptime_s
        and load.dead_per_second * naptime_s >= MANY_ROWS
        and model.present_states[table_id].vacuum_s < naptime_s
    ]


def name_limit(model: ServerModel, steps: Sequence[PlanStep]) -> NamedLimit:
    """The limit is the first of these that applies."""
    symptoms, by_kind = model.facts.symptoms, {step.kind: step for step in reversed(steps)}
    budget_evidence = tuple(_budget_evidence(model))
    thresholds = by_kind.get("dead_row_threshold") or by_kind.get("insert_threshold")
    throttled = server_steps.throttled_runs(model)
    if symptoms.held_table_ids:
        evidence = f"Vacuum cannot clean {_named(model, symptoms.held_table_ids)}, and no setting changes that."
        return NamedLimit("horizon", "The xmin horizon limits autovacuum. Release it first.", (evidence,))
    if own := by_kind.get("own_cost_settings"):
        return NamedLimit("cost_budget", "Tables' own cost settings limit autovacuum.", (own.reason,))
    # A budget that only the plan's lower thresholds call for is not what limits the server today.
    if throttled or server_steps.is_budget_full(model) or ("cost_budget" in by_kind and not thresholds):
        when = " whenever the server is busy" if model.adaptive_limit else ""
        return NamedLimit("cost_budget", f"The cost budget limits autovacuum{when}.", budget_evidence)
    if memory := by_kind.get("memory"):
        return NamedLimit("memory", "Memory for dead rows limits autovacuum.", (memory.reason,))
    slow = any(run.seconds >= SLOW_S for _, run in model.latest_runs)
    if (slow or symptoms.waiting_count) and (on_disks := server_steps.disk_fraction(model)) >= 0.5:
        evidence = (
            f"The latest autovacuums waited to read or write for {on_disks:.0%} of their time."
            " A larger budget would not speed them up."
        )
        return NamedLimit("disks", "The disks limit autovacuum.", (evidence,))
    if symptoms.waiting_count or ("workers" in by_kind and not thresholds):
        waiting = f"{plural(symptoms.waiting_count, 'table waits', 'tables wait')} for a free worker."
        evidence = by_kind["workers"].reason if "workers" in by_kind else waiting
        return NamedLimit("workers", "The number of workers limits autovacuum.", (evidence, *budget_evidence))
    if thresholds:
        count = sum(step.table_count for step in steps if step.kind.endswith("threshold"))
        evidence = f"In {plural(count, 'table')}, rows gather for long before a vacuum is due."
        return NamedLimit("thresholds", "Thresholds limit autovacuum.", (evidence, *budget_evidence))
    if outpacing := _outpacing_naptime(model):
        evidence = (
            f"Autovacuum looks at each database every {duration(model.capacity.naptime_s)},"
            f" and that is longer than it takes {_named(model, outpacing)} to become due again."
            " A lower autovacuum_naptime would help, but has every table of every database checked more often."
        )
        return NamedLimit("naptime", "autovacuum_naptime limits autovacuum.", (evidence, *budget_evidence))
    if not model.facts.capabilities.sees_all_activity:
        evidence = "Autovacuum's runs are hidden from the monitoring role. Grant it pg_monitor."
        return NamedLimit("unmeasured", "pgvac cannot measure what autovacuum costs.", (evidence,))
    if model.facts.watched_s < model.persistent_after_s:
        evidence = (
            f"It needs two readings of the tables' statistics that are {duration(model.persistent_after_s)} apart."
        )
        return NamedLimit("unmeasured", "pgvac has measured too little to name a limit yet.", (evidence,))
    summary = f"No setting limits autovacuum, going by the churn of the last {duration(model.facts.watched_s)}."
    return NamedLimit("none", summary, budget_evidence)


def notes_on(model: ServerModel, steps: Sequence[PlanStep]) -> Iterator[str]:
    facts, symptoms = model.facts, model.facts.symptoms
    if steps and facts.watched_s < model.persistent_after_s:
        yield "Churn has not been measured yet, so these steps answer only what the server shows now."
    if uncleanable := [*symptoms.held_table_ids, *symptoms.obstructed_table_ids]:
        yield f"The plan leaves out {_named(model, uncleanable)}, where no setting helps. The Overview names the cause."
    if model.unexplained_ids:
        yield (
            f"Far more dead rows have gathered in {_named(model, model.unexplained_ids)} than the thresholds explain,"
            " perhaps behind a long transaction. The plan does not promise to lower that peak."
        )
    if model.manual_ids:
        yield (
            f"Manual vacuums reach {_named(model, sorted(model.manual_ids))} before autovacuum would."
            " The demand and the predictions leave that work out."
        )
    returning_ids = {table.relation_id for step in steps if step.kind == "own_cost_settings" for table in step.tables}
    if outside := sorted(model.own_cost_ids - returning_ids):
        yield f"Cost settings of their own keep these outside the shared budget: {_named(model, outside)}."
    if enforced := [table.id for table in facts.tables if table.enforced_options]:
        yield f"The plan changes no value that a policy enforces, as on {_named(model, enforced)}."
    if any(step.group and step.group.kind != "table" for step in steps):
        yield "The plan changes only the partitions and tenants that are busy now. A policy also covers later ones."
    if server_steps.keeps_old_budget(model) and any(table.running for table in facts.tables):
        yield "Before PostgreSQL 16, a running vacuum keeps the budget that it started with. Cancel it to restart it."
    if facts.unlisted_count:
        yield f"{plural(facts.unlisted_count, 'smaller table')} did not fit in this plan."
