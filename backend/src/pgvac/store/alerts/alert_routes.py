"""Stores alert routes, each with its receiver encrypted.

A receiver that is removed or replaced is kept as a retired route, under a new id and with `removed_at` set. That
route is told when the alerts that it received end, and then loses its receiver. Its name stays for as long as any
alert lists a message to it.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from pgvac.domain.alerts.alert_routes import MAX_ROUTES, AlertRoute
from pgvac.domain.problems import Conflict, NotFound, Unavailable
from pgvac.store.alerts import outbox
from pgvac.store.db.engine import count
from pgvac.store.db.schema import alert_routes

_IN_USE = alert_routes.c.removed_at.is_(None)
_ERASED_RECEIVER = ""
_NO_SUCH_ROUTE = "There is no such alert route.", "It may have been removed."


def list_routes(conn: Connection, lock: bool = False) -> list[AlertRoute]:
    """Lists the routes in use, by name. With `lock`, none can be removed until the transaction ends."""
    query = select(alert_routes.c.document).where(_IN_USE)
    routes: list[AlertRoute] = list(conn.scalars(query.with_for_update(read=True, key_share=True) if lock else query))
    return sorted(routes, key=lambda route: (route.name.casefold(), route.id))


def get(conn: Connection, route_id: str) -> tuple[AlertRoute, str]:
    """Returns a route that is in use, and its sealed receiver."""
    query = select(*alert_routes.c["document", "sealed_receiver"]).where(alert_routes.c.id == route_id, _IN_USE)
    if (row := conn.execute(query).first()) is None:
        raise NotFound(*_NO_SUCH_ROUTE)
    return row.document, row.sealed_receiver


def sealed_receiver(conn: Connection, route_id: str) -> str:
    """Also works for a retired route that still has its receiver."""
    sealed: str | None = conn.scalar(select(alert_routes.c.sealed_receiver).where(alert_routes.c.id == route_id))
    if not sealed:
        raise NotFound(*_NO_SUCH_ROUTE)
    return sealed


def add(conn: Connection, route: AlertRoute, sealed: str) -> None:
    if count(conn, select(alert_routes.c.id).where(_IN_USE)) >= MAX_ROUTES:
        raise Conflict(f"There are already {MAX_ROUTES} alert routes.", "Remove one first.")
    conn.execute(insert(alert_routes).values(id=route.id, document=route, sealed_receiver=sealed))


def _retire(conn: Connection, route_id: str, name_suffix: str) -> str:
    # The lock keeps an alert from ending before the retired route has taken over its messages.
    conn.execute(select(alert_routes.c.id).where(alert_routes.c.id == route_id).with_for_update())
    route, sealed = get(conn, route_id)
    retired = replace(route, id=secrets.token_hex(8), name=f"{route.name} ({name_suffix})")
    row = {"id": retired.id, "document": retired, "sealed_receiver": sealed, "removed_at": func.current_timestamp()}
    conn.execute(insert(alert_routes).values(row))
    outbox.transfer_to_retired_route(conn, route_id, retired.id)
    return retired.id


def clean_up_retired(conn: Connection) -> None:
    conn.execute(delete(alert_routes).where(~_IN_USE, ~outbox.ROUTE_HAS_MESSAGES))
    finished = update(alert_routes).where(~_IN_USE, ~outbox.ROUTE_NEEDS_RECEIVER)
    conn.execute(finished.values(sealed_receiver=_ERASED_RECEIVER))


def edit(
    conn: Connection, route: AlertRoute, sealed: str | None, now: datetime, reaches_other_people: bool = False
) -> None:
    """A new receiver that reaches other people than the old one gets the alerts that are firing."""
    if reaches_other_people:
        _retire(conn, route.id, "former receiver")
        clean_up_retired(conn)
    values = {"document": route, "not_before": None} | ({"sealed_receiver": sealed} if sealed else {})
    conn.execute(update(alert_routes).where(alert_routes.c.id == route.id).values(values))
    outbox.retry_now(conn, route.id, now)


def remove(conn: Connection, route_id: str) -> None:
    outbox.transfer_history(conn, route_id, _retire(conn, route_id, "removed"))
    conn.execute(delete(alert_routes).where(alert_routes.c.id == route_id))
    clean_up_retired(conn)


def reseal(conn: Connection, with_new_key: Callable[[str], str]) -> int:
    """Returns the number of routes in use."""
    query = select(alert_routes.c.id, alert_routes.c.sealed_receiver, _IN_USE.label("in_use"))
    query = query.where(alert_routes.c.sealed_receiver != _ERASED_RECEIVER)
    rows = conn.execute(query.with_for_update(key_share=True)).all()
    for route_id, sealed, in_use in rows:
        this_route = alert_routes.c.id == route_id
        try:
            conn.execute(update(alert_routes).where(this_route).values(sealed_receiver=with_new_key(sealed)))
        except Unavailable:
            if in_use:
                raise
            # No key opens this retired route's receiver, and nobody can enter it again.
            conn.execute(delete(alert_routes).where(this_route))
    return sum(row.in_use for row in rows)
