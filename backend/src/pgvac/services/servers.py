"""Adding, checking, editing and removing servers."""

from typing import Any, Literal

from pgvac.domain.configuration import require_editable
from pgvac.domain.problems import Conflict, Invalid, Problem
from pgvac.domain.servers import Capabilities, Server
from pgvac.monitored import dsn as dsns
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.capabilities import read_capabilities
from pgvac.services.console import Console, new_id, now
from pgvac.store import jobs, servers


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


async def _capabilities(dsn: str) -> Capabilities:
    async with connect(dsn, purpose="check") as session:
        return await read_capabilities(session)


async def check(dsn: str, action_dsn: str | None) -> tuple[Capabilities, Capabilities | None]:
    """What the watching role and the acting role can do."""
    watching = await _capabilities(dsn)
    if not action_dsn:
        return watching, None
    try:
        acting = await _capabilities(action_dsn)
    except Problem as problem:
        raise type(problem)(f"For actions: {problem.reason.detail}", problem.reason.hint) from None
    if acting.started_at != watching.started_at:
        raise Invalid("The two connection strings lead to different servers.", "Both must reach the same instance.")
    return watching, acting


def _announce(console: Console, server_id: str) -> None:
    console.hub.announce("config", server_id)
    console.hub.announce("servers", server_id)


async def add(console: Console, name: str | None, dsn: str, action_dsn: str | None, allow_actions: bool) -> Server:
    server = described(console, "added", new_id(), name, dsn, action_dsn, allow_actions)
    await console.store.write(servers.add, server)
    _announce(console, server.id)
    return server


async def edit(
    console: Console,
    server: Server,
    name: str | None,
    dsn: str | None,
    action_dsn: str | None,
    allow_actions: bool | None,
) -> None:
    """None keeps a value; an empty `action_dsn` removes it."""
    values: dict[str, Any] = {}
    if name:
        values["name"] = name
    if dsn:
        values |= {"sealed_dsn": _sealed(console, dsn), "address": dsns.address(dsn)}
    if action_dsn is not None:
        values["sealed_action_dsn"] = _sealed(console, action_dsn) if action_dsn else None
    if values:
        require_editable(server.source == "configured", "server")
    if allow_actions is not None:
        values["allow_actions"] = allow_actions
    await console.store.write(servers.edit, server.id, values)
    _announce(console, server.id)


async def remove(console: Console, server: Server) -> None:
    require_editable(server.source == "configured", "server")
    if await console.store.read(jobs.any_in, server.id, "queued", "running"):
        raise Conflict("The server has jobs that have not ended.", "Cancel them first.")
    await console.store.write(servers.remove, server.id, now())
    _announce(console, server.id)
