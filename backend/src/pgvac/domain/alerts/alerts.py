"""Decides which conditions are worth an alert, and when each alert starts and ends."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args

from pgvac.domain.changes.expiry import DueChange
from pgvac.domain.diagnosis.diagnosis import MAX_FINDINGS_PER_RULE, Diagnosis, Snooze, snooze_of
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.findings import late_expiry
from pgvac.domain.jobs.jobs import Job, Step
from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import (
    Server,
    require_capabilities,
    state_of,
    why_activity_incomplete,
    why_vacuums_incomplete,
)

AlertRule = Literal["wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring", "late_expiry"]
AlertSeverity = Literal["warning", "critical"]
ALERT_RULES: tuple[AlertRule, ...] = get_args(AlertRule)
# These rules alert on the findings of the same name, and link to this screen.
_FINDING_RULE_SCREENS: dict[AlertRule, str] = {
    "wraparound": "wraparound",
    "held_horizon": "blockers",
    "lock_chain": "blockers",
}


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


@dataclass(frozen=True, kw_only=True)
class Alert(AlertCondition):
    id: str
    server_id: str
    server_name: str
    started_at: datetime
    ended_at: datetime | None
    """Null while the alert is firing. A failed job is a single event, so its alert ends as it starts."""
    silenced: bool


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


def _sentences(reason: Reason | None) -> tuple[str, ...]:
    return tuple(filter(None, (reason.detail, reason.hint))) if reason else ()


def unobservable_rules(server: Server, now: datetime) -> tuple[AlertRule, ...]:
    """Lists the rules whose conditions pgvac cannot see at the moment."""
    if state_of(server.status, now) != "up" or (server.status and server.status.activity_error):
        return tuple(_FINDING_RULE_SCREENS)
    # A standby always counts as incomplete, but it has no such findings to miss.
    if why_vacuums_incomplete(server, now) and not require_capabilities(server).standby:
        return "held_horizon", "lock_chain"
    return ()


def lost_monitoring_condition(server: Server, now: datetime) -> AlertCondition:
    """Applies to a server that has unobservable rules."""
    down = state_of(server.status, now) != "up"
    return AlertCondition(
        key="lost_monitoring",
        rule="lost_monitoring",
        severity="critical" if down else "warning",
        title="pgvac cannot monitor the server" if down else "pgvac cannot read the server's xmin horizon and locks",
        details=_sentences(why_vacuums_incomplete(server, now) if down else why_activity_incomplete(server, now)),
        path=f"/servers/{server.id}/overview",
    )


def _finding_condition(finding: Finding, rule: AlertRule, path: str, snoozes: Sequence[Snooze]) -> AlertCondition:
    location = [f"The table is in database {finding.database}."] if finding.table and finding.database else []
    return AlertCondition(
        key=finding.id,
        rule=rule,
        severity="critical" if finding.severity == "critical" else "warning",
        title=finding.title,
        details=(*finding.evidence, *location, finding.fix),
        path=path,
        snoozed=snooze_of(finding, snoozes) is not None,
    )


def finding_conditions(server_id: str, diagnosis: Diagnosis, snoozes: Sequence[Snooze]) -> Iterator[AlertCondition]:
    for rule, screen in _FINDING_RULE_SCREENS.items():
        for finding in diagnosis.findings:
            # A lock chain is worth an alert only once sessions queue behind the waiting statement.
            if finding.rule == rule and (rule != "lock_chain" or finding.severity == "critical"):
                yield _finding_condition(finding, rule, f"/servers/{server_id}/{screen}", snoozes)


def late_expiry_conditions(
    server_id: str, late: Sequence[DueChange], snoozes: Sequence[Snooze]
) -> list[AlertCondition]:
    """These do not come from the diagnosis, because a server that cannot be reached may have none."""
    findings = sorted(late_expiry.findings_for(late), key=lambda finding: -finding.weight)
    path = f"/servers/{server_id}/overview"
    conditions = [_finding_condition(finding, "late_expiry", path, snoozes) for finding in findings]
    unsnoozed = [condition for condition in conditions if not condition.snoozed]
    return unsnoozed[:MAX_FINDINGS_PER_RULE] + [condition for condition in conditions if condition.snoozed]


def failed_job_condition(job: Job, step: Step | None) -> AlertCondition:
    location = f" on {step.table.schema}.{step.table.name} in database {step.database}" if step else ""
    return AlertCondition(
        key=job.id,
        rule="failed_job",
        severity="warning",
        title=f"{job.kind.upper()} {'failed' if job.state == 'failed' else 'was interrupted'}{location}",
        details=(*_sentences(step.reason if step else None), f"The job was started by {job.created_by}."),
        path=f"/servers/{job.server_id}/jobs/{job.id}",
    )


@dataclass(frozen=True)
class DebouncedAlerts:
    firing: list[AlertCondition]
    ended_keys: set[str]
    changing_since: dict[str, datetime]
    """By key: since when a condition has been present without an alert, or absent while its alert is firing."""


def debounce(
    conditions: Sequence[AlertCondition],
    unobservable: Collection[AlertRule],
    firing_alerts: Sequence[Alert],
    changing_since: Mapping[str, datetime],
    now: datetime,
    delay: timedelta,
) -> DebouncedAlerts:
    """A condition must last for `delay` to start an alert, and be gone for as long to end it."""
    firing_keys = {alert.key for alert in firing_alerts}
    # A condition that pgvac cannot see is assumed to last.
    present_keys = {alert.key for alert in firing_alerts if alert.rule in unobservable}
    present_keys |= {condition.key for condition in conditions}
    changing = {key: min(changing_since.get(key, now), now) for key in present_keys ^ firing_keys}
    changed_keys = {key for key, since in changing.items() if now - since >= delay}
    return DebouncedAlerts(
        firing=[condition for condition in conditions if condition.key in firing_keys | changed_keys],
        ended_keys=changed_keys & firing_keys,
        changing_since={key: since for key, since in changing.items() if key not in changed_keys},
    )
