"""Finds the reloptions to change, with one step for each group of tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pgvac.domain import statements
from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import MANY_ROWS
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.tuning_plan.capacity import largest_budget, own_cost_options
from pgvac.domain.diagnosis.tuning_plan.facts import ActiveTable
from pgvac.domain.diagnosis.tuning_plan.model import TableState, steady_state
from pgvac.domain.diagnosis.tuning_plan.plan import (
    MAX_TABLES_PER_GROUP,
    BatchedTables,
    GroupTable,
    PlanStep,
    PlanStepKind,
    TableGroup,
)
from pgvac.domain.diagnosis.tuning_plan.server_model import DraftStep, ServerModel, TableEdit, load_with, with_options
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.values import Edits, decimal_text
from pgvac.domain.words import plural

WORTHWHILE_FRACTION = 2 / 3
"""A change must bring a peak down to this fraction of what it was."""
_MAX_BUSY_FRACTION = 0.25
_MAX_SCALE_FACTOR = 0.1
_MANY_INSERTS = 100_000


@dataclass(frozen=True)
class _Proposal:
    edit: TableEdit
    fewer_rows: float
    """By how many rows it lowers the table's peak."""


def _by_group(tables: Iterable[ActiveTable]) -> dict[TableGroup, list[ActiveTable]]:
    groups = defaultdict(list)
    for table in tables:
        groups[table.group].append(table)
    return groups


def _on_main_table(facts: TableFacts, options: Edits) -> Edits:
    """An option that a TOAST relation only inherits can be reset only on its table."""
    resets_inherited = not facts.table.reloptions and not any(options.values())
    return options if resets_inherited else facts.edits_on_main_table(options)


def may_change(table: ActiveTable, options: Edits) -> bool:
    return table.facts.alterable and not table.enforced_options & _on_main_table(table.facts, options).keys()


def _listed(table: ActiveTable, evidence: Sequence[str], backlog_rows: float) -> GroupTable:
    facts = table.facts
    backlog_bytes = max(round(backlog_rows * facts.row_bytes), 1) if advice.is_backlog(facts, backlog_rows) else 0
    return GroupTable(table.id, facts.main_table, facts.label, tuple(evidence), backlog_bytes)


def _edit(table: ActiveTable, options: Edits, evidence: Sequence[str], backlog_rows: float = 0) -> TableEdit:
    facts = table.facts
    edits = _on_main_table(facts, options)
    sql = statements.script([statements.alter_options(facts.sql_name, facts.table.kind == "materialized_view", edits)])
    return TableEdit(table, options, replace(_listed(table, evidence, backlog_rows), reloptions=edits, sql=sql))


def _alone(model: ServerModel, table: ActiveTable, facts: TableFacts) -> TableState | None:
    """Predicts the table with the largest budget and a free worker, which shows what its thresholds alone allow."""
    if (load := model.loads.get(table.id)) is None:
        return None
    budget = largest_budget(model.capacity.budget)
    return steady_state([replace(load_with(load, facts), own_budget=None)], replace(model.capacity, budget=budget))[0]


def _gain(model: ServerModel, table: ActiveTable, options: Edits, peak_of: Callable[[TableState], float]) -> float:
    """Returns by how many rows the options lower the table's peak, or 0 if that is not worthwhile."""
    before, after = (_alone(model, table, facts) for facts in (table.facts, with_options(table.facts, options)))
    if not (before and after) or peak_of(after) > WORTHWHILE_FRACTION * peak_of(before):
        return 0
    return peak_of(before) - peak_of(after)


def _dead_row_proposal(model: ServerModel, table: ActiveTable, scale_factor: float) -> _Proposal | None:
    facts, options = table.facts, advice.dead_row_options(scale_factor)
    dead_rows, threshold = facts.table.dead_rows or 0, facts.table.triggers.vacuum.threshold or 0
    recommended = advice.BASE_DEAD_ROWS + scale_factor * (facts.table.rows or 0)
    if threshold < 2 * recommended or not may_change(table, options):
        return None
    gain = _gain(model, table, options, lambda state: state.peak_dead_rows)
    # Dead rows that lie under the threshold stay until it is lowered, whether or not more follow.
    if not gain and not (dead_rows <= threshold and advice.is_backlog(facts, dead_rows)):
        return None
    peak = (table.workload.peak_dead_rows or 0) if gain and table.workload else 0
    if peak > dead_rows:
        rows = f"The table has had up to {peak:,} dead rows, and {facts.live_rows:,} rows are live."
    else:
        rows = f"The table has {dead_rows:,} dead rows and {facts.live_rows:,} live rows."
    evidence = (
        rows,
        f"Autovacuum starts only above {int(threshold):,} dead rows. The plan makes that {recommended:,.0f}.",
    )
    # Rows beyond the threshold wait for another reason than this setting, so they do not count.
    return _Proposal(_edit(table, options, evidence, min(max(dead_rows, peak), threshold)), gain or dead_rows)


def _insert_proposal(model: ServerModel, table: ActiveTable, scale_factor: float, options: Edits) -> _Proposal | None:
    facts, load = table.facts, model.loads.get(table.id)
    inserted, threshold = facts.table.triggers.insert.value or 0, facts.table.triggers.insert.threshold
    recommended = advice.BASE_INSERTS + scale_factor * (facts.table.rows or 0)
    if (threshold is not None and threshold < 2 * recommended) or not may_change(table, options):
        return None
    steady = load and load.dead_per_second <= load.inserts_per_second / 10
    gain = _gain(model, table, options, lambda state: state.peak_inserted_rows) if steady else 0
    waiting = (facts.table.dead_rows or 0) <= inserted / 10 and (threshold is None or inserted <= threshold)
    if not gain and not (waiting and advice.is_backlog(facts, inserted)):
        return None
    peak = (table.workload.peak_inserted_rows or 0) if gain and table.workload else 0
    if peak > inserted:
        rows = f"Up to {peak:,} rows have been inserted between two of the table's vacuums."
    else:
        rows = f"{inserted:,} rows have been inserted since the table's last vacuum."
    if threshold is None:
        cause, backlog_rows = "Inserts never start an autovacuum, because the insert threshold is turned off.", inserted
    else:
        cause = f"Autovacuum starts only above {int(threshold):,} inserts."
        backlog_rows = min(max(inserted, peak), int(threshold))
    return _Proposal(_edit(table, options, (rows, cause), backlog_rows), gain or inserted)


