"""Messages about alerts. Each is stored with the change that it tells of, and sent afterwards by any console."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import get_args

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, or_, select, update

from pgvac.domain.alerts.alert_routes import (
    GIVEN_UP_AFTER,
    Delivery,
    DeliveryAttempt,
    DeliveryState,
    Event,
    Message,
    next_attempt,
)
from pgvac.domain.alerts.alerts import Alert
from pgvac.store.db.engine import batches
from pgvac.store.db.schema import alert_routes, alerts, outbox

CLAIM = timedelta(seconds=60)
"""It is renewed during a long attempt. A message whose console died is free again after this."""
_HOLD = timedelta(seconds=60)
_EVENTS: tuple[Event, ...] = get_args(Event)
# A mail that has reached some of its recipients is in state `partly`, and holds up later ones only for the rest.
_UNSENT = "pending", "partly"
_WAITING = outbox.c.state.in_(_UNSENT)
_FIRING = exists().where(alerts.c.id == outbox.c.alert_id, alerts.c.ended_at.is_(None))


@dataclass(frozen=True)
class Claim:
    route_id: str
    message: Message
    attempts: int
    created_at: datetime
    earlier: Sequence[Message]
    """About the same alert, and still on their way to some recipients."""


def told(conn: Connection, alert_id: str) -> dict[str, Event]:
    """The latest event for each route."""
    query = select(*outbox.c["route_id", "step"]).where(outbox.c.alert_id == alert_id).order_by(outbox.c.step)
    return {route_id: _EVENTS[step] for route_id, step in conn.execute(query)}


def _id(alert_id: str, route_id: str, event: Event) -> str:
    return f"{alert_id}-{route_id}-{event}"


def add(conn: Connection, alert: Alert, route_id: str, event: Event, now: datetime) -> None:
    message = Message(_id(alert.id, route_id, event), event, alert)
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
    resting = exists().where(alert_routes.c.id == outbox.c.route_id, alert_routes.c.not_before > now)
    return _WAITING, outbox.c.due_at <= now, free, ~overtaking, ~resting


def waiting_routes(conn: Connection, now: datetime) -> set[str]:
    return set(conn.scalars(select(outbox.c.route_id).where(*_ready(now)).distinct()))


def claim(conn: Connection, route_id: str, now: datetime) -> Claim | None:
    query = select(*outbox.c["message", "attempts", "created_at"]).where(outbox.c.route_id == route_id, *_ready(now))
    first = query.order_by(outbox.c.due_at, outbox.c.id).limit(1).with_for_update(key_share=True, skip_locked=True)
    if (row := conn.execute(first).first()) is None:
        return None
    same = outbox.c.alert_id == row.message.alert.id, outbox.c.route_id == route_id
    earlier = select(outbox.c.message).where(*same, _WAITING, outbox.c.step < _EVENTS.index(row.message.event))
    claimed = Claim(route_id, row.message, row.attempts + 1, row.created_at, conn.scalars(earlier).all())
    taken = update(outbox).where(outbox.c.id == claimed.message.id)
    conn.execute(taken.values(attempts=claimed.attempts, claimed_until=now + CLAIM))
    return claimed


def _own(claimed: Claim) -> tuple[ColumnElement[bool], ...]:
    """A console that overstayed its claim must not undo the work of the next."""
    return outbox.c.id == claimed.message.id, _WAITING, outbox.c.attempts == claimed.attempts


def renew(conn: Connection, claimed: Claim, now: datetime) -> None:
    held = update(outbox).where(*_own(claimed), outbox.c.claimed_until.is_not(None))
    conn.execute(held.values(claimed_until=now + CLAIM))


def settle(conn: Connection, claimed: Claim, attempt: DeliveryAttempt, now: datetime) -> None:
    was = claimed.message
    message = replace(was, reached=was.reached + attempt.reached, refused=was.refused | attempt.refused)
    settled = update(outbox).values(error=attempt.error, claimed_until=None, message=message)
    if attempt.error is None:
        conn.execute(settled.where(outbox.c.id == message.id).values(state="sent"))
        return
    if attempt.wait_s:
        rest = timedelta(seconds=min(attempt.wait_s, GIVEN_UP_AFTER.total_seconds()))
        conn.execute(update(alert_routes).where(alert_routes.c.id == claimed.route_id).values(not_before=now + rest))
    firing = bool(conn.scalar(select(_FIRING).select_from(outbox).where(outbox.c.id == message.id)))
    own = settled.where(*_own(claimed))
    if not attempt.final and (due_at := next_attempt(claimed.attempts, claimed.created_at, firing, now)):
        conn.execute(own.values(state="partly" if message.reached else "pending", due_at=due_at))
    else:
        conn.execute(own.values(state="failed"))


def hurry(conn: Connection, route_id: str, now: datetime) -> None:
    """Those that were given up get another chance too, unless they are old news."""
    later, own = outbox.alias(), outbox.c.route_id == route_id
    overtaken = exists().where(
        later.c.alert_id == outbox.c.alert_id,
        later.c.route_id == route_id,
        later.c.step > outbox.c.step,
        later.c.state.in_(("sent", "partly")),
    )
    news = or_(_FIRING, outbox.c.created_at > now - GIVEN_UP_AFTER)
    for message in conn.scalars(
        select(outbox.c.message).where(own, outbox.c.state == "failed", news, ~overtaken)
    ).all():
        again = {"state": "partly" if message.reached else "pending", "message": replace(message, refused={})}
        conn.execute(update(outbox).where(outbox.c.id == message.id).values(again))
    conn.execute(update(outbox).where(own, _WAITING).values(due_at=now))


def hand_on(conn: Connection, route_id: str, heir_id: str) -> None:
    """The heir is to hear the end of each alert that the route has heard of. The route forgets those that fire."""
    own, end = outbox.c.route_id == route_id, outbox.alias()
    untold = exists().where(
        end.c.alert_id == outbox.c.alert_id,
        end.c.route_id == route_id,
        end.c.step == _EVENTS.index("resolved"),
        end.c.state.in_(_UNSENT),
    )
    heard: set[str] = set()
    for row in conn.execute(select(outbox).where(own, or_(_FIRING, untold)).order_by(outbox.c.step)).all():
        message = replace(row.message, id=_id(row.alert_id, heir_id, row.message.event))
        copy = row._asdict() | {"id": message.id, "route_id": heir_id, "message": message, "claimed_until": None}
        if message.event == "resolved":
            if row.alert_id in heard:
                conn.execute(insert(outbox).values(copy))
        elif row.state == "sent" or message.reached or row.claimed_until:
            heard.add(row.alert_id)
            conn.execute(insert(outbox).values(copy | {"state": "sent", "error": None}))
    conn.execute(delete(outbox).where(own, _FIRING))


def is_awaited() -> ColumnElement[bool]:
    """Of a route: it has a message to send, or has heard of an alert that still fires."""
    return exists().where(outbox.c.route_id == alert_routes.c.id, or_(_WAITING, _FIRING))


def hold(conn: Connection, alert_id: str, now: datetime) -> None:
    """Puts off retries for a while. They are not dropped: one may have arrived, and its end must then be told."""
    soon = outbox.c.alert_id == alert_id, _WAITING, outbox.c.due_at < now + _HOLD
    conn.execute(update(outbox).where(*soon).values(due_at=now + _HOLD))


def of_alerts(conn: Connection, alert_ids: Sequence[str]) -> dict[str, list[Delivery]]:
    names = {route.id: route.name for route in conn.scalars(select(alert_routes.c.document))}
    query = select(*outbox.c["alert_id", "route_id", "step", "state", "attempts", "error"])
    found = defaultdict(list)
    for some in batches(alert_ids):
        rows = conn.execute(query.where(outbox.c.alert_id.in_(some)).order_by(outbox.c.route_id, outbox.c.step))
        for alert_id, route_id, step, state, attempts, error in rows:
            shown: DeliveryState = "pending" if state == "partly" else state
            found[alert_id].append(Delivery(route_id, names[route_id], _EVENTS[step], shown, attempts, error))
    return found
