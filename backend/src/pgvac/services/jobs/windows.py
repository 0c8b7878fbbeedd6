"""Choosing a window's tables, and opening it."""

from dataclasses import replace
from datetime import datetime

from pgvac.domain.jobs.jobs import MOST_STEPS, Deadline, Step
from pgvac.domain.jobs.windows import MOST_LEFT_OUT_LISTED, Candidate, Opening, Window, fit, need_of
from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables.tables import TableKind
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.job_plans import entry_for, plan_one
from pgvac.services.jobs.jobs import JobTerms, announce, new_job, require_jobs
from pgvac.store.jobs import windows
from pgvac.store.tables import selections, tables


def options_of(window: Window, server: Server) -> VacuumOptions:
    """Without FREEZE, a vacuum that skips pages may leave a table as old as it was."""
    options = replace(window.options, freeze=True) if window.choose == "age" else window.options
    return vacuum_options.for_server(window.kind, vacuum_options.confined(options, reached(server)), reached(server))


async def choose(console: Console, server: Server, window: Window, left_s: float) -> tuple[list[Step], list[Candidate]]:
    store, options = console.store, options_of(window, server)
    kinds: list[TableKind] = ["table", "materialized_view"]
    kinds += ["partitioned"] if window.kind == "analyze" else []
    covered = await store.read(selections.resolve, server.id, window.selection, kinds)
    toast_keys = {table.key: table.key.beside(table.toast_oid) for table, _ in covered if table.toast_oid}
    toasts = await store.read(tables.by_key, server.id, set(toast_keys.values()))
    needs = [
        (
            need_of(window.choose, table, toasts.get(toast_keys.get(table.key, table.key)), database.reading),
            table,
            database,
        )
        for table, database in covered
        if database.reading
    ]
    needy = sorted((one for one in needs if one[0] >= window.min_share), key=lambda one: -one[0])[:MOST_STEPS]
    steps = [
        (await plan_one(store, server, window.kind, options, table, database)).step for _, table, database in needy
    ]
    return fit(steps, left_s, window.schedule.minutes * 60)


async def open_window(console: Console, server: Server, window: Window, opens_at: datetime, actor: str) -> Opening:
    require_jobs(server, window.lag_limit)
    await console.store.read(windows.require_idle, window.id)
    closes_at = window.schedule.closes_at(opens_at)
    steps, left_out = await choose(console, server, window, (closes_at - now()).total_seconds())
    terms = JobTerms(actor, 0, window.lag_limit, Deadline(closes_at, window.at_deadline), f"Window {window.name}")
    entry = entry_for(new_job(server, window.kind, options_of(window, server), terms), steps) if steps else None
    opening = Opening(
        window_id=window.id,
        opens_at=opens_at,
        closes_at=closes_at,
        job_id=entry.job.id if entry else None,
        left_out_count=len(left_out),
        left_out=tuple(left_out[:MOST_LEFT_OUT_LISTED]),
    )
    await console.store.write(windows.add_opening, window, opening, entry)
    announce(console, server.id)
    return opening
