"""Replaces the configured servers, policies and alert routes. Those made through the API stay."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, select, update

from pgvac.domain.alerts.alert_routes import AlertRoute
from pgvac.domain.changes.changes import Change, summary_of
from pgvac.domain.changes.policies import Policy
from pgvac.domain.configuration import Named, NamedBefore
from pgvac.domain.jobs.jobs import UNFINISHED
from pgvac.store.alerts import alert_routes
from pgvac.store.changes import changes, policies
from pgvac.store.db import leases, schema
from pgvac.store.db.engine import await_turn
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers

Said = Iterator[tuple[str | None, str]]
Same = Callable[[str | None, str | None], bool]
"""Whether two sealed secrets are the same."""


@dataclass(frozen=True)
class File:
    policies: Sequence[Policy]
    routes: Sequence[tuple[AlertRoute, str]]
    """Each with its sealed receiver."""
    elsewhere: Callable[[str, str], bool]
    """Whether two sealed receivers reach different people."""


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


def _routes(conn: Connection, file: File, same: Same, now: datetime) -> Said:
    stored = {route.id: route for route in alert_routes.listed(conn) if route.configured}
    for gone in stored.keys() - {route.id for route, _ in file.routes}:
        alert_routes.remove(conn, gone)
        yield None, f"Remove {stored[gone].label}"
    for route, sealed in file.routes:
        if route.id not in stored:
            alert_routes.add(conn, route, sealed)
            yield None, f"Add {route.label}"
        elif not same(had := alert_routes.get(conn, route.id)[1], sealed) or stored[route.id] != route:
            alert_routes.edit(conn, route, sealed, now, file.elsewhere(had, sealed))
            yield None, f"Edit {route.label}"


def named_before(conn: Connection) -> list[NamedBefore]:
    """Those still watched come first."""
    stored = schema.servers.c
    query = select(*stored["id", "destination", "name", "address", "system_identifier", "status"])
    rows = conn.execute(query.where(stored.destination.is_not(None)).order_by(stored.active.desc(), stored.id))
    return [
        NamedBefore(
            row.id,
            row.destination,
            row.name,
            row.address,
            row.system_identifier,
            found.started_at if (found := row.status and row.status.capabilities) else None,
        )
        for row in rows
    ]


def _left_out(conn: Connection, named_ids: Sequence[str], has_file: bool, now: datetime) -> Said:
    """Only deleting it from the file removes a server, and not while pgvac has work to finish there."""
    stored = schema.servers.c
    query = select(*stored["id", "name", "in_file"]).where(stored.active, stored.source == "configured")
    for server_id, name, in_file in conn.execute(query.where(stored.id.not_in(named_ids))).all():
        if in_file and not has_file:
            continue
        if in_file and not (changes.expiring(conn, server_id) or jobs.any_in(conn, server_id, *UNFINISHED)):
            servers.remove(conn, server_id, now)
            yield server_id, f"Remove server {name}"
        else:
            servers.edit(conn, server_id, {"source": "added", "in_file": False})
            yield server_id, f"Keep server {name}, which this start does not name, until an admin removes it"


def adopt(
    conn: Connection,
    named: Sequence[Named],
    file: File | None,
    same: Same,
    entry: Callable[[str | None, str], Change],
    now: datetime,
) -> None:
    """`entry` makes an audit row of a server's id and a summary. With no file, what a file gave earlier stays."""
    await_turn(conn, "configuring")
    # In the order in which an owner renews its leases, or the two could deadlock.
    conn.execute(select(schema.servers.c.id).order_by(schema.servers.c.id).with_for_update(key_share=True))
    stored = {server.id: server.sealed_dsn for server, _, _ in servers.fleet(conn)}
    for one in named:
        server, had = one.server, stored.get(one.server.id)
        # A connection string that looks new would make the server's owner connect again.
        servers.add(conn, replace(server, sealed_dsn=had) if had and same(had, server.sealed_dsn) else server)
        servers.edit(conn, server.id, {"destination": one.destination, "in_file": one.in_file})
    # Another console's jobs depend on the status of the servers that it is watching.
    configured = schema.servers.c.source == "configured"
    conn.execute(update(schema.servers).where(configured, leases.expired(conn)).values(status=None))
    said = [*_left_out(conn, [one.server.id for one in named], file is not None, now)]
    if file:
        said += *_policies(conn, file.policies), *_routes(conn, file, same, now)
    for server_id, summary in said:
        changes.add(conn, entry(server_id, summary))
