"""Adding, checking, editing and removing servers."""

import contextlib
from dataclasses import dataclass
from typing import Any, Literal

from pgvac.domain.changes.changes import Change
from pgvac.domain.configuration import require_editable
from pgvac.domain.problems import Conflict, Invalid, Problem, Reason, Unavailable
from pgvac.domain.restores.clusters import ClusterIdentity, is_another
from pgvac.domain.servers.servers import Capabilities, Server
from pgvac.domain.words import plural
from pgvac.monitored import dsn as dsns
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.restores.identity import read_identity
from pgvac.monitored.probes.servers.capabilities import read_capabilities
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.store.changes import changes
from pgvac.store.jobs import jobs
from pgvac.store.restores import clusters
from pgvac.store.servers import servers

_CHANGES_NAMED = 3
_IF_RESTORED = (
    "Add it as a new server. If it is this server after a restore or an upgrade, confirm that (restored: true), and its"
    " history, policies and temporary changes will follow the tables by name."
)


@dataclass(frozen=True)
class Checked:
    watching: Capabilities
    acting: Capabilities | None
    another_cluster: Reason | None = None


@dataclass(frozen=True)
class Edit:
    """None keeps a value."""

    name: str | None = None
    dsn: str | None = None
    action_dsn: str | None = None
    """An empty one removes it."""
    allow_actions: bool | None = None
    restored: bool = False
    leave_changes: bool = False


def described(
    console: Console,
    source: Literal["configured", "added"],
    server_id: str,
    name: str | None,
    dsn: str,
    action_dsn: str | None,
    allow_actions: bool,
) -> Server:
    address = dsns.address(dsn)
    sealed_action_dsn = _sealed(console, action_dsn) if action_dsn else None
    return Server(
        server_id, name or address, address, source, _sealed(console, dsn), sealed_action_dsn, allow_actions, None
    )


def _sealed(console: Console, dsn: str) -> str:
    dsns.parse(dsn)
    return console.vault.seal(dsn)


async def look_at(dsn: str) -> tuple[Capabilities, ClusterIdentity]:
    async with connect(dsn, purpose="check") as session:
        return await read_capabilities(session), await read_identity(session)


async def _acting_role(watching: Capabilities, action_dsn: str | None) -> Capabilities | None:
    if not action_dsn:
        return None
    try:
        acting, _ = await look_at(action_dsn)
    except Problem as problem:
        raise type(problem)(f"For actions: {problem.reason.detail}", problem.reason.hint) from None
    if acting.started_at != watching.started_at:
        raise Invalid("The two connection strings lead to different servers.", "Both must reach the same instance.")
    return acting


async def check(dsn: str, action_dsn: str | None) -> Checked:
    """What the watching role and the acting role can do."""
    watching, _ = await look_at(dsn)
    return Checked(watching, await _acting_role(watching, action_dsn))


async def _why_another(console: Console, server: Server, found: ClusterIdentity) -> Reason | None:
    known = await console.store.read(clusters.known, server.id)
    if not is_another(known, found):
        return None
    identifiers = f"its system identifier is {found.system_identifier}, not {known.system_identifier}"
    return Reason(f"This leads to another cluster than {server.name}: {identifiers}.", _IF_RESTORED)


def _dsns_after(console: Console, server: Server, edit: Edit) -> tuple[str, str | None]:
    action_dsn = edit.action_dsn
    if action_dsn is None and server.sealed_action_dsn:
        action_dsn = console.action_dsn(server)
    return edit.dsn or console.vault.open(server.sealed_dsn), action_dsn


async def check_edit(console: Console, server: Server, edit: Edit) -> Checked:
    """A string that the edit leaves out is checked as it is stored."""
    dsn, action_dsn = _dsns_after(console, server, edit)
    watching, identity = await look_at(dsn)
    return Checked(watching, await _acting_role(watching, action_dsn), await _why_another(console, server, identity))


async def _require_same_cluster(console: Console, server: Server, edit: Edit) -> None:
    """A string that cannot connect is saved only for the same address, as when a password is about to change."""
    for dsn in filter(None, (edit.dsn, edit.action_dsn)):
        try:
            reason = await _why_another(console, server, (await look_at(dsn))[1])
        except Unavailable as problem:
            if dsn != edit.dsn or dsns.address(dsn) == server.address or server.capabilities is None:
                continue
            reason = Reason(
                f"pgvac cannot tell whether the new address is the same cluster: {problem}",
                "Try again once it answers, or confirm that it is this server (restored: true).",
            )
        if reason:
            raise Conflict(reason.detail, reason.hint)


async def _require_one_instance(dsn: str, action_dsn: str | None) -> None:
    """Where they cannot be compared now, every action still compares them."""
    if action_dsn:
        with contextlib.suppress(Unavailable):
            await check(dsn, action_dsn)


def _words(change: Change) -> str:
    return change.summary + (f" on {change.table.schema}.{change.table.name}" if change.table else "")


async def _require_no_temporary_changes(console: Console, server: Server) -> None:
    if pending := await console.store.read(changes.expiring, server.id):
        listed = "; ".join(map(_words, pending[:_CHANGES_NAMED])) + ("; ..." if pending[_CHANGES_NAMED:] else "")
        raise Conflict(
            f"pgvac could no longer undo {plural(len(pending), 'temporary change')}: {listed}.",
            "Undo them first, or say that they are to stay in force (leave_changes: true).",
        )


def _announce(console: Console, server_id: str) -> None:
    console.hub.announce("config", server_id)
    console.hub.announce("servers", server_id)


async def add(console: Console, name: str | None, dsn: str, action_dsn: str | None, allow_actions: bool) -> Server:
    server = described(console, "added", new_id(), name, dsn, action_dsn, allow_actions)
    await _require_one_instance(dsn, action_dsn)
    await console.store.write(servers.add, server)
    _announce(console, server.id)
    return server


async def edit(console: Console, server: Server, edit: Edit) -> None:
    values: dict[str, Any] = {}
    if edit.name:
        values["name"] = edit.name
    if edit.dsn:
        values |= {"sealed_dsn": _sealed(console, edit.dsn), "address": dsns.address(edit.dsn)}
    if edit.action_dsn is not None:
        values["sealed_action_dsn"] = _sealed(console, edit.action_dsn) if edit.action_dsn else None
    if values:
        require_editable(server.source == "configured", "server")
    if edit.dsn or edit.action_dsn:
        if not edit.restored:
            await _require_same_cluster(console, server, edit)
        with contextlib.suppress(Unavailable):  # A stored string may be sealed with a lost key.
            await _require_one_instance(*_dsns_after(console, server, edit))
    if edit.allow_actions is not None:
        values["allow_actions"] = edit.allow_actions
    if server.allow_actions and edit.allow_actions is False and not edit.leave_changes:
        await _require_no_temporary_changes(console, server)
    await console.store.write(servers.edit, server.id, values)
    _announce(console, server.id)


async def end_temporary_changes(console: Console, server: Server, actor: str) -> None:
    """They expire now, and are undone by the usual rules."""
    require_actions(server)
    summary = "End every temporary change now"
    await audit.stored(console, server.id, actor, summary, servers.expire_changes_now, server.id, now())


async def remove(console: Console, server: Server, leave_changes: bool) -> None:
    require_editable(server.source == "configured", "server")
    if await console.store.read(jobs.any_in, server.id, "queued", "running"):
        raise Conflict("The server has jobs that have not ended.", "Cancel them first.")
    if not leave_changes:
        await _require_no_temporary_changes(console, server)
    await console.store.write(servers.remove, server.id, now())
    _announce(console, server.id)
