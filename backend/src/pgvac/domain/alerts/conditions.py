"""Turns a server's health, findings and failed jobs into the conditions that can raise alerts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pgvac.domain.alerts.alert_routes import AlertRoute
from pgvac.domain.alerts.alerts import DEFAULT_RULES, Alert, AlertCondition
from pgvac.domain.changes.expiry import DueChange
from pgvac.domain.diagnosis.diagnosis import Diagnosis, Snooze, snooze_of
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.findings import late_expiry
from pgvac.domain.diagnosis.health.health import Health, name_subjects
from pgvac.domain.diagnosis.health.monitoring import ACTIVITY, ALL_DATABASES, DIAGNOSIS, SERVER
from pgvac.domain.jobs.jobs import Job, Step
from pgvac.domain.problems import Reason
from pgvac.domain.tables.affected_tables import list_names

LOST_MONITORING = "lost_monitoring"
# These blind spots share one alert, which is critical for the first three. Any other has an alert of its own.
_CRITICAL_SPOTS = SERVER, ALL_DATABASES, DIAGNOSIS
_WHOLE_SERVER_SPOTS = *_CRITICAL_SPOTS, ACTIVITY, "pg_monitor", "track_activities"
_SERVER_SCREENS = "wraparound", "blockers", "replication", "tuning"


def _sentences(reason: Reason | None) -> tuple[str, ...]:
    return tuple(filter(None, (reason.detail, reason.hint))) if reason else ()


def lost_monitoring_conditions(server_id: str, health: Health) -> Iterator[AlertCondition]:
    lost = [spot for spot in health.not_seen if spot.kind == "lost" or spot.id == SERVER]
    groups = {LOST_MONITORING: [spot for spot in lost if spot.id in _WHOLE_SERVER_SPOTS]}
    groups |= {f"{LOST_MONITORING}-{spot.id}": [spot] for spot in lost if spot.id not in _WHOLE_SERVER_SPOTS}
    for key, spots in groups.items():
        if spots:
            is_critical = any(spot.id in _CRITICAL_SPOTS for spot in spots)
            yield AlertCondition(
                key=key,
                rule=LOST_MONITORING,
                severity="critical" if is_critical else "warning",
                title="pgvac cannot monitor the server" if is_critical else f"pgvac cannot see {name_subjects(spots)}",
                details=tuple(sentence for spot in spots for sentence in _sentences(spot.reason)),
                path=f"/servers/{server_id}/overview",
            )


def _location(finding: Finding) -> list[str]:
    if finding.tables:
        names = [f"{each.database}.{each.table.schema}.{each.table.name}" for each in finding.tables]
        # Only the worst tables are listed, so the others are counted without their names.
        return [f"It affects {list_names(names + [''] * (finding.table_count - len(names)))}."]
    return [f"The table is in database {finding.database}."] if finding.table and finding.database else []


def _finding_condition(server_id: str, finding: Finding, snoozes: Sequence[Snooze]) -> AlertCondition:
    return AlertCondition(
        key=finding.id,
        rule=finding.rule,
        severity="critical" if finding.severity == "critical" else "warning",
        title=finding.title,
        details=(*finding.evidence, *_location(finding), finding.fix),
        path=f"/servers/{server_id}/{finding.screen if finding.screen in _SERVER_SCREENS else 'overview'}",
        snoozed=snooze_of(finding, snoozes) is not None,
        advice=finding.severity == "advice",
        databases=tuple(sorted({*filter(None, [finding.database]), *(each.database for each in finding.tables)})),
    )


def finding_conditions(
    server_id: str, health: Health, diagnosis: Diagnosis | None, late: Sequence[DueChange], snoozes: Sequence[Snooze]
) -> list[AlertCondition]:
    """Late expiries do not come from the diagnosis, because a server that cannot be reached may have none."""
    findings = sorted(late_expiry.findings_for(late), key=lambda finding: -finding.weight)
    if diagnosis and not health.outdated:
        # A rule whose probe fails goes by old values, in which a passing state seems to last.
        left_out = {"late_expiry", *(rule for spot in health.not_seen if spot.stale for rule in spot.rules or ())}
        findings += [finding for finding in diagnosis.findings if finding.rule not in left_out]
    seen_despite = tuple(spot.id for spot in health.not_seen)
    return [replace(_finding_condition(server_id, each, snoozes), seen_despite=seen_despite) for each in findings]


def is_wanted(condition: AlertCondition, server_id: str, routes: Sequence[AlertRoute]) -> bool:
    """A lesser finding is on the Overview already, so it is an alert only if a route would send it."""
    by_default = condition.severity == "critical" or condition.is_named_in(DEFAULT_RULES)
    return by_default or any(route.matches(server_id, condition) for route in routes)


def _may_be_hidden(alert: Alert, health: Health, diagnosis: Diagnosis | None) -> bool:
    if alert.rule == "late_expiry" or alert.key == LOST_MONITORING:
        return False
    if alert.rule == LOST_MONITORING:
        return health.tables_outdated
    if diagnosis is None or health.outdated or alert.key in diagnosis.first_seen:
        return True
    new_spots = (spot for spot in health.not_seen if spot.id not in alert.seen_despite)
    return any(spot.may_hide(alert.rule, alert.databases) for spot in new_spots)


def hidden_keys(firing: Collection[Alert], health: Health, diagnosis: Diagnosis | None) -> set[str]:
    """Returns the alerts that must not end now, because their condition could be there without pgvac listing it."""
    return {alert.key for alert in firing if _may_be_hidden(alert, health, diagnosis)}


def failed_job_condition(job: Job, step: Step | None) -> AlertCondition:
    # The reason of a batch names the tables that failed.
    table = f" on {step.table.schema}.{step.table.name}" if step and not step.batch else ""
    location = f"{table} in database {step.database}" if step else ""
    command = job.kind.replace("_", " ").upper()
    return AlertCondition(
        key=job.id,
        rule="failed_job",
        severity="warning",
        title=f"{command} {'failed' if job.state == 'failed' else 'was interrupted'}{location}",
        details=(*_sentences(step.reason if step else None), f"The job was started by {job.created_by}."),
        path=f"/servers/{job.server_id}/jobs/{job.id}",
    )
