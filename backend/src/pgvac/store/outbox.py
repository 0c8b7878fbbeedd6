"""Messages about alerts. Each is stored with the change that it tells of, and sent afterwards by any console."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import get_args

from sqlalchemy import ColumnElement, Connection, exists, insert, or_, select, update

from pgvac.domain.alert_routes import Delivery, Event, Message, next_attempt
from pgvac.domain.alerts import Alert
from pgvac.domain.problems import Reason
from pgvac.store.engine import batches
from pgvac.store.schema import alert_routes, outbox

CLAIM = timedelta(seconds=60)
"""Well beyond an attempt. A message whose console died is free again after this."""
_HOLD = timedelta(seconds=60)
_EVENTS: tuple[Event, ...] = get_args(Event)


@dataclass(frozen=True)
class Claim:
    message: Message
    attempts: int
    created_at: datetime


def told(conn: Connection, alert_id: str) -> dict[str, Event]:
    """The latest event for each route."""
    query = select(*outbox.c["route_id", "step"]).where(outbox.c.alert_id == alert_id).order_by(outbox.c.step)
    return {route_id: _EVENTS[step] for route_id, step in conn.execute(query)}


def add(conn: Connection, alert: Alert, route_id: str, event: Event, now: datetime) -> None:
    message = Message(f"{alert.id}-{route_id}-{event}", event, alert)
    row = {"id": message.id, "alert_id": alert.id, "route_id": route_id, "step": _EVENTS.index(event)}
    conn.execute(insert(outbox).values(**row, state="pending", attempts=0, created_at=now, due_at=now, message=message))


def _ready(now: datetime) -> tuple[ColumnElement[bool], ...]:
    earlier = outbox.alias()
    overtaking = exists().where(
        earlier.c.alert_id == outbox.c.alert_id,
        earlier.c.route_id == outbox.c.route_id,
        earlier.c.step < outbox.c.step,
        earlier.c.state == "pending",
    )
    free = or_(outbox.c.claimed_until.is_(None), outbox.c.claimed_until <= now)
    return outbox.c.state == "pending", outbox.c.due_at <= now, free, ~overtaking


def waiting_routes(conn: Connection, now: datetime) -> set[str]:
    return set(conn.scalars(select(outbox.c.route_id).where(*_ready(now)).distinct()))


def claim(conn: Connection, route_id: str, now: datetime) -> Claim | None:
    query = select(*outbox.c["message", "attempts", "created_at"]).where(outbox.c.route_id == route_id, *_ready(now))
    first = query.order_by(outbox.c.due_at, outbox.c.id).limit(1).with_for_update(key_share=True, skip_locked=True)
    if (row := conn.execute(first).first()) is None:
        return None
    claimed = Claim(row.message, row.attempts + 1, row.created_at)
    taken = update(outbox).where(outbox.c.id == claimed.message.id)
    conn.execute(taken.values(attempts=claimed.attempts, claimed_until=now + CLAIM))
    return claimed


def settle(conn: Connection, claimed: Claim, error: Reason | None, now: datetime) -> None:
    settled = update(outbox).where(outbox.c.id == claimed.message.id).values(error=error, claimed_until=None)
    if error is None:
        conn.execute(settled.values(state="sent"))
        return
    # A console that overstayed its claim must not undo the work of the next.
    own = settled.where(outbox.c.state == "pending", outbox.c.attempts == claimed.attempts)
    due_at = next_attempt(claimed.attempts, claimed.created_at, now)
    conn.execute(own.values(due_at=due_at) if due_at else own.values(state="failed"))


def hurry(conn: Connection, route_id: str, now: datetime) -> None:
    conn.execute(update(outbox).where(outbox.c.route_id == route_id, outbox.c.state == "pending").values(due_at=now))


def hold(conn: Connection, alert_id: str, now: datetime) -> None:
    """Puts off retries for a while. They are not dropped: one may have arrived, and its end must then be told."""
    soon = outbox.c.alert_id == alert_id, outbox.c.state == "pending", outbox.c.due_at < now + _HOLD
    conn.execute(update(outbox).where(*soon).values(due_at=now + _HOLD))


def of_alerts(conn: Connection, alert_ids: Sequence[str]) -> dict[str, list[Delivery]]:
    names = {route.id: route.name for route in conn.scalars(select(alert_routes.c.document))}
    query = select(*outbox.c["alert_id", "route_id", "step", "state", "attempts", "error"])
    found = defaultdict(list)
    for some in batches(alert_ids):
        rows = conn.execute(query.where(outbox.c.alert_id.in_(some)).order_by(outbox.c.route_id, outbox.c.step))
        for alert_id, route_id, step, state, attempts, error in rows:
            found[alert_id].append(Delivery(route_id, names[route_id], _EVENTS[step], state, attempts, error))
    return found
