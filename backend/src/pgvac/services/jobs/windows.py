"""Chooses a maintenance window's tables, and opens it."""

from dataclasses import replace
from datetime import datetime

from pgvac.domain.jobs.jobs import MAX_STEPS, Deadline, Step
from pgvac.domain.jobs.options import without_children
from pgvac.domain.jobs.windows import MAX_TABLES_LISTED, Candidate, Opening, Window, fit_steps, threshold_fraction
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.tables.tables import TableKind
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.job_plans import entry_for, new_job, plan_step
from pgvac.services.jobs.kinds import checked_handler
from pgvac.services.jobs.kinds.handler import JobHandler, StepTarget
from pgvac.services.jobs.queue import announce_jobs, require_jobs_allowed
from pgvac.store.db.engine import Store
from pgvac.store.jobs import windows
from pgvac.store.tables import selections, tables


def window_handler(window: Window, server: Server) -> JobHandler:
    """Raises Invalid if the window's options do not suit its job or its server."""
    # Without FREEZE, a vacuum that skips pages may leave a table as old as it was.
    options = replace(window.options, freeze=True) if window.choose == "age" else window.options
    capabilities = require_capabilities(server)
    return checked_handler(window.kind, without_children(options, capabilities), capabilities)


async def _targets_by_need(store: Store, server: Server, window: Window) -> list[StepTarget]:
    table_kinds: list[TableKind] = ["table", "materialized_view"]
    if window.choose == "stale_statistics":
        table_kinds.append("partitioned")
    selected = await store.read(selections.resolve, server.id, window.selection, table_kinds)
    toast_keys = {table.key: table.key.beside(table.toast_oid) for table, _ in selected if table.toast_oid}
    toasts = await store.read(tables.by_key, server.id, set(toast_keys.values()))
    fractions = {
        table.key: threshold_fraction(
            window.choose, table, toasts.get(toast_keys[table.key]) if table.toast_oid else None, database.reading
        )
        for table, database in selected
        if database.reading
    }
    targets = (
        StepTarget(table, database) for table, database in selected if fractions.get(table.key, 0) >= window.min_share
    )
    return sorted(targets, key=lambda target: -fractions[target.table.key])[:MAX_STEPS]


async def choose_steps(
    console: Console, server: Server, window: Window, remaining_s: float
) -> tuple[list[Step], list[Candidate]]:
    """Returns the steps that fit, with the table nearest to its threshold first, and the tables left out."""
    handler = window_handler(window, server)
    targets = await _targets_by_need(console.store, server, window)
    steps = [(await plan_step(console.store, server, handler, target)).step for target in targets]
    return fit_steps(steps, remaining_s, window.schedule.minutes * 60)


async def open_window(console: Console, server: Server, window: Window, opens_at: datetime, actor: str) -> Opening:
    require_jobs_allowed(server, window.lag_limit)
    await console.store.read(windows.require_idle, window.id)
    closes_at = window.schedule.closes_at(opens_at)
    steps, left_out = await choose_steps(console, server, window, (closes_at - now()).total_seconds())
    options, deadline = window_handler(window, server).options, Deadline(closes_at, window.at_deadline)
    purpose = f"Window {window.name}"
    job = new_job(server, window.kind, options, actor, lag_limit=window.lag_limit, deadline=deadline, purpose=purpose)
    opening = Opening(
        window_id=window.id,
        opens_at=opens_at,
        closes_at=closes_at,
        job_id=job.id if steps else None,
        left_out_count=len(left_out),
        left_out=tuple(left_out[:MAX_TABLES_LISTED]),
    )
    await console.store.write(windows.add_opening, window, opening, entry_for(job, steps) if steps else None)
    announce_jobs(console, server.id)
    return opening
