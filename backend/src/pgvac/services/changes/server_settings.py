"""Previewing, making, undoing and expiring a change to the server's own settings."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, replace

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import Change, check_expiry, summary_of
from pgvac.domain.changes.expiry import Comparison, Due
from pgvac.domain.changes.live_settings import LiveSettings
from pgvac.domain.problems import Conflict, Forbidden, Moved, Reason, Unavailable
from pgvac.domain.servers.servers import Server, reached, why_read_only
from pgvac.domain.settings import server_settings
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.settings.server_settings import why_unchangeable
from pgvac.domain.settings.setting_catalog import TUNABLES
from pgvac.monitored import changes as changing
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.servers.capabilities import read_capabilities
from pgvac.monitored.probes.settings.settings import (
    read_files,
    read_loaded_at,
    read_settings,
    sees_all_settings,
    why_no_alter_system,
)
from pgvac.monitored.same_server import require_same_server
from pgvac.services.audit import audited, entry
from pgvac.services.changes.reloptions import ChangeRequest
from pgvac.services.clock import now
from pgvac.services.console import Console, require_actions
from pgvac.services.tables import sweeps
from pgvac.store.changes import changes
from pgvac.store.db import advisory_locks
from pgvac.store.tables import databases

_CONFIRM_WITHIN_S = 3.0
_LOOK_AGAIN_S = 0.05
_NOT_LOADED = Reason(
    "The change was written to postgresql.auto.conf, but the server has not loaded it.",
    "A configuration file may have an error: see the server's log, or pg_file_settings.",
)


class NotLoaded(Unavailable):
    """The server answers, and still has the old values."""


@dataclass(frozen=True)
class SettingsPreview:
    sql: str | None
    """None if every value is already as asked."""
    before: Edits
    """What ALTER SYSTEM has set so far, which a value from postgresql.conf is not."""
    after: Edits
    obstacle: Reason | None
    snippet: str
    """For a server whose configuration is kept elsewhere."""
    notes: list[str]
    privilege: str = "ALTER SYSTEM on each setting, and EXECUTE on pg_reload_conf()"


@contextlib.asynccontextmanager
async def _opened(console: Console, server: Server) -> AsyncIterator[tuple[Session, Session]]:
    """The watching role reads, since only pg_read_all_settings sees which file a value came from."""
    async with (
        console.request_slot(server),
        connect(console.vault.open(server.sealed_dsn), purpose="change") as watching,
        commands.connect_to_change(console.action_dsn(server), reached(server).database) as acting,
    ):
        yield watching, acting


@contextlib.asynccontextmanager
async def _opened_alone(console: Console, server: Server) -> AsyncIterator[tuple[Session, Session]]:
    """ALTER SYSTEM has no transaction: a change made between our reading and our writing would spoil the undo."""
    async with (
        console.settings_locks[server.id],
        advisory_locks.alone(console.store, "changing this server's settings", server.id),
        _opened(console, server) as sessions,
    ):
        yield sessions


async def _read(watching: Session, acting: Session) -> LiveSettings:
    loaded = await read_settings(watching, TUNABLES)
    files = await read_files(acting, loaded) or {}
    return LiveSettings({name: replace(s, in_files=files.get(name)) for name, s in loaded.items()}, acting.version_num)


async def _why_unseen(watching: Session, live: LiveSettings, names: Collection[str]) -> Reason | None:
    """Why pgvac could not tell what a change to these does."""
    if not await sees_all_settings(watching):
        return Reason(
            "pgvac's role cannot see where settings come from, so it could not undo this.", "Grant it pg_monitor."
        )
    for name in names:
        if live.settings[name].needs_restart and not live.settings[name].in_files:
            return Reason(
                f"{name} needs a restart, and until then only pg_file_settings shows it, which pgvac cannot read.",
                "Grant its action role SELECT on pg_file_settings and EXECUTE on pg_show_all_file_settings(), "
                "or correct the syntax error that pg_file_settings shows.",
            )
    return next((reason for name in names if (reason := why_unchangeable(name, live.settings[name]))), None)


async def _plan(
    server: Server, watching: Session, acting: Session, live: LiveSettings, asked: Edits, undone: Change | None = None
) -> SettingsPreview:
    edits = live.to_write(asked, undone)
    return SettingsPreview(
        sql=statements.readable(statements.alter_system(edits), "ascii") if edits else None,
        before={name: live.altered(name) for name in edits},
        after=edits,
        obstacle=await _why_unseen(watching, live, asked)
        or await why_no_alter_system(acting, asked, reached(server).started_at),
        snippet=server_settings.snippet(asked),
        notes=server_settings.side_effects(edits, live.settings, live.version_num),
    )


async def preview(
    console: Console, server: Server, values: Mapping[str, float | str], reset: Collection[str]
) -> SettingsPreview:
    async with _opened(console, server) as (watching, acting):
        live = await _read(watching, acting)
        asked = server_settings.validate(values, reset, live.settings)
        plan = await _plan(server, watching, acting, live, asked)
    expiring = await console.store.read(changes.expiring_on, server.id, None)
    return replace(plan, notes=[*plan.notes, *expiry.notes_on(expiring, asked)])


def _why_edited(undone: Change, live: LiveSettings) -> Reason | None:
    """An unconfirmed change may show as either its old value or its new one."""
    states = (undone.after, undone.before) if undone.state == "unconfirmed" else (undone.after,)
    edited = [name for name in live.present(undone.old_values) if not any(live.has(name, s[name]) for s in states)]
    if not edited:
        return None
    return Reason(f"Someone has changed {', '.join(edited)} since.", "Set the value that you want instead.")


async def preview_undo(console: Console, server: Server, change: Change) -> SettingsPreview:
    async with _opened(console, server) as (watching, acting):
        live = await _read(watching, acting)
        plan = await _plan(server, watching, acting, live, live.present(change.old_values), change)
    return replace(plan, obstacle=_why_edited(change, live) or plan.obstacle)


async def _confirm(watching: Session, acting: Session, edits: Edits) -> str:
    """A reload is only a signal, and the server drops the whole of it if a file has an error."""
    give_up_at = asyncio.get_running_loop().time() + _CONFIRM_WITHIN_S
    try:
        while not (live := await _read(watching, acting)).took_in(edits):
            if asyncio.get_running_loop().time() > give_up_at:
                raise NotLoaded(_NOT_LOADED.detail, _NOT_LOADED.hint)
            await asyncio.sleep(_LOOK_AGAIN_S)
    except Refused as error:
        # Any other error would record the change as failed, and it has been written.
        raise Unavailable(f"The change was written, but could not be read back: {error}", error.reason.hint) from None
    return live.in_force(edits)


async def arrived(console: Console, server: Server, change: Change) -> bool | None:
    """Of a change whose answer was lost. None while that cannot be told."""
    async with _opened_alone(console, server) as (watching, acting):
        live = await _read(watching, acting)
        if live.present(change.after) != change.after or await _why_unseen(watching, live, change.after):
            return None
        if live.took_in(change.after):
            return True
        if live.files_known and not live.has_all(change.after):
            return False if live.has_all(change.before) else None
        if why_read_only(server):
            return None
        # It may have been cut off just before its reload.
        loaded_at = await read_loaded_at(watching)
        await changing.alter_system(acting, {})
        with contextlib.suppress(NotLoaded):
            return bool(await _confirm(watching, acting, change.after))
        # Unless the reload went through, the value may still lie in the file.
        reloaded = await read_loaded_at(watching) != loaded_at
        return False if reloaded and (await _read(watching, acting)).has_all(change.before) else None


async def _send(
    console: Console,
    server: Server,
    sessions: tuple[Session, Session],
    plan: SettingsPreview,
    order: ChangeRequest,
    asked: Collection[str],
    note: str | None = None,
) -> Change:
    watching, acting = sessions
    if plan.obstacle:
        raise Forbidden(plan.obstacle.detail, plan.obstacle.hint)

    async def send() -> str:
        await changing.alter_system(acting, plan.after)
        return await _confirm(watching, acting, plan.after)

    terms = {"undoes": order.undoes and order.undoes.id, "expires_at": order.expires_at, "note": note}
    sent = {"sql": plan.sql, "before": plan.before, "after": plan.after, "cluster": reached(server).cluster}
    row = entry(server.id, "settings", order.actor, summary_of(plan.after), **terms, **sent)
    return await audited(console, row, send, list(asked), order.undoes)


async def _refresh(console: Console, server: Server) -> None:
    await sweeps.refresh(console, server, *await console.store.read(databases.of_server, server.id))


async def change(
    console: Console, server: Server, values: Mapping[str, float | str], reset: Collection[str], order: ChangeRequest
) -> Change:
    require_actions(server)
    check_expiry(order.expires_at, now())
    async with _opened_alone(console, server) as sessions:
        live = await _read(*sessions)
        asked = server_settings.validate(values, reset, live.settings)
        made = await _send(console, server, sessions, await _plan(server, *sessions, live, asked), order, asked)
    await _refresh(console, server)
    return made


async def undo(console: Console, server: Server, order: ChangeRequest) -> Change:
    undone = order.undoes
    assert undone
    async with _opened_alone(console, server) as sessions:
        live = await _read(*sessions)
        plan = await _plan(server, *sessions, live, live.present(undone.old_values), undone)
        if not plan.obstacle and (edited := _why_edited(undone, live)):
            raise Moved(f"{edited.detail} Nothing was undone.", edited.hint)
        made = await _send(console, server, sessions, plan, order, undone.old_values)
    await _refresh(console, server)
    return made


async def expire(console: Console, server: Server, due: Due, order: ChangeRequest) -> tuple[Comparison, Reason | None]:
    """Puts back the due values that nobody has changed. Also says why one that is put back is still in force."""
    change = due.change
    async with _opened_alone(console, server) as (watching, acting):
        require_same_server((await read_capabilities(acting)).started_at, reached(server).started_at)
        live = await _read(watching, acting)
        if unseen := await _why_unseen(watching, live, [name for name in due.names if name in live.settings]):
            raise Forbidden(unseen.detail, unseen.hint)
        found = expiry.compare(due, lambda name, text: live.holds(change, reached(server).cluster, name, text))
        if found.revert and not (
            live.files_known and live.has_all({name: change.after[name] for name in found.revert})
        ):
            unconfirmed = await console.store.read(changes.unconfirmed, server.id, change.created_at)
            if any((row.undoes, row.error) == (change.id, _NOT_LOADED) for row in unconfirmed):
                raise Conflict(_NOT_LOADED.detail, _NOT_LOADED.hint)
        waiting = [name for name in (*found.revert, *found.back) if live.stays_until_restart(change, name)]
        over = [name for name in (*found.revert, *found.back) if name not in waiting]
        if found.revert or over:
            plan = await _plan(server, watching, acting, live, found.revert, change)
            plan = plan if found.revert else replace(plan, obstacle=None)
            await _send(console, server, (watching, acting), plan, order, over, found.note)
    if found.revert:
        await _refresh(console, server)
    detail = f"The old {', '.join(waiting)} is back in the configuration, and takes effect only with a restart."
    return found, Reason(detail, "Restart the server.") if waiting else None
