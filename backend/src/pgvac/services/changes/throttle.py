"""Previewing and changing the speed of a running vacuum."""

from dataclasses import dataclass
from functools import partial

from pgvac.domain.changes.changes import Change
from pgvac.domain.changes.throttle import Override, alternatives, as_edits, caution, why_no_throttle
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.extension import home_of
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables.tables import TableRef
from pgvac.monitored import commands, statements
from pgvac.monitored.probes.servers.capabilities import require_extension
from pgvac.services.audit import audited, entry
from pgvac.services.console import Console, require_actions
from pgvac.store.runs import runs
from pgvac.store.tables import databases, tables


@dataclass(frozen=True)
class ThrottlePreview:
    sql: str | None
    database: str | None
    """Where the SQL runs: the database that has the extension."""
    caution: Reason | None
    obstacle: Reason | None
    alternatives: list[Reason]
    privilege: str = "As for cancelling it"


def _statement(run: Run, override: Override) -> bytes:
    assert run.progress.server_run_id
    return statements.set_vacuum_cost(run.progress.leader.pid, run.progress.server_run_id, override)


async def _plan(console: Console, server: Server, run: Run, override: Override) -> ThrottlePreview:
    found = reached(server)
    home = home_of(found, await console.store.read(databases.of_server, server.id))
    if obstacle := why_no_throttle(run, found, home):
        stored = await console.store.read(tables.find, server.id, run.progress.table)
        return ThrottlePreview(None, None, None, obstacle, alternatives(run, found, stored[0] if stored else None))
    return ThrottlePreview(
        statements.readable([_statement(run, override)], "ascii"), home, caution(run, override), None, []
    )


async def preview(console: Console, server: Server, run_id: str, override: Override) -> ThrottlePreview:
    return await _plan(console, server, await console.store.read(runs.get, server.id, run_id), override)


async def change(console: Console, server: Server, run_id: str, override: Override, actor: str) -> Change:
    found = require_actions(server)
    run = await console.store.read(runs.get, server.id, run_id)
    plan = await _plan(console, server, run, override)
    if plan.obstacle:
        raise Conflict(plan.obstacle.detail, plan.alternatives[0].detail if plan.alternatives else plan.obstacle.hint)
    assert plan.database
    progress, relation = run.progress, run.relation
    async with (
        console.request_slot(server),
        commands.connect_to_change(console.action_dsn(server), plan.database) as session,
    ):
        await require_extension(session, found.started_at)
        change = entry(
            server.id,
            "throttle",
            actor,
            f"Change the speed of the vacuum in pid {progress.leader.pid}",
            sql=plan.sql,
            before=as_edits(progress.cost),
            after=as_edits(override),
            database=progress.database,
            table=TableRef(str(progress.table), relation.schema, relation.name) if relation else None,
            run_id=run.id,
        )
        manual = progress.started_by == "manual"
        send = partial(commands.set_vacuum_cost, session, _statement(run, override), progress.leader.pid, manual)
        return await audited(console, change, send)
