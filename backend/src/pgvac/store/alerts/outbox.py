"""The outbox holds every message about an alert, sent or not. Any console that shares the store may send one.

A row's `step` orders the messages of one alert to one route. It is the position of its event in AlertEvent, and goes
round again after each downgrade of the alert. Its state is `pending`, `sent`, `failed` or `partly`.
`partly` is a mail that has reached some recipients, and it delays later messages only for the others.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import get_args

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, or_, select, update

from pgvac.domain.alerts.alert_routes import (
    GIVE_UP_AFTER,
    AlertEvent,
    AlertMessage,
    Delivery,
    DeliveryAttempt,
    DeliveryState,
    RouteFailure,
    next_attempt_at,
)
from pgvac.domain.alerts.alerts import Alert
from pgvac.store.db.engine import batches
from pgvac.store.db.schema import alert_routes, alerts, outbox

CLAIM_DURATION = timedelta(seconds=60)
"""If a console dies while sending, another may claim the message after this. A long attempt renews its claim."""
_POSTPONEMENT = timedelta(seconds=60)
_EVENTS: tuple[AlertEvent, ...] = get_args(AlertEvent)
_WAITING_STATES = "pending", "partly"
_IS_WAITING = outbox.c.state.in_(_WAITING_STATES)
_ALERT_IS_FIRING = exists().where(alerts.c.id == outbox.c.alert_id, alerts.c.ended_at.is_(None))
_other = outbox.alias()
_SAME_ALERT_AND_ROUTE = _other.c.alert_id == outbox.c.alert_id, _other.c.route_id == outbox.c.route_id
ROUTE_HAS_MESSAGES = exists().where(outbox.c.route_id == alert_routes.c.id)
ROUTE_NEEDS_RECEIVER = ROUTE_HAS_MESSAGES.where(or_(_IS_WAITING, _ALERT_IS_FIRING))
"""The route has a message to send, or has received an alert that is still firing."""


@dataclass(frozen=True)
class Claim:
    """One console's exclusive right to send a message."""

    route_id: str
    message: AlertMessage
    attempts: int
    created_at: datetime
    earlier: Sequence[AlertMessage]
    """The alert's earlier messages that some recipients have not yet received."""


def _message_id(alert: Alert, route_id: str, event: AlertEvent) -> str:
    return f"{alert.id}-{route_id}-{event}" + (f"-{alert.downgrades}" if alert.downgrades else "")


def _step_of(message: AlertMessage) -> int:
    return message.alert.downgrades * len(_EVENTS) + _EVENTS.index(message.event)


def _event_at(step: int) -> AlertEvent:
    return _EVENTS[step % len(_EVENTS)]


def _waiting_state(message: AlertMessage) -> str:
    return "partly" if message.reached else "pending"


def latest_event_by_route(conn: Connection, alert_id: str) -> dict[str, AlertEvent]:
    query = select(*outbox.c["route_id", "step"]).where(outbox.c.alert_id == alert_id).order_by(outbox.c.step)
    return {route_id: _event_at(step) for route_id, step in conn.execute(query)}


def add(conn: Connection, alert: Alert, route_id: str, event: AlertEvent, now: datetime) -> None:
    message = AlertMessage(_message_id(alert, route_id, event), event, alert)
    row = {"id": message.id, "alert_id": alert.id, "route_id": route_id, "step": _step_of(message)}
    conn.execute(insert(outbox).values(**row, state="pending", attempts=0, created_at=now, due_at=now, message=message))


def _is_due(now: datetime) -> tuple[ColumnElement[bool], ...]:
    earlier_is_pending = exists().where(
        *_SAME_ALERT_AND_ROUTE, _other.c.step < outbox.c.step, _other.c.state == "pending"
    )
    is_unclaimed = or_(outbox.c.claimed_until.is_(None), outbox.c.claimed_until <= now)
    route_is_paused = exists().where(alert_routes.c.id == outbox.c.route_id, alert_routes.c.not_before > now)
    return _IS_WAITING, outbox.c.due_at <= now, is_unclaimed, ~earlier_is_pending, ~route_is_paused


