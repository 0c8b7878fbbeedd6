"""A route sends the alerts that match it to a receiver. A message tells one route of one event of an alert."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from pgvac.domain.alerts.alerts import Alert, AlertCondition, AlertRule, AlertSeverity
from pgvac.domain.problems import Reason

AlertEvent = Literal["warning", "critical", "resolved"]
"""A route gets each event of an alert at most once, in this order, unless the alert comes back to it after its end.

That happens on a route for critical alerts, for which an alert ends whenever it becomes a warning.
"""
OtherRules = Literal["none", "critical", "warning"]
DeliveryState = Literal["pending", "sent", "failed"]
MAX_ROUTES = 100
GIVE_UP_AFTER = timedelta(hours=24)
_MAX_RETRY_PAUSE_S = 300


@dataclass(frozen=True)
class Slack:
    kind: Literal["slack"]
    url: str = field(repr=False)


@dataclass(frozen=True)
class PagerDuty:
    kind: Literal["pagerduty"]
    url: str
    routing_key: str = field(repr=False)


@dataclass(frozen=True)
class Webhook:
    kind: Literal["webhook"]
    url: str = field(repr=False)
    secret: str = field(repr=False)


@dataclass(frozen=True)
class Mail:
    kind: Literal["mail"]
    host: str
    port: int
    security: Literal["starttls", "tls", "none"]
    user: str | None
    password: str | None = field(repr=False)
    sender: str
    recipients: tuple[str, ...]


Receiver = Slack | PagerDuty | Webhook | Mail


def public_address(receiver: Receiver) -> str:
    """Returns a mail's recipients, or only the host of a URL, whose path is often a secret."""
    return ", ".join(receiver.recipients) if isinstance(receiver, Mail) else urlsplit(receiver.url).hostname or ""


def reaches_other_people(before: Receiver, after: Receiver) -> bool:
    """A receiver with only a new signing secret, password or mail server still reaches the same people."""
    if isinstance(before, Mail) and isinstance(after, Mail):
        return set(before.recipients).isdisjoint(after.recipients)
    if isinstance(before, Webhook) and isinstance(after, Webhook):
        return before.url != after.url
    return before != after


@dataclass(frozen=True)
class AlertRoute:
    id: str
    name: str
    kind: Literal["slack", "pagerduty", "webhook", "mail"]
    to: str
    """The receiver's host, or the mail's recipients."""
    rules: tuple[AlertRule, ...]
    least_severity: AlertSeverity
    server_ids: tuple[str, ...]
    """Empty means every server."""
    configured: bool = False
    """True if the route comes from the configuration file."""
    other_rules: OtherRules = "none"
    """The least severity that the route gets from any rule that is not in `rules`, such as one of a later release."""

    @property
    def label(self) -> str:
        return f"alert route {self.name} ({self.kind} to {self.to})"

    def matches(self, server_id: str, condition: AlertCondition) -> bool:
        if self.server_ids and server_id not in self.server_ids:
            return False
        by_severity = self.other_rules in ("warning", condition.severity) and not condition.advice
        return self.least_severity in ("warning", condition.severity) and (
            by_severity or condition.is_named_in(self.rules)
        )


@dataclass(frozen=True)
class AlertMessage:
    id: str
    """It is the same at every attempt, so that a receiver can drop a repeat."""
    event: AlertEvent
    alert: Alert
    """The alert as it was at the time of the event."""
    reached: tuple[str, ...] = ()
    """The recipients for whom the mail server has accepted the message."""
    refused: dict[str, str] = field(default_factory=dict)
    """The recipients whom the mail server has refused permanently, each with its answer."""

    def is_settled_for(self, recipient: str) -> bool:
        return recipient in self.reached or recipient in self.refused


@dataclass(frozen=True)
class DeliveryAttempt:
    error: Reason | None = None
    final: bool = False
    """True if another attempt would get the same answer."""
    wait_s: float = 0
    """The pause that the receiver asked for with Retry-After."""
    reached: tuple[str, ...] = ()
    refused: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Delivery:
    """How far one message has got."""

    route_id: str
    route_name: str
    event: AlertEvent
    state: DeliveryState
    attempts: int
    error: Reason | None
    """Why the last attempt failed."""


@dataclass(frozen=True)
class RouteFailure:
    undelivered: int
    """How many messages are being retried, or were given up since the last one that was sent."""
    retrying: bool
    since: datetime
    """When the oldest of those messages was queued."""
    error: Reason


def delivery_per_route(deliveries: Sequence[Delivery]) -> list[Delivery]:
    """Picks the message that sums up each route: its latest with an error, else its first unsent, else its last.

    `deliveries` are those of one alert, with each route's in the order of their events.
    """
    summary = []
    for route_id in dict.fromkeys(delivery.route_id for delivery in deliveries):
        of_route = [delivery for delivery in deliveries if delivery.route_id == route_id]
        unsent = [delivery for delivery in of_route if delivery.state != "sent"]
        with_error = [delivery for delivery in unsent if delivery.error]
        summary.append((with_error[-1:] or unsent or of_route[-1:])[0])
    return summary


def next_attempt_at(attempts: int, created_at: datetime, firing: bool, now: datetime) -> datetime | None:
    """The pause doubles with each attempt. Returns None, to give up, once the alert has ended and a day has passed."""
    if not firing and now - created_at >= GIVE_UP_AFTER:
        return None
    return now + timedelta(seconds=min(2**attempts, _MAX_RETRY_PAUSE_S))
