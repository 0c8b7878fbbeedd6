"""Metrics for Prometheus. No label names a database or a table, so a server has at most 32 series.

What is not known now is left out, never repeated from earlier or given as zero.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pgvac.api.http.callers import TheConsole, Viewer
from pgvac.domain.diagnosis.diagnosis import Diagnosis, snooze_of
from pgvac.domain.diagnosis.findings.facts import Severity
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.lock_chains import chains_of
from pgvac.domain.jobs.jobs import UNFINISHED, JobState
from pgvac.domain.servers.servers import state_of, why_incomplete, why_no_vitals
from pgvac.services.clock import now
from pgvac.store import gauges
from pgvac.store.gauges import Present

router = APIRouter(tags=["health"])
METRICS = {
    "server_up": "Whether pgvac has heard from the server in the last 12 seconds.",
    "server_complete": "Whether it sees all the server's activity and can read every database.",
    "jobs": "Jobs that are queued or running.",
    "jobs_ended_total": "Jobs that have ended, in each state.",
    "expiries_late": "Temporary changes that are past their time and have not ended.",
    "vacuums_running": "Running vacuums and ANALYZEs.",
    "autovacuum_max_workers": "Autovacuum workers that may run at once.",
    "autovacuum_workers_busy": "Autovacuum workers at work.",
    "horizon_held_seconds": "How long the oldest holder has held the horizon. 0 under 10 seconds.",
    "horizon_held_xid_age": "The XID age of that holder.",
    "lock_victims": "Sessions that wait in the longest lock chain with a vacuum in it.",
    "tables_overdue": "Relations that need a vacuum and have none.",
    "findings": "Findings that are not snoozed, of each severity.",
    "wraparound_used": "Transaction IDs, multixact IDs or multixact members in use.",
    "wraparound_limit": "The figure at which the server refuses new ones.",
    "wraparound_left_seconds": "Until that limit, at the measured rate.",
    "wraparound_freezing_seconds": "What the forced vacuums that are due need.",
}
MetricSample = tuple[str, dict[str, str], float | None]


def _of_watch(watch: ActivityState) -> Iterator[MetricSample]:
    vitals = watch.vitals
    oldest = next(iter(xmin_horizon.lasting(xmin_horizon.holders_of(watch), vitals)), None)
    yield "autovacuum_max_workers", {}, vitals.limits.max_workers
    yield "autovacuum_workers_busy", {}, len(vitals.autovacuums)
    yield "horizon_held_seconds", {}, (vitals.at - oldest.since).total_seconds() if oldest else 0
    yield "horizon_held_xid_age", {}, oldest.xid_age if oldest else 0
    yield "lock_victims", {}, max((chain.root.victims for chain in chains_of(vitals)), default=0)


def _of_diagnosis(diagnosis: Diagnosis, present: Present) -> Iterator[MetricSample]:
    awake = Counter(finding.severity for finding in diagnosis.findings if not snooze_of(finding, present.snoozes))
    yield from (("findings", {"severity": severity}, awake[severity]) for severity in get_args(Severity))
    yield "tables_overdue", {}, diagnosis.overdue_count
    for runway in diagnosis.wraparound.runways:
        counter: dict[str, str] = {"counter": runway.counter}
        yield "wraparound_used", counter, runway.used
        yield "wraparound_limit", counter, runway.milestones[-1].limit
        yield "wraparound_left_seconds", counter, runway.left_seconds
        yield "wraparound_freezing_seconds", counter, runway.freezing.seconds if runway.freezing else None


def _of_server(present: Present) -> Iterator[MetricSample]:
    server, at = present.server, now()
    up, sees_vitals = state_of(server.status, at) == "up", why_no_vitals(server, at) is None
    yield "server_up", {}, up
    yield "expiries_late", {}, present.late_expiries
    for state in get_args(JobState):
        yield "jobs" if state in UNFINISHED else "jobs_ended_total", {"state": state}, present.jobs.get(state, 0)
    if not up or not server.status or not server.capabilities or server.capabilities.standby:
        return
    yield "server_complete", {}, sees_vitals and not any(database.error for database in present.databases)
    yield "vacuums_running", {}, None if why_incomplete(server, at) else present.running
    if present.watch and sees_vitals:
        yield from _of_watch(present.watch)
    if present.diagnosis and not server.status.vitals_error:
        yield from _of_diagnosis(present.diagnosis, present)


@dataclass(frozen=True)
class _Fleet(Collector):
    servers: list[Present]

    def collect(self) -> Iterator[Metric]:
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(f"pgvac_{name}", words)
            for name, words in METRICS.items()
        }
        for present in self.servers:
            own = {"server": present.server.name, "server_id": present.server.id}
            for name, labels, value in _of_server(present):
                if value is not None:
                    families[name].add_sample(f"pgvac_{name}", own | labels, float(value))
        yield from families.values()


@router.get("/metrics", response_class=Response)
async def read_metrics(_: Viewer, console: TheConsole) -> Response:
    """In Prometheus's text format. It reads only the store."""
    fleet = _Fleet(await console.store.read(gauges.of_fleet, now()))
    return Response(generate_latest(fleet), media_type="text/plain; version=0.0.4; charset=utf-8")
