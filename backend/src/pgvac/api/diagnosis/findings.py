"""What is wrong with a server, which tables wait, and how long its counters last."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from fastapi import APIRouter

from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Body, Instant, Page, Private, Sentence
from pgvac.domain.diagnosis.diagnosis import OverdueTable, Snooze, snooze_of
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.verdicts import TableVerdict, verdict_of
from pgvac.domain.diagnosis.wraparound import Wraparound
from pgvac.domain.horizon.counter_rates import rate_of
from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.servers.servers import why_undiagnosed
from pgvac.domain.tables.churn import churn_of
from pgvac.domain.tables.history import Period
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.store.diagnosis import diagnoses, table_facts
from pgvac.store.horizon import activity
from pgvac.store.tables import databases, history

router = APIRouter(prefix="/servers/{server_id}", tags=["diagnosis"])
_LONGEST_SNOOZE = timedelta(days=366)
_PACE_OVER = timedelta(hours=6)


@dataclass(frozen=True, kw_only=True)
class FindingView(Finding):
    weight: Private[float]
    first_seen_at: datetime
    snooze: Snooze | None


class Findings(Page[FindingView]):
    diagnosed_at: datetime
    incomplete: Reason | None


class Queue(Page[OverdueTable]):
    busy_slots: int | None
    slots: int
    saturated_since: datetime | None


class NewSnooze(Body):
    reason: Sentence
    until: Instant


@router.get("/findings")
async def list_findings(
    _: Viewer, console: TheConsole, server: TheServer, table_id: str | None = None, snoozed: bool | None = None
) -> Findings:
    """Most urgent first, and at most 20 of one rule. An empty list means none only when `incomplete` is null."""
    store = console.store
    diagnosis, snoozes = (
        await store.read(diagnoses.get, server.id),
        await store.read(diagnoses.snoozed, server.id, now()),
    )
    views = [
        FindingView(**vars(finding), first_seen_at=diagnosis.first_seen[finding.id], snooze=snooze_of(finding, snoozes))
        for finding in diagnosis.findings
        if not table_id or (finding.table and finding.table.id == table_id)
    ]
    views = [view for view in views if snoozed in (None, view.snooze is not None)]
    incomplete = why_undiagnosed(server, await store.read(databases.of_server, server.id), now())
    return Findings(items=views, total=len(views), diagnosed_at=diagnosis.at, incomplete=incomplete)


@router.put("/findings/{finding_id}/snooze")
async def snooze_finding(
    caller: Operator, console: TheConsole, server: TheServer, finding_id: str, body: NewSnooze
) -> Snooze:
    """It wakes at that time, or when it becomes critical."""
    if not now() < body.until <= now() + _LONGEST_SNOOZE:
        raise Invalid("A snooze must end in the future, and within a year.", "Give another time as until.")
    summary = f"Snooze finding {finding_id} until {body.until:%Y-%m-%d %H:%M %z}: {body.reason}"
    made = await audit.stored(
        console,
        server.id,
        caller.name,
        summary,
        diagnoses.snooze,
        server.id,
        finding_id,
        body.reason,
        body.until,
        caller.name,
        now(),
    )
    console.hub.announce("servers", server.id)
    return made


@router.delete("/findings/{finding_id}/snooze", status_code=204)
async def wake_finding(caller: Operator, console: TheConsole, server: TheServer, finding_id: str) -> None:
    await audit.stored(
        console,
        server.id,
        caller.name,
        f"Wake finding {finding_id[:100]}",
        diagnoses.wake,
        server.id,
        finding_id,
        now(),
    )
    console.hub.announce("servers", server.id)


@router.get("/overdue")
async def list_overdue(_: Viewer, console: TheConsole, server: TheServer) -> Queue:
    """The first 50 tables that need a vacuum and have none: forced ones, then the furthest past a threshold."""
    diagnosis, watch = (
        await console.store.read(diagnoses.get, server.id),
        await console.store.read(activity.get, server.id),
    )
    visible = server.capabilities is not None and server.capabilities.sees_all_activity
    return Queue(
        items=list(diagnosis.overdue),
        total=diagnosis.overdue_count,
        busy_slots=len(watch.vitals.autovacuums) if visible else None,
        slots=watch.vitals.limits.max_workers,
        saturated_since=watch.saturated_since,
    )


@router.get("/wraparound")
async def read_wraparound(_: Viewer, console: TheConsole, server: TheServer) -> Wraparound:
    return (await console.store.read(diagnoses.get, server.id)).wraparound


@router.get("/tables/{table_id}/verdict")
async def read_verdict(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> TableVerdict:
    """Why is it not being vacuumed?"""
    store = console.store
    subject, watch = await store.read(table_facts.get, server.id, table_id), await store.read(activity.get, server.id)
    swept_at = history.as_stored(subject.reading.at)
    lately = Period(swept_at - _PACE_OVER, swept_at)
    churn = churn_of(*await store.read(history.of_table, server.id, subject.table.key, lately), lately)
    rate = rate_of(watch.marks, "xid")
    return verdict_of(subject, watch, churn, rate.per_second if rate else None)
