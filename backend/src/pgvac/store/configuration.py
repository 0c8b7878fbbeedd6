"""Replaces the configured servers, policies and alert routes. Those made through the API stay."""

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


def _policies(conn: Connection, wanted: Sequence[Policy]) -> Said:
    rows = conn.execute(select(schema.policies).where(schema.policies.c.configured)).mappings()
    stored = {row["id"]: Policy(**row) for row in rows}
    for gone in stored.keys() - {policy.id for policy in wanted}:
        policies.remove(conn, gone)
        yield stored[gone].server_id, f"Remove policy {stored[gone].name}"
    for given in wanted:
        old = stored.get(given.id)
        policy = replace(given, created_at=old.created_at) if old else given
        if not old or replace(old, compliance=None) != policy:
            policies.save(conn, policy)
            yield policy.server_id, f"{'Edit' if old else 'Add'} policy {policy.name}: {summary_of(policy.edits)}"


def _routes(conn: Connection, wanted: Sequence[tuple[AlertRoute, str]], now: datetime) -> Said:
    stored = {route.id: route for route in alert_routes.listed(conn) if route.configured}
    for gone in stored.keys() - {route.id for route, _ in wanted}:
        alert_routes.remove(conn, gone)
        yield None, f"Remove {stored[gone].label}"
    for route, sealed in wanted:
        if old := stored.get(route.id):
            alert_routes.edit(conn, route, sealed, now)
        else:
            alert_routes.add(conn, route, sealed)
        if old != route:
            yield None, f"{'Edit' if old else 'Add'} {route.label}"


def adopt(
    conn: Connection,
    named: Sequence[Server],
    kept: Sequence[Policy],
    routes: Sequence[tuple[AlertRoute, str]],
    entry: Callable[[str | None, str], Change],
    now: datetime,
) -> None:
    """Each route comes with its sealed receiver. `entry` makes an audit row of a server's id and a summary."""
    await_turn(conn, "configuring")
    servers.replace_configured(conn, named, now)
    for server_id, summary in (*_policies(conn, kept), *_routes(conn, routes, now)):
        changes.add(conn, entry(server_id, summary))
