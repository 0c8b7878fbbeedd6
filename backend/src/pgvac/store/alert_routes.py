"""Where alerts go. A receiver is stored encrypted."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from pgvac.domain.alert_routes import MOST_ROUTES, AlertRoute
from pgvac.domain.problems import Conflict, NotFound
from pgvac.store import outbox
from pgvac.store.engine import count
from pgvac.store.schema import alert_routes


def listed(conn: Connection, hold: bool = False) -> list[AlertRoute]:
    """`hold` keeps them from being removed until the transaction ends."""
    query = select(alert_routes.c.document)
    found: list[AlertRoute] = list(conn.scalars(query.with_for_update(read=True, key_share=True) if hold else query))
    return sorted(found, key=lambda route: (route.name.casefold(), route.id))


def get(conn: Connection, route_id: str) -> tuple[AlertRoute, str]:
    """With its sealed receiver."""
    query = select(*alert_routes.c["document", "sealed_receiver"]).where(alert_routes.c.id == route_id)
    if (row := conn.execute(query).first()) is None:
        raise NotFound("There is no such alert route.", "Take ids from the list of routes.")
    return row.document, row.sealed_receiver


def add(conn: Connection, route: AlertRoute, sealed: str) -> None:
    if count(conn, select(alert_routes.c.id)) >= MOST_ROUTES:
        raise Conflict(f"There are {MOST_ROUTES} alert routes already.", "Remove one first.")
    conn.execute(insert(alert_routes).values(id=route.id, document=route, sealed_receiver=sealed))


def edit(conn: Connection, route: AlertRoute, sealed: str | None, now: datetime) -> None:
    values = {"document": route} | ({"sealed_receiver": sealed} if sealed else {})
    conn.execute(update(alert_routes).where(alert_routes.c.id == route.id).values(values))
    outbox.hurry(conn, route.id, now)


def remove(conn: Connection, route_id: str) -> None:
    conn.execute(delete(alert_routes).where(alert_routes.c.id == route_id))


def reseal(conn: Connection, again: Callable[[str], str]) -> int:
    rows = conn.execute(select(*alert_routes.c["id", "sealed_receiver"]).with_for_update(key_share=True)).all()
    for route_id, sealed in rows:
        conn.execute(update(alert_routes).where(alert_routes.c.id == route_id).values(sealed_receiver=again(sealed)))
    return len(rows)
