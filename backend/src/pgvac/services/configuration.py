"""Makes the store agree with what pgvac was told at its start."""

import hashlib
import json
from datetime import timedelta

from pgvac.domain.alert_routes import AlertRoute, shown
from pgvac.domain.configuration import Configuration, ConfiguredRoute
from pgvac.domain.policies import Policy
from pgvac.domain.problems import Invalid
from pgvac.domain.servers import Server
from pgvac.monitored import dsn as dsns
from pgvac.services import audit
from pgvac.services.alert_routes import seal
from pgvac.services.console import Console, now
from pgvac.services.servers import described
from pgvac.store import configuration

_ACTOR = "(configuration file)"


def _id(of: object) -> str:
    """What is stored about a server hangs on its id, so no release may change one."""
    return hashlib.sha256(json.dumps(of, sort_keys=True).encode()).hexdigest()[:16]


def _route(given: ConfiguredRoute, server_ids: dict[str, str]) -> AlertRoute:
    to, on = given.receiver, tuple(server_ids[name] for name in given.server_names)
    return AlertRoute(_id(given.name), given.name, to.kind, shown(to), given.rules, given.least_severity, on, True)


async def adopt(console: Console, told: Configuration) -> list[Server]:
    """All of it or nothing. Gives the servers in their order."""
    named: dict[str, Server] = {}
    kept, at = [], now()
    for given in told.servers:
        # The same destination gives the same id at every start, whatever the password or the timeouts now are.
        own_id = _id({name: value for name, value in dsns.destination(given.dsn).items() if value})
        server = described(console, "configured", own_id, given.name, given.dsn, given.action_dsn, given.allow_actions)
        if own_id in named:
            raise Invalid(f"Servers {named[own_id].name} and {server.name} have the same destination.", "Name it once.")
        named[own_id] = server
        for place, p in enumerate(given.policies):
            terms = p.name, p.selection, p.edits, p.enforce, _ACTOR, at + timedelta(microseconds=place)
            kept.append(Policy(_id((own_id, p.name)), own_id, *terms, configured=True))
    ids = {server.name: server.id for server in named.values()}
    routes = [(_route(given, ids), seal(console, given.receiver)) for given in told.routes]
    await console.store.write(
        configuration.adopt,
        list(named.values()),
        kept,
        routes,
        console.vault.same,
        lambda server_id, summary: audit.entry(server_id, "console", _ACTOR, summary),
        at,
    )
    return list(named.values())