def routes_with_due_messages(conn: Connection, now: datetime) -> set[str]:
    return set(conn.scalars(select(outbox.c.route_id).where(*_is_due(now)).distinct()))


def claim_next(conn: Connection, route_id: str, now: datetime) -> Claim | None:
    due = select(*outbox.c["message", "attempts", "created_at"]).where(outbox.c.route_id == route_id, *_is_due(now))
    first = due.order_by(outbox.c.due_at, outbox.c.id).limit(1).with_for_update(key_share=True, skip_locked=True)
    if (row := conn.execute(first).first()) is None:
        return None
    message: AlertMessage = row.message
    earlier = select(outbox.c.message).where(
        outbox.c.alert_id == message.alert.id,
        outbox.c.route_id == route_id,
        outbox.c.step < _step_of(message),
        _IS_WAITING,
    )
    claim = Claim(route_id, message, row.attempts + 1, row.created_at, conn.scalars(earlier).all())
    claimed = {"attempts": claim.attempts, "claimed_until": now + CLAIM_DURATION}
    conn.execute(update(outbox).where(outbox.c.id == message.id).values(claimed))
    return claim


def _is_still_claimed(claim: Claim) -> tuple[ColumnElement[bool], ...]:
    """A console whose claim has lapsed must not overwrite the work of the next, which has counted another attempt."""
    return outbox.c.id == claim.message.id, _IS_WAITING, outbox.c.attempts == claim.attempts


def renew_claim(conn: Connection, claim: Claim, now: datetime) -> None:
    claimed = update(outbox).where(*_is_still_claimed(claim), outbox.c.claimed_until.is_not(None))
    conn.execute(claimed.values(claimed_until=now + CLAIM_DURATION))


def record_attempt(conn: Connection, claim: Claim, attempt: DeliveryAttempt, now: datetime) -> None:
    before = claim.message
    message = replace(before, reached=before.reached + attempt.reached, refused=before.refused | attempt.refused)
    result = update(outbox).values(error=attempt.error, claimed_until=None, message=message)
    if attempt.error is None:
        conn.execute(result.where(outbox.c.id == message.id).values(state="sent"))
        return
    if attempt.wait_s:
        pause = timedelta(seconds=min(attempt.wait_s, GIVE_UP_AFTER.total_seconds()))
        conn.execute(update(alert_routes).where(alert_routes.c.id == claim.route_id).values(not_before=now + pause))
    firing = bool(conn.scalar(select(_ALERT_IS_FIRING).select_from(outbox).where(outbox.c.id == message.id)))
    result = result.where(*_is_still_claimed(claim))
    if not attempt.final and (due_at := next_attempt_at(claim.attempts, claim.created_at, firing, now)):
        conn.execute(result.values(state=_waiting_state(message), due_at=due_at))
    else:
        conn.execute(result.values(state="failed"))


def retry_now(conn: Connection, route_id: str, now: datetime) -> None:
    """Makes a route's waiting messages due. Failed ones are retried too, unless they are out of date."""
    of_route = outbox.c.route_id == route_id
    later_was_sent = exists().where(
        *_SAME_ALERT_AND_ROUTE, _other.c.step > outbox.c.step, _other.c.state.in_(("sent", "partly"))
    )
    is_recent = or_(_ALERT_IS_FIRING, outbox.c.created_at > now - GIVE_UP_AFTER)
    failed = select(outbox.c.message).where(of_route, outbox.c.state == "failed", is_recent, ~later_was_sent)
    for message in conn.scalars(failed).all():
        requeued = {"state": _waiting_state(message), "message": replace(message, refused={})}
        conn.execute(update(outbox).where(outbox.c.id == message.id).values(requeued))
    conn.execute(update(outbox).where(of_route, _IS_WAITING).values(due_at=now))


def postpone_retries(conn: Connection, alert_id: str, now: datetime) -> None:
    """The messages are not dropped, because one may have arrived, and its route must then get the alert's end."""
    due_soon = outbox.c.alert_id == alert_id, _IS_WAITING, outbox.c.due_at < now + _POSTPONEMENT
    conn.execute(update(outbox).where(*due_soon).values(due_at=now + _POSTPONEMENT))


