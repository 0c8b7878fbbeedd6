"""Decides when alerts start, change their severity, and end. Each of those must last for the delay first."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.alerts.alerts import Alert, AlertCondition, AlertSeverity

AlertLevel = tuple[str, AlertSeverity]
"""A condition's key, and a severity that it reaches. A critical condition reaches both."""


@dataclass(frozen=True)
class DebouncedAlerts:
    firing: list[AlertCondition]
    ended_keys: set[str]
    changing_since: dict[AlertLevel, datetime]
    """Since when a level has been reached by a condition and not by its alert, or the other way round."""


def _levels(conditions: Iterable[AlertCondition]) -> set[AlertLevel]:
    return {(condition.key, severity) for condition in conditions for severity in ("warning", condition.severity)}


def debounce(
    conditions: Sequence[AlertCondition],
    hidden_keys: Collection[str],
    firing_alerts: Sequence[Alert],
    changing_since: Mapping[AlertLevel, datetime],
    now: datetime,
    delay: timedelta,
) -> DebouncedAlerts:
    """The condition of a firing alert in `hidden_keys` is assumed to last."""
    stored = {alert.key: alert.condition for alert in firing_alerts}
    present = {key: stored[key] for key in hidden_keys} | {condition.key: condition for condition in conditions}
    stored_levels = _levels(stored.values())
    changing = {level: min(changing_since.get(level, now), now) for level in _levels(present.values()) ^ stored_levels}
    changed = {level for level, since in changing.items() if now - since >= delay}
    levels = stored_levels ^ changed

    firing = []
    for key, condition in (stored | present).items():
        if (key, "warning") not in levels or (key not in present and (key, "critical") not in changed):
            continue
        severity: AlertSeverity = "critical" if (key, "critical") in levels else "warning"
        # Until a new severity has lasted, the alert also keeps the words of its old one.
        is_waiting = condition.severity != severity and key in stored and stored[key].severity == severity
        firing.append(stored[key] if is_waiting else replace(condition, severity=severity))
    return DebouncedAlerts(
        firing=firing,
        ended_keys={key for key in stored if (key, "warning") not in levels},
        changing_since={level: since for level, since in changing.items() if level not in changed},
    )
