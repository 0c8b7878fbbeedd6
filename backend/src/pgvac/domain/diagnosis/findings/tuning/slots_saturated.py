"""Finds that every autovacuum worker has been busy for five autovacuum_naptime intervals, while a table waits.

That table must have been due for as long, or be at twice its threshold. The "slots" in the id are autovacuum workers.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, SettingsFix
from pgvac.domain.diagnosis.outcomes import causes, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.vacuum_options import MAX_COST_LIMIT
from pgvac.domain.words import duration


def find(server: ServerFacts) -> Iterator[Finding]:
    if not (waiting := [facts for _, tables in reports.reported(server, causes.WorkersBusy) for facts in tables]):
        return
    busy_s = server.seconds_since(server.activity.saturated_since or server.snapshot.at)
    longest = max(waiting, key=lambda facts: facts.due_for_s)
    max_workers = server.snapshot.limits.max_workers
    cost_limit = longest.setting("autovacuum_vacuum_cost_limit")
    if cost_limit <= 0:
        cost_limit = longest.setting("vacuum_cost_limit")
    remedy = SettingsFix(
        {
            "autovacuum_max_workers": str(2 * max_workers),
            "autovacuum_vacuum_cost_limit": str(min(int(2 * cost_limit), MAX_COST_LIMIT)),
        }
    )
    workers = "The only worker has" if max_workers == 1 else f"All {max_workers} workers have"
    if server.capabilities.version_num < 180000:
        restart = "More workers need a restart of the server."
    else:
        restart = "More workers than autovacuum_worker_slots need a restart of the server."
    yield Finding(
        id="slots_saturated",
        rule="slots_saturated",
        severity="warning",
        title="Tables are waiting for a free autovacuum worker",
        evidence=(
            f"{workers} been busy for {duration(busy_s)}.",
            f"The longest wait is at least {duration(longest.due_for_s)}, for {longest.label}.",
        ),
        consequence="Small, busy tables bloat while they wait for the vacuums of large ones.",
        fix=f"Raise autovacuum_max_workers, and raise the cost limit too, because the workers share it. {restart}",
        sql=remedy.sql,
        settings=remedy.values,
    )
