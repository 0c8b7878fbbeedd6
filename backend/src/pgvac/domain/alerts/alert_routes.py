"""Where alerts go, and the messages on their way there."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import urlsplit

from pgvac.domain.alerts.alerts import Alert, AlertRule, AlertSeverity
from pgvac.domain.problems import Reason

Event = Literal["warning", "critical", "resolved"]
"""A route hears of an alert at most once for each, in this order."""
DeliveryState = Literal["pending", "sent", "failed"]
MOST_ROUTES = 100
GIVEN_UP_AFTER = timedelta(hours=24)
_LONGEST_PAUSE_S = 300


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


def shown(receiver: Receiver) -> str:
    """The rest of a URL is often its secret."""
    return ", ".join(receiver.recipients) if isinstance(receiver, Mail) else urlsplit(receiver.url).hostname or ""


def leads_elsewhere(before: Receiver, after: Receiver) -> bool:
    """A new secret, password or mail server reaches the same people."""
    if isinstance(before, Mail) and isinstance(after, Mail):
        return {*before.recipients}.isdisjoint(after.recipients)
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
    """Empty for every server."""
    configured: bool = False
    """It comes from the configuration file."""

    @property
    def label(self) -> str:
        return f"alert route {self.name} ({self.kind} to {self.to})"

    def wants(self, alert: Alert) -> bool:
        return (
            alert.rule in self.rules
            and self.least_severity in ("warning", alert.severity)
            and (not self.server_ids or alert.server_id in self.server_ids)
        )


@dataclass(frozen=True)
class Message:
    id: str
    """The same at every attempt, so that a receiver can drop a repeat."""
    event: Event
    alert: Alert
    """As it was then."""
    reached: tuple[str, ...] = ()
    """The recipients for whom a mail server has taken it."""
    refused: dict[str, str] = field(default_factory=dict)
    """Those whom it has refused for good, with its answer."""

    def is_settled_for(self, recipient: str) -> bool:
        return recipient in self.reached or recipient in self.refused


@dataclass(frozen=True)
class DeliveryAttempt:
    """What came of one try at sending a message."""

    error: Reason | None = None
    final: bool = False
    """Another would get the same answer."""
    wait_s: float = 0
    """The receiver asks to be left alone for this long."""
    reached: tuple[str, ...] = ()
    refused: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Delivery:
    route_id: str
    route_name: str
    event: Event
    state: DeliveryState
    attempts: int
    error: Reason | None
    """Of the last attempt."""


def next_attempt(attempts: int, created_at: datetime, firing: bool, now: datetime) -> datetime | None:
    if not firing and now - created_at >= GIVEN_UP_AFTER:
        return None
    return now + timedelta(seconds=min(2 ** min(attempts, 16), _LONGEST_PAUSE_S))
