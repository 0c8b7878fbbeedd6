"""Finds that the cost budget is too small, with one finding for the server. Its fix is the tuning plan's.

It fires if a running or last autovacuum takes ten minutes and spends 70% of them in the cost-based delay. It also fires
if the tables need more than the budget, while the workers are busy, mostly asleep, and 100,000 dead rows gather.
"""

from collections.abc import Iterator, Sequence

from pgvac.domain.diagnosis.finding import Finding, FindingTable
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan import findings
from pgvac.domain.diagnosis.tuning_plan.plan import SlowVacuum, TuningPlan
from pgvac.domain.words import duration

_RULE = "cost_limit"
_NO_STEP = (
    "The tuning plan has no step for this: the budget is as high as a plan raises it, or a policy enforces it."
    " If the disks can take more, change it there."
)


def _detail(slow: SlowVacuum, subject: str) -> str:
    took = f"The running autovacuum{subject} will take about" if slow.running else f"The last autovacuum{subject} took"
    return f"{took} {duration(slow.seconds)}, and sleeps for {slow.asleep_fraction:.0%} of that time."


def _finding(finding_id: str, title: str, plan: TuningPlan, slow: Sequence[SlowVacuum], overloaded: bool) -> Finding:
    step_ids = {each.step_id for each in slow}
    # A table that returns to the server's budget needs that budget too.
    steps = [
        step
        for step in plan.steps
        if step.id in step_ids or (step.id == "cost_budget" and (overloaded or any(step_ids)))
    ]
    evidence = [_detail(each, f" of {each.label}") for each in slow[:1]]
    finding = Finding(
        id=finding_id,
        rule=_RULE,
        severity="warning",
        title=title,
        evidence=(*evidence, *([step.reason for step in steps] or plan.evidence)),
        consequence="Each vacuum occupies an autovacuum worker for longer, and dead rows gather meanwhile.",
        fix=findings.fix_text(steps) or _NO_STEP,
        sql=None,
        tables=tuple(FindingTable(each.table, each.database, _detail(each, "")) for each in slow),
        table_count=len(slow),
        screen="tuning",
    )
    return findings.with_steps(finding, steps)


def find(server: ServerFacts) -> Iterator[Finding]:
    if (plan := server.plan) is None:
        return
    # A table that was snoozed by itself keeps its own finding until it wakes.
    snoozed = [each for each in plan.slow_vacuums if f"{_RULE}-{each.relation_id}" in server.snoozed_ids]
    others = [each for each in plan.slow_vacuums if each not in snoozed]
    if others or plan.overloaded:
        yield _finding(_RULE, "Autovacuum's cost budget is too small", plan, others, plan.overloaded)
    for each in snoozed:
        title = f"Autovacuum's cost budget is too small for {each.label}"
        yield _finding(f"{_RULE}-{each.relation_id}", title, plan, [each], overloaded=False)
