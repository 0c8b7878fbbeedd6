"""An alert is a condition that has lasted. Every finding rule can raise one, and so can two rules of pgvac's own."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pgvac.domain.diagnosis.findings import RULE_IDS

ALERT_RULES = (*RULE_IDS, "failed_job", "lost_monitoring")
# The API and the store check a rule against the registry, which a type checker cannot read.
if TYPE_CHECKING:
    AlertRule = str
else:
    AlertRule = Literal[ALERT_RULES]
AlertSeverity = Literal["warning", "critical"]
DEFAULT_RULES = ("wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring", "late_expiry")
"""A route that names no rules gets these, and whatever else is critical."""


@dataclass(frozen=True, kw_only=True)
class AlertCondition:
    key: str
    """Identifies the condition for as long as it lasts."""
    rule: AlertRule
    severity: AlertSeverity
    title: str
    details: tuple[str, ...]
    path: str
    """The path of the console's screen that shows the condition."""
    snoozed: bool = False
    advice: bool = False
    """Whether its finding is only advice. That is sent as a warning, and only to the routes that name its rule."""
    databases: tuple[str, ...] = ()
    """The databases of the tables that the condition is about."""
    seen_despite: tuple[str, ...] = ()
    """The ids of the server's blind spots when the alert started. They evidently do not hide the condition."""

    def is_named_in(self, rules: tuple[AlertRule, ...]) -> bool:
        """`lock_chain` stands for sessions piling up, and not for one statement that waits."""
        return self.rule in rules and (self.rule != "lock_chain" or self.severity == "critical")


@dataclass(frozen=True, kw_only=True)
class Alert(AlertCondition):
    id: str
    server_id: str
    server_name: str
    started_at: datetime
    ended_at: datetime | None
    """Null while the alert is firing. A failed job is a single event, so its alert ends as it starts."""
    silenced: bool
    downgrades: int = 0
    """How many times it has gone from critical back to a warning."""

    @property
    def condition(self) -> AlertCondition:
        return AlertCondition(**{field.name: getattr(self, field.name) for field in fields(AlertCondition)})


@dataclass(frozen=True)
class Silence:
    id: str
    server_id: str | None
    """Null means every server."""
    rule: AlertRule | None
    """Null means every rule."""
    reason: str
    until: datetime
    created_by: str

    def covers(self, server_id: str, rule: AlertRule) -> bool:
        return self.server_id in (None, server_id) and self.rule in (None, rule)