def _scale_factor(model: ServerModel, largest: ActiveTable) -> float:
    """Suits the group's largest table. It is raised until that table is vacuumed at most a quarter of the time."""
    scale_factor = advice.scale_factor_for(largest.facts)
    while 2 * scale_factor <= _MAX_SCALE_FACTOR:
        state = _alone(model, largest, with_options(largest.facts, advice.dead_row_options(scale_factor)))
        if state is None or state.vacuum_s <= _MAX_BUSY_FRACTION * state.cycle_s:
            break
        scale_factor *= 2
    return scale_factor


def _in_force(facts: TableFacts, name: str) -> str | None:
    value = facts.option(name.removeprefix(reloptions.TOAST))
    return None if value is None else decimal_text(value)


def _step(kind: PlanStepKind, title: str, edits: Sequence[TableEdit]) -> DraftStep:
    """The planner adds the effect, which depends on the other steps."""
    first = edits[0]
    reason = " ".join(first.shown.evidence)
    shown = PlanStep(
        id=f"{kind}-{first.table.group.id}",
        kind=kind,
        disruption="table_lock",
        title=title,
        reason=reason if first.table.group.kind == "table" else f"The worst is {first.shown.label}. {reason}",
        effect="",
        display_before={name: _in_force(first.table.facts, name) for name in first.shown.reloptions},
        display_after=first.shown.reloptions,
        group=first.table.group,
        tables=tuple(edit.shown for edit in edits[:MAX_TABLES_PER_GROUP]),
        table_count=len(edits),
    )
    return DraftStep(shown, edits)


def threshold_steps(model: ServerModel) -> list[DraftStep]:
    """Returns the steps that keep the most rows from gathering first."""
    tunable = (table for table in model.tables.values() if table.facts.table.statistics == "counted")
    ranked: list[tuple[tuple[bool, float], DraftStep]] = []

    def add(kind: PlanStepKind, title: str, candidates: Iterable[_Proposal | None], min_rows: int) -> None:
        proposals = sorted(filter(None, candidates), key=lambda p: (-p.edit.shown.backlog_bytes, -p.fewer_rows))
        if (fewer_rows := sum(proposal.fewer_rows for proposal in proposals)) >= min_rows or _has_backlog(proposals):
            step = _step(kind, title, [proposal.edit for proposal in proposals])
            ranked.append(((_has_backlog(proposals), fewer_rows), step))

    for group, tables in _by_group(table for table in tunable if not table.facts.table.autovacuum_off).items():
        largest = max(tables, key=lambda table: table.facts.table.size_bytes or 0)
        scale_factor = _scale_factor(model, largest)
        dead_rows = (_dead_row_proposal(model, table, scale_factor) for table in tables)
        add("dead_row_threshold", f"Vacuum {group.label} more often", dead_rows, MANY_ROWS)
        scale_factor = advice.scale_factor_for(largest.facts)
        options = advice.insert_options(largest.facts, scale_factor)
        inserts = (_insert_proposal(model, table, scale_factor, options) for table in tables)
        add("insert_threshold", f"Vacuum new rows of {group.label} sooner", inserts, _MANY_INSERTS)
    return [step for _, step in sorted(ranked, key=lambda entry: entry[0], reverse=True)]


def _has_backlog(proposals: Sequence[_Proposal]) -> bool:
    return any(proposal.edit.shown.backlog_bytes for proposal in proposals)


def cost_reset_options(table: ActiveTable) -> Edits:
    return dict.fromkeys(own_cost_options(table.facts))


def own_cost_steps(tables: Iterable[tuple[ActiveTable, str]]) -> Iterator[DraftStep]:
    """Returns the tables to the shared budget. Each comes with the sentence that says why."""
    reasons = {table.id: (table, reason) for table, reason in tables}
    for group, members in _by_group(table for table, _ in reasons.values()).items():
        edits = [_edit(table, cost_reset_options(table), [reasons[table.id][1]]) for table in members]
        yield _step("own_cost_settings", f"Return {group.label} to the server's cost budget", edits)


def _batch_evidence(table: ActiveTable) -> GroupTable | None:
    facts, rows = table.facts, table.workload.batch_rows if table.workload else 0
    threshold = facts.table.triggers.vacuum.threshold
    if threshold is None or rows <= threshold or facts.table.autovacuum_off or not advice.is_backlog(facts, rows):
        return None
    evidence = (
        f"One batch updated or deleted {plural(rows, 'row')} at once, and {facts.live_rows:,} rows are live.",
        f"That alone passed the table's threshold of {int(threshold):,} dead rows.",
    )
    return _listed(table, evidence, rows)


def batched_tables(model: ServerModel) -> Iterator[BatchedTables]:
    for group, tables in _by_group(model.tables.values()).items():
        if listed := sorted(filter(None, map(_batch_evidence, tables)), key=lambda table: -table.backlog_bytes):
            yield BatchedTables(group, tuple(listed[:MAX_TABLES_PER_GROUP]), len(listed))
