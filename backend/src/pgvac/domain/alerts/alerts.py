"""Which troubles are worth waking someone for, and when each begins and ends."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, get_args

from pgvac.domain.changes.expiry import Due
from pgvac.domain.diagnosis.diagnosis import Diagnosis, Snooze, snooze_of
from pgvac.domain.diagnosis.findings import MOST_OF_A_RULE, late_expiry
from pgvac.domain.diagnosis.findings.facts import Finding
from pgvac.domain.jobs.jobs import Job, Step
from pgvac.domain.problems import Reason
from pgvac.domain.servers.servers import Server, reached, state_of, why_incomplete, why_no_vitals

AlertRule = Literal["wraparound", "held_horizon", "lock_chain", "failed_job", "lost_monitoring", "late_expiry"]
AlertSeverity = Literal["warning", "critical"]
RULES: tuple[AlertRule, ...] = get_args(AlertRule)
_SCREEN_OF_FINDING: dict[AlertRule, str] = {
    "wraparound": "wraparound",
    "held_horizon": "blockers",
    "lock_chain": "blockers",
}


@dataclass(frozen=True, kw_only=True)
class AlertCondition:
    key: str
    """The same for as long as the trouble is."""
    rule: AlertRule
    severity: AlertSeverity
    title: str
    details: tuple[str, ...]
    path: str
    """Of the console's screen that shows it."""
    snoozed: bool = False


@dataclass(frozen=True, kw_only=True)
class Alert(AlertCondition):
    id: str
    server_id: str
    server_name: str
    started_at: datetime
    ended_at: datetime | None
    """A failed job is news and no state, so its alert ends as it starts."""
    silenced: bool


@dataclass(frozen=True)
class Silence:
    id: str
    server_id: str | None
    """Null for every server."""
    rule: AlertRule | None
    """Null for every rule."""
    reason: str
    until: datetime
    created_by: str

    def covers(self, server_id: str, rule: AlertRule) -> bool:
        return self.server_id in (None, server_id) and self.rule in (None, rule)


def _sentences(reason: Reason | None) -> tuple[str, ...]:
    return tuple(filter(None, (reason.detail, reason.hint))) if reason else ()


def hidden_rules(server: Server, now: datetime) -> tuple[AlertRule, ...]:
    """Those whose troubles pgvac cannot see now. A standby has none of them."""
    if state_of(server.status, now) != "up" or (server.status and server.status.vitals_error):
        return tuple(_SCREEN_OF_FINDING)
    blind = why_incomplete(server, now) and not reached(server).standby
    return ("held_horizon", "lock_chain") if blind else ()


def lost_monitoring(server: Server, now: datetime) -> AlertCondition:
    """Of a server that has hidden rules."""
    down = state_of(server.status, now) != "up"
    return AlertCondition(
        key="lost_monitoring",
        rule="lost_monitoring",
        severity="critical" if down else "warning",
        title="pgvac cannot watch the server" if down else "pgvac cannot read the server's horizon and locks",
        details=_sentences(why_incomplete(server, now) if down else why_no_vitals(server, now)),
        path=f"/servers/{server.id}/overview",
    )


def _of_finding(finding: Finding, rule: AlertRule, path: str, snoozes: Sequence[Snooze]) -> AlertCondition:
    where = [f"The table is in database {finding.database}."] if finding.table and finding.database else []
    return AlertCondition(
        key=finding.id,
        rule=rule,
        severity="critical" if finding.severity == "critical" else "warning",
        title=finding.title,
        details=(*finding.evidence, *where, finding.fix),
        path=path,
        snoozed=snooze_of(finding, snoozes) is not None,
    )


def of_findings(server_id: str, diagnosis: Diagnosis, snoozes: Sequence[Snooze]) -> Iterator[AlertCondition]:
    for rule, screen in _SCREEN_OF_FINDING.items():
        for finding in diagnosis.findings:
            # One statement behind a vacuum is no pile-up.
            if finding.rule == rule and (rule != "lock_chain" or finding.severity == "critical"):
                yield _of_finding(finding, rule, f"/servers/{server_id}/{screen}", snoozes)


def of_late_expiries(server_id: str, late: Sequence[Due], snoozes: Sequence[Snooze]) -> list[AlertCondition]:
    """These need no diagnosis, which a server that cannot be reached may lack."""
    findings = sorted(late_expiry.of_changes(late), key=lambda finding: -finding.weight)
    found = [_of_finding(finding, "late_expiry", f"/servers/{server_id}/overview", snoozes) for finding in findings]
    return [*[one for one in found if not one.snoozed][:MOST_OF_A_RULE], *(one for one in found if one.snoozed)]


def failed_job(job: Job, step: Step | None) -> AlertCondition:
    where = f" on {step.table.schema}.{step.table.name} in database {step.database}" if step else ""
    return AlertCondition(
        key=job.id,
        rule="failed_job",
        severity="warning",
        title=f"{job.kind.upper()} {'failed' if job.state == 'failed' else 'was interrupted'}{where}",
        details=(*_sentences(step.reason if step else None), f"The job was started by {job.created_by}."),
        path=f"/servers/{job.server_id}/jobs/{job.id}",
    )


@dataclass(frozen=True)
class AlertReview:
    firing: list[AlertCondition]
    ended: set[str]
    doubts: dict[str, datetime]
    """Since when each key has been seen with no alert, or has had an alert and not been seen."""


def review(
    seen: Sequence[AlertCondition],
    hidden: Collection[AlertRule],
    open_: Sequence[Alert],
    doubts: Mapping[str, datetime],
    now: datetime,
    wait: timedelta,
) -> AlertReview:
    """A trouble must last for `wait` to raise an alert, and be gone as long to end it."""
    keys, alerted = {condition.key for condition in seen}, {alert.key for alert in open_}
    # What cannot be seen has not gone away.
    keys |= {alert.key for alert in open_ if alert.rule in hidden}
    since = {key: min(doubts.get(key, now), now) for key in keys ^ alerted}
    settled = {key for key, at in since.items() if now - at >= wait}
    return AlertReview(
        [condition for condition in seen if condition.key in alerted | settled],
        settled & alerted,
        {key: at for key, at in since.items() if key not in settled},
    )
