"""Replaces the configured servers, policies and alert routes. Those made through the API stay."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, select

from pgvac.domain.alert_routes import AlertRoute
from pgvac.domain.changes import Change, summary_of
from pgvac.domain.policies import Policy
from pgvac.domain.servers import Server
from pgvac.store import alert_routes, changes, policies, schema, servers
from pgvac.store.engine import await_turn

Said = Iterator[tuple[str | None, str]]
Same = Callable[[str | None, str | None], bool]
"""Whether two sealed secrets are the same."""


def _policies(conn: Connection, wanted: Sequence[Policy]) -> Said:
    rows = conn.execute(select(schema.policies).where(schema.policies.c.configured)).mappings()
    stored = {row["id"]: Policy(**row) for row in rows}
    for gone in stored.keys() - {policy.id for policy in wanted}:
        policies.remove(conn, gone)
        yield stored[gone].server_id, f"Remove policy {stored[gone].name}"
    # The older policy wins, so a server's times are dealt out again in the order of the file.
    times = defaultdict(list)
    for at, server_id in sorted((stored.get(given.id, given).created_at, given.server_id) for given in wanted):
        times[server_id].append(at)
    for given in wanted:
        old, policy = stored.get(given.id), replace(given, created_at=times[given.server_id].pop(0))
        if not old or replace(old, compliance=None) != policy:
            policies.save(conn, policy)
            yield policy.server_id, f"{'Edit' if old else 'Add'} policy {policy.name}: {summary_of(policy.edits)}"


def _routes(conn: Connection, wanted: Sequence[tuple[AlertRoute, str]], same: Same, now: datetime) -> Said:
    stored = {route.id: route for route in alert_routes.listed(conn) if route.configured}
    for gone in stored.keys() - {route.id for route, _ in wanted}:
        alert_routes.remove(conn, gone)
        yield None, f"Remove {stored[gone].label}"
    for route, sealed in wanted:
        if route.id not in stored:
            alert_routes.add(conn, route, sealed)
            yield None, f"Add {route.label}"
        elif stored[route.id] != route or not same(alert_routes.get(conn, route.id)[1], sealed):
            alert_routes.edit(conn, route, sealed, now)
            yield None, f"Edit {route.label}"


def adopt(
    conn: Connection,
    named: Sequence[Server],
    kept: Sequence[Policy],
    routes: Sequence[tuple[AlertRoute, str]],
    same: Same,
    entry: Callable[[str | None, str], Change],
    now: datetime,
) -> None:
    """Each route comes with its sealed receiver. `entry` makes an audit row of a server's id and a summary."""
    await_turn(conn, "configuring")
    # A connection string that looks new would make the server's owner connect again.
    stored = {server.id: server.sealed_dsn for server, _, _ in servers.fleet(conn)}
    named = [replace(s, sealed_dsn=stored[s.id]) if same(stored.get(s.id), s.sealed_dsn) else s for s in named]
    servers.replace_configured(conn, named, now)
    for server_id, summary in (*_policies(conn, kept), *_routes(conn, routes, same, now)):
        changes.add(conn, entry(server_id, summary))
