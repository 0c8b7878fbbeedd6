"""Finds that tables have waited five autovacuum_naptime intervals for a free autovacuum worker.

The fix is the least disruptive of the tuning plan's steps that frees one. The "slots" in the id are autovacuum workers.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import causes, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan import findings
from pgvac.domain.diagnosis.tuning_plan.plan import PlanStep, TuningPlan
from pgvac.domain.words import duration


def _steps(plan: TuningPlan) -> list[PlanStep]:
    """A restart is offered only if nothing else helps."""
    helping = [step for step in plan.steps if step.kind in ("cost_budget", "own_cost_settings", "workers")]
    return [step for step in helping if step.disruption != "restart"] or helping


def _fix(plan: TuningPlan | None, steps: list[PlanStep]) -> str:
    if steps:
        return findings.fix_text(steps)
    if plan and plan.limit in ("disks", "horizon", "memory"):
        return " ".join([plan.summary, *plan.evidence])
    return "The tuning plan is still measuring the running vacuums. It will say whether they need budget or workers."


def find(server: ServerFacts) -> Iterator[Finding]:
    if not (waiting := [facts for _, tables in reports.reported(server, causes.WorkersBusy) for facts in tables]):
        return
    longest, max_workers = max(waiting, key=lambda facts: facts.due_for_s), server.snapshot.limits.max_workers
    if since := server.activity.saturated_since:
        workers = "The only worker has" if max_workers == 1 else f"All {max_workers} workers have"
        busy = f"{workers} been busy for {duration(server.seconds_since(since))}."
    else:
        busy = "The only worker is mostly busy." if max_workers == 1 else f"All {max_workers} workers are mostly busy."
    longest_wait = f"The longest wait is at least {duration(longest.due_for_s)}, for {longest.label}."
    steps = _steps(server.plan) if server.plan else []
    finding = Finding(
        id="slots_saturated",
        rule="slots_saturated",
        severity="warning",
        title="Tables are waiting for a free autovacuum worker",
        evidence=(
            busy,
            *([longest_wait] if longest.due_for_s >= 1 else []),
            *(step.reason for step in steps if step.kind != "workers"),
        ),
        consequence="Small, busy tables bloat while they wait for the vacuums of large ones.",
        fix=_fix(server.plan, steps),
        sql=None,
        screen="tuning",
    )
    yield findings.with_steps(finding, steps)
