"""Previewing, making and undoing a change to the server's own settings."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass

from pgvac.domain import server_settings
from pgvac.domain.changes import Change
from pgvac.domain.problems import Conflict, Forbidden, Reason, Unavailable
from pgvac.domain.reloptions import Edits
from pgvac.domain.server_settings import TUNABLES, why_unchangeable
from pgvac.domain.servers import Server, reached
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.settings import read_altered, read_settings, sees_all_settings, why_no_alter_system
from pgvac.services import sweeps
from pgvac.services.audit import audited
from pgvac.services.console import Console, require_actions
from pgvac.store import databases

_CONFIRM_WITHIN_S = 3.0
_LOOK_AGAIN_S = 0.05


@dataclass(frozen=True)
class SettingsPreview:
    sql: str | None
    """None if every value is already as asked."""
    before: Edits
    """What ALTER SYSTEM has set so far, which a value from postgresql.conf is not."""
    after: Edits
    obstacle: Reason | None


@contextlib.asynccontextmanager
async def _opened(console: Console, server: Server) -> AsyncIterator[tuple[Session, Session]]:
    """The watching role reads, since only pg_read_all_settings sees which file a value came from."""
    async with (
        console.request_slot(server),
        connect(console.vault.open(server.sealed_dsn), purpose="change") as watching,
        commands.connect_to_change(console.action_dsn(server), reached(server).database) as acting,
    ):
        yield watching, acting


async def _plan(
    server: Server, watching: Session, acting: Session, values: Mapping[str, float | str], reset: Collection[str]
) -> tuple[SettingsPreview, Edits]:
    """Also gives all that ALTER SYSTEM has set."""
    standing = await read_settings(watching, TUNABLES)
    asked = server_settings.validate(values, reset, standing)
    written = await read_altered(acting, standing)
    altered = {name: setting.altered for name, setting in standing.items()} if written is None else written
    # Where the file cannot be read, it may hold a value that the server has not loaded.
    edits = {name: text for name, text in asked.items() if text != altered[name] or (written is None and text is None)}
    obstacle = next((reason for name in asked if (reason := why_unchangeable(name, standing[name]))), None)
    if not await sees_all_settings(watching):
        obstacle = Reason(
            "pgvac's role cannot see where settings come from, so it could not undo this.", "Grant it pg_monitor."
        )
    plan = SettingsPreview(
        sql=statements.readable(statements.alter_system(edits), "ascii") if edits else None,
        before={name: altered[name] for name in edits},
        after=edits,
        obstacle=obstacle or await why_no_alter_system(acting, asked, reached(server).started_at),
    )
    return plan, altered


async def preview(
    console: Console, server: Server, values: Mapping[str, float | str], reset: Collection[str]
) -> SettingsPreview:
    async with _opened(console, server) as (watching, acting):
        return (await _plan(server, watching, acting, values, reset))[0]


async def _confirm(watching: Session, edits: Edits) -> None:
    """A reload is only a signal, and the server drops the whole of it if a file has an error."""
    give_up_at = asyncio.get_running_loop().time() + _CONFIRM_WITHIN_S
    while {name: s.altered for name, s in (await read_settings(watching, edits)).items()} != edits:
        if asyncio.get_running_loop().time() > give_up_at:
            raise Unavailable(
                "The change was written to postgresql.auto.conf, but the server has not loaded it.",
                "A configuration file may have an error: see the server's log, or pg_file_settings.",
            )
        await asyncio.sleep(_LOOK_AGAIN_S)


def _moved_since(undone: Change, altered: Edits) -> list[str]:
    """An unconfirmed change may show as either its old value or its new one."""
    states = (undone.after, undone.before) if undone.state == "unconfirmed" else (undone.after,)
    return [name for name in undone.after if all(altered.get(name) != state[name] for state in states)]


async def change(
    console: Console,
    server: Server,
    values: Mapping[str, float | str],
    reset: Collection[str],
    actor: str,
    undone: Change | None = None,
) -> Change:
    require_actions(server)
    async with console.settings_locks[server.id], _opened(console, server) as (watching, acting):
        plan, altered = await _plan(server, watching, acting, values, reset)
        if plan.obstacle:
            raise Forbidden(plan.obstacle.detail, plan.obstacle.hint)
        if undone and (moved := _moved_since(undone, altered)):
            raise Conflict(
                f"Someone has changed {', '.join(moved)} since. Nothing was undone.",
                "Set the value that you want instead.",
            )

        async def send() -> None:
            await commands.alter_system(acting, plan.after)
            await _confirm(watching, plan.after)

        made = await audited(
            console,
            server,
            send,
            kind="settings",
            actor=actor,
            sql=plan.sql,
            before=plan.before,
            after=plan.after,
            undoes=undone,
        )
    await sweeps.refresh(console, server, *await console.store.read(databases.of_server, server.id))
    return made


async def undo(console: Console, server: Server, undone: Change, actor: str) -> Change:
    values = {name: text for name, text in undone.before.items() if text is not None}
    return await change(console, server, values, undone.before.keys() - values.keys(), actor, undone)
