"""Makes the store agree with what pgvac was told at its start."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from pgvac.domain.alerts.alert_routes import AlertRoute, shown
from pgvac.domain.changes.policies import Policy
from pgvac.domain.configuration import Configuration, ConfiguredRoute, ConfiguredServer, Named, NamedBefore, Seen
from pgvac.domain.problems import Invalid, Problem
from pgvac.domain.servers.servers import Server
from pgvac.monitored import dsn as dsns
from pgvac.services import audit
from pgvac.services.alerts.alert_routes import is_elsewhere, seal
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.services.servers.servers import described, look_at
from pgvac.store import configuration

_ACTOR = "(configuration file)"


def _id(of: object) -> str:
    """What is stored about a server hangs on its id, so no release may change one."""
    return hashlib.sha256(json.dumps(of, sort_keys=True).encode()).hexdigest()[:16]


def _destination(given: ConfiguredServer) -> str:
    """The same at every start, whatever the password or the timeouts now are."""
    return _id({name: value for name, value in dsns.destination(given.dsn).items() if value})


def _route(given: ConfiguredRoute, server_ids: dict[str, str]) -> AlertRoute:
    to, on = given.receiver, tuple(server_ids[name] for name in given.server_names)
    return AlertRoute(_id(given.name), given.name, to.kind, shown(to), given.rules, given.least_severity, on, True)


async def _seen(given: ConfiguredServer) -> Seen:
    try:
        capabilities, identity = await look_at(given.dsn)
    except Problem:
        return Seen(given.name, dsns.address(given.dsn))
    return Seen(given.name, dsns.address(given.dsn), identity.system_identifier, capabilities.started_at)


async def _server_ids(given: dict[str, ConfiguredServer], stored: Sequence[NamedBefore]) -> dict[str, str]:
    """By destination. A server that is now reached as another user, or by another name, keeps its id and history."""
    ids = {before.destination: before.id for before in stored if before.destination in given}
    new = [destination for destination in given if destination not in ids]
    if left_out := [before for before in stored if before.id not in ids.values()]:
        for destination, seen in zip(new, await asyncio.gather(*(_seen(given[one]) for one in new)), strict=True):
            if same := next((before for before in left_out if before.is_same(seen)), None):
                left_out.remove(same)
                ids[destination] = same.id
    for destination in given.keys() - ids.keys():
        ids[destination] = new_id() if destination in ids.values() else destination
    return ids


async def adopt(console: Console, told: Configuration) -> list[Server]:
    """All of it or nothing. Gives the servers in their order."""
    by_destination: dict[str, ConfiguredServer] = {}
    for given in told.servers:
        if (twin := by_destination.setdefault(_destination(given), given)) is not given:
            names = " and ".join(one.name or dsns.address(one.dsn) for one in (twin, given))
            raise Invalid(f"Servers {names} have the same destination.", "Name it once.")
    ids = await _server_ids(by_destination, await console.store.read(configuration.named_before))
    named, kept, at = [], [], now()
    for destination, given in by_destination.items():
        own_id = ids[destination]
        server = described(console, "configured", own_id, given.name, given.dsn, given.action_dsn, given.allow_actions)
        named.append(Named(server, destination, given.in_file))
        for place, p in enumerate(given.policies):
            terms = p.name, p.selection, p.edits, p.enforce, _ACTOR, at + timedelta(microseconds=place)
            kept.append(Policy(_id((own_id, p.name)), own_id, *terms, configured=True))
    by_name = {one.server.name: one.server.id for one in named}
    routes = [(_route(given, by_name), seal(console, given.receiver)) for given in told.routes]
    await console.store.write(
        configuration.adopt,
        named,
        configuration.File(kept, routes, partial(is_elsewhere, console)) if told.has_file else None,
        console.vault.same,
        lambda server_id, summary: audit.entry(server_id, "console", _ACTOR, summary),
        at,
    )
    return [one.server for one in named]
