"""Previewing and carrying out a clearance. It acts only on what its preview showed."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from pgvac.domain.changes.changes import Change
from pgvac.domain.horizon.clearances import Action, Clearance
from pgvac.domain.problems import Conflict, Forbidden, Invalid, NotFound, Reason
from pgvac.domain.servers.servers import Server, reached
from pgvac.monitored import clearances, commands, statements
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.horizon.clearances import ClearanceTarget, Idle, read_aim
from pgvac.services.audit import audited, entry
from pgvac.services.console import Console, require_actions
from pgvac.services.replication import consumers


@dataclass(frozen=True)
class ClearancePreview:
    summary: str
    about: str
    query: str | None
    sql: str
    database: str | None
    """Where the SQL has to run, if that matters."""
    loses: str
    confirmation: str
    """Text that the request must repeat under `confirm`."""
    seen: str
    """The request must repeat this too. It no longer fits once the target has moved on."""
    privilege: str
    obstacle: Reason | None


async def _aim(console: Console, server: Server, wanted: Clearance) -> tuple[ClearanceTarget, str]:
    started_at = reached(server).started_at
    try:
        async with commands.connect_to_change(console.action_dsn(server), reached(server).database) as session:
            return await read_aim(session, wanted, started_at), session.codec
    except Forbidden as blind:
        # The watching role can still say what it is, and give the SQL.
        async with connect(console.vault.open(server.sealed_dsn), purpose="change") as session:
            return replace(await read_aim(session, wanted, started_at), obstacle=blind.reason), session.codec


async def preview(console: Console, server: Server, wanted: Clearance) -> ClearancePreview:
    async with console.request_slot(server):
        aim, codec = await _aim(console, server, wanted)
    sql = statements.readable(aim.script, codec)
    about = aim.about
    if wanted.action == "drop_slot":
        consumer = (await consumers.of_slots(console.store, server.id)).get(wanted.name or "")
        about += f" {consumer.sentence}" if consumer else ""
    facts = aim.database, aim.loses, aim.confirmation, aim.seen, aim.privilege, aim.obstacle
    return ClearancePreview(wanted.summary, about, aim.query, sql, *facts)


async def carry_out(console: Console, server: Server, wanted: Clearance, seen: str, confirm: str, actor: str) -> Change:
    found = require_actions(server)
    plan = await preview(console, server, wanted)
    if plan.obstacle:
        raise Forbidden(plan.obstacle.detail, plan.obstacle.hint)
    async with (
        console.request_slot(server),
        commands.connect_to_change(console.action_dsn(server), plan.database or found.database) as session,
    ):
        aim = await read_aim(session, wanted, found.started_at)
        if aim.seen != seen:
            raise Conflict("It is no longer what the preview showed. Nothing was done.", "Look at it again.")
        if confirm != aim.confirmation:
            raise Invalid(f"This cannot be undone. {aim.loses}", f'To go ahead, send "confirm": "{aim.confirmation}".')
        target = {"action": wanted.action, "pid": wanted.pid and str(wanted.pid), "name": wanted.name, "seen": seen}
        summary = f"{wanted.summary}. {plan.about}"
        row = entry(server.id, "clearance", actor, summary, sql=plan.sql, database=aim.database, before=target)
        return await audited(console, row, partial(clearances.clear, session, aim.script))


async def arrived(console: Console, server: Server, change: Change) -> bool | None:
    """Of one whose answer was lost. A statement or a prepared transaction that is gone may have ended either way."""
    aimed = change.before
    wanted = Clearance(cast(Action, aimed["action"]), int(aimed["pid"] or 0) or None, aimed["name"])
    removes = wanted.action in ("terminate", "drop_slot")
    try:
        same = (await preview(console, server, wanted)).seen == aimed["seen"]
    except (NotFound, Invalid):
        return removes or None
    except Idle:
        same = False
    return False if same or removes else None
