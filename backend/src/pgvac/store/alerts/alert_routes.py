"""Where alerts go. A receiver is stored encrypted.

One that is removed or replaced stays, as a removed route, until it has heard the end of its alerts.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from pgvac.domain.alerts.alert_routes import MOST_ROUTES, AlertRoute
from pgvac.domain.problems import Conflict, NotFound, Unavailable
from pgvac.store.alerts import outbox
from pgvac.store.db.engine import count
from pgvac.store.db.schema import alert_routes

_IN_USE = alert_routes.c.removed_at.is_(None)
_NO_ROUTE = "There is no such alert route.", "Take ids from the list of routes."


def listed(conn: Connection, hold: bool = False) -> list[AlertRoute]:
    """`hold` keeps them from being removed until the transaction ends."""
    query = select(alert_routes.c.document).where(_IN_USE)
    found: list[AlertRoute] = list(conn.scalars(query.with_for_update(read=True, key_share=True) if hold else query))
    return sorted(found, key=lambda route: (route.name.casefold(), route.id))


def get(conn: Connection, route_id: str) -> tuple[AlertRoute, str]:
    """With its sealed receiver."""
    query = select(*alert_routes.c["document", "sealed_receiver"]).where(alert_routes.c.id == route_id, _IN_USE)
    if (row := conn.execute(query).first()) is None:
        raise NotFound(*_NO_ROUTE)
    return row.document, row.sealed_receiver


def sealed_receiver(conn: Connection, route_id: str) -> str:
    """Of a removed route too."""
    sealed: str | None = conn.scalar(select(alert_routes.c.sealed_receiver).where(alert_routes.c.id == route_id))
    if sealed is None:
        raise NotFound(*_NO_ROUTE)
    return sealed


def add(conn: Connection, route: AlertRoute, sealed: str) -> None:
    if count(conn, select(alert_routes.c.id).where(_IN_USE)) >= MOST_ROUTES:
        raise Conflict(f"There are {MOST_ROUTES} alert routes already.", "Remove one first.")
    conn.execute(insert(alert_routes).values(id=route.id, document=route, sealed_receiver=sealed))


def _retire(conn: Connection, route_id: str, label: str) -> None:
    # No alert may end, unheard by the heir, while it is being made.
    conn.execute(select(alert_routes.c.id).where(alert_routes.c.id == route_id).with_for_update())
    route, sealed = get(conn, route_id)
    heir = replace(route, id=secrets.token_hex(8), name=f"{route.name} ({label})")
    row = {"id": heir.id, "document": heir, "sealed_receiver": sealed, "removed_at": func.current_timestamp()}
    conn.execute(insert(alert_routes).values(row))
    outbox.hand_on(conn, route_id, heir.id)
    forget_removed(conn)


def forget_removed(conn: Connection) -> None:
    conn.execute(delete(alert_routes).where(~_IN_USE, ~outbox.is_awaited()))


def edit(conn: Connection, route: AlertRoute, sealed: str | None, now: datetime, elsewhere: bool = False) -> None:
    """A receiver that is `elsewhere` than the one before gets the alerts that are firing."""
    if elsewhere:
        _retire(conn, route.id, "former receiver")
    values = {"document": route, "not_before": None} | ({"sealed_receiver": sealed} if sealed else {})
    conn.execute(update(alert_routes).where(alert_routes.c.id == route.id).values(values))
    outbox.hurry(conn, route.id, now)


def remove(conn: Connection, route_id: str) -> None:
    _retire(conn, route_id, "removed")
    conn.execute(delete(alert_routes).where(alert_routes.c.id == route_id))


def reseal(conn: Connection, again: Callable[[str], str]) -> int:
    """Gives the number of routes in use."""
    query = select(alert_routes.c.id, alert_routes.c.sealed_receiver, _IN_USE.label("in_use"))
    rows = conn.execute(query.with_for_update(key_share=True)).all()
    for route_id, sealed, in_use in rows:
        this = alert_routes.c.id == route_id
        try:
            conn.execute(update(alert_routes).where(this).values(sealed_receiver=again(sealed)))
        except Unavailable:
            if in_use:
                raise
            # Nothing can be sent to it, and nobody could enter its receiver again.
            conn.execute(delete(alert_routes).where(this))
    return sum(row.in_use for row in rows)
