"""Builds the findings that lead to the tuning plan. Their fixes are the plan's steps, so the two cannot disagree."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from pgvac.domain.diagnosis.finding import Finding, FindingTable, SettingsFix
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan.plan import GroupTable, PlanStep, PlanStepKind, TableGroup
from pgvac.domain.diagnosis.tuning_plan.symptoms import uncleanable_ids
from pgvac.domain.words import plural


def fix_text(steps: Sequence[PlanStep]) -> str:
    restart = " It needs a restart of the server." if any(step.disruption == "restart" for step in steps) else ""
    return " ".join(f"{step.title}. {step.effect}" for step in steps) + restart


def with_steps(finding: Finding, steps: Sequence[PlanStep]) -> Finding:
    """Gives the finding these steps as its fix. It has their SQL if that is short, and runs in one database."""
    settings = {name: text for step in steps for name, text in step.settings.items()}
    tables = [table for step in steps for table in step.tables]
    databases = {step.group.database for step in steps if step.group}
    whole = len(databases) <= 1 and len(tables) == sum(step.table_count for step in steps)
    sql = [SettingsFix(settings).sql if settings else None, *(table.sql for table in tables)]
    only_table = tables[0] if whole and len(tables) == 1 and not settings else None
    return replace(
        finding,
        plan_steps=tuple(step.id for step in steps),
        sql="\n".join(filter(None, sql)) or None if whole else None,
        settings=settings or None,
        database=next(iter(databases)) if len(databases) == 1 else finding.database,
        table=only_table.table if only_table else finding.table,
        reloptions=only_table.reloptions if only_table else None,
    )


def about_group(finding: Finding, group: TableGroup, tables: Sequence[GroupTable], table_count: int) -> Finding:
    """Fills in the finding's tables, its evidence and its weight."""
    weight = sum(table.backlog_bytes for table in tables)
    finding = replace(finding, database=group.database, table=tables[0].table, weight=weight)
    if group.kind == "table":
        return replace(finding, evidence=tables[0].evidence)
    return replace(
        finding,
        evidence=(f"This affects {plural(table_count, 'table')}, and {tables[0].label} the most.", *tables[0].evidence),
        tables=tuple(FindingTable(table.table, group.database, table.evidence[0]) for table in tables),
        table_count=table_count,
    )


def split_by_snoozes(
    server: ServerFacts, rule: str, group: TableGroup, tables: Sequence[GroupTable], table_count: int
) -> Iterator[tuple[TableGroup, Sequence[GroupTable], int]]:
    """Yields the group, apart from any table that was snoozed by itself. That keeps its own finding until it wakes."""
    snoozed = [table for table in tables if f"{rule}-{table.relation_id}" in server.snoozed_ids]
    for table in snoozed:
        yield TableGroup(table.relation_id, "table", group.database, table.label), [table], 1
    if others := [table for table in tables if table not in snoozed]:
        yield group, others, table_count - len(snoozed)


def cleanable(
    tables: Sequence[GroupTable], table_count: int, uncleanable: Container[str]
) -> tuple[list[GroupTable], int]:
    """A plan can be minutes older than the diagnosis, which may since have found another cause for a table."""
    kept = [table for table in tables if table.relation_id not in uncleanable]
    return kept, table_count - len(tables) + len(kept)


def threshold_backlogs(server: ServerFacts, rule: str, kind: PlanStepKind) -> Iterator[tuple[TableGroup, PlanStep]]:
    """Yields the steps of that kind in which a table has too many unvacuumed rows, each with its finding's group."""
    uncleanable = uncleanable_ids(server)
    for step in server.plan.steps if server.plan else ():
        if step.kind != kind or not step.group:
            continue
        still_blamed = cleanable(step.tables, step.table_count, uncleanable)
        for group, tables, table_count in split_by_snoozes(server, rule, step.group, *still_blamed):
            if any(table.backlog_bytes for table in tables):
                yield group, replace(step, tables=tuple(tables), table_count=table_count)


def budget_first(server: ServerFacts) -> str:
    """Returns a sentence to add to the fix of a threshold, if the plan needs more budget for its extra vacuums."""
    needed = server.plan and server.plan.step("cost_budget")
    return " The tuning plan first raises the server's cost budget." if needed else ""