def transfer_to_retired_route(conn: Connection, route_id: str, retired_id: str) -> None:
    """Gives the retired route each alert that its receiver got, and whose end it has not yet been sent.

    The route itself forgets the alerts that are firing, so that a new receiver gets them.
    """
    of_route = outbox.c.route_id == route_id
    end_is_waiting = exists().where(
        *_SAME_ALERT_AND_ROUTE,
        _other.c.step % len(_EVENTS) == _EVENTS.index("resolved"),
        _other.c.state.in_(_WAITING_STATES),
    )
    unfinished = select(outbox).where(of_route, or_(_ALERT_IS_FIRING, end_is_waiting))
    received_alert_ids: set[str] = set()
    for row in conn.execute(unfinished.order_by(outbox.c.step)).all():
        message = replace(row.message, id=_message_id(row.message.alert, retired_id, row.message.event))
        copy = row._asdict() | {"id": message.id, "route_id": retired_id, "message": message, "claimed_until": None}
        if message.event == "resolved":
            if row.alert_id in received_alert_ids:
                conn.execute(insert(outbox).values(copy))
        # A message that is being sent right now may well arrive.
        elif row.state == "sent" or message.reached or row.claimed_until:
            received_alert_ids.add(row.alert_id)
            conn.execute(insert(outbox).values(copy | {"state": "sent", "error": None}))
    conn.execute(delete(outbox).where(of_route, _ALERT_IS_FIRING))


def transfer_history(conn: Connection, route_id: str, retired_id: str) -> None:
    """Keeps the record of what a route was sent from being deleted along with the route."""
    already_transferred = exists().where(_other.c.alert_id == outbox.c.alert_id, _other.c.route_id == retired_id)
    of_route = outbox.c.route_id == route_id
    conn.execute(update(outbox).where(of_route, outbox.c.state == "partly").values(state="failed"))
    finished = conn.scalars(select(outbox.c.id).where(of_route, ~_IS_WAITING, ~already_transferred)).all()
    for batch in batches(finished):
        conn.execute(update(outbox).where(outbox.c.id.in_(batch)).values(route_id=retired_id))


def deliveries_by_alert(conn: Connection, alert_ids: Sequence[str]) -> dict[str, list[Delivery]]:
    route_names = {route.id: route.name for route in conn.scalars(select(alert_routes.c.document))}
    query = select(*outbox.c["alert_id", "route_id", "step", "state", "attempts", "error"])
    deliveries = defaultdict(list)
    for batch in batches(alert_ids):
        for row in conn.execute(query.where(outbox.c.alert_id.in_(batch)).order_by(outbox.c.route_id, outbox.c.step)):
            state: DeliveryState = "pending" if row.state == "partly" else row.state
            deliveries[row.alert_id].append(
                Delivery(row.route_id, route_names[row.route_id], _event_at(row.step), state, row.attempts, row.error)
            )
    return deliveries


def failures_by_route(conn: Connection) -> dict[str, RouteFailure]:
    """A route is failing if a message is being retried, or was given up and no later one has been sent."""
    sent = select(outbox.c.route_id, func.max(outbox.c.created_at).label("latest")).where(outbox.c.state == "sent")
    last_sent = sent.group_by(outbox.c.route_id).subquery()
    not_superseded = or_(_IS_WAITING, last_sent.c.latest.is_(None), outbox.c.created_at >= last_sent.c.latest)
    query = (
        select(*outbox.c["route_id", "state", "created_at", "error"])
        .outerjoin(last_sent, last_sent.c.route_id == outbox.c.route_id)
        .where(outbox.c.state != "sent", outbox.c.error.is_not(None), not_superseded)
        .order_by(outbox.c.route_id, outbox.c.created_at)
    )
    failures = {}
    for route_id, group in groupby(conn.execute(query), lambda row: row.route_id):
        rows = list(group)
        # The oldest waiting message has the cause. A later one may only say that it waits for that one.
        waiting = next((row for row in rows if row.state in _WAITING_STATES), None)
        failures[route_id] = RouteFailure(
            len(rows), waiting is not None, rows[0].created_at, (waiting or rows[-1]).error
        )
    return failures
