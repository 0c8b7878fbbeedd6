"""Gathers from the store what the finding rules need, and runs them. It never queries a monitored server."""

import asyncio
from dataclasses import dataclass

from pgvac.domain.diagnosis.diagnosis import Diagnosis, diagnose
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import (
    CalendarDay,
    FreezeBacklog,
    FreezeEstimate,
    UnlistedRelations,
    estimate_freeze,
    wraparound_of,
)
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import rate_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey
from pgvac.services.clock import now
from pgvac.services.runs.estimates import precedent_for
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import diagnoses, table_facts
from pgvac.store.replication import replication
from pgvac.store.runs import runs


@dataclass(frozen=True)
class TableSurvey:
    """The part of a diagnosis that is costly to gather, and that changes only with a sweep."""

    tables: list[TableFacts]
    freeze_estimates: dict[TableKey, FreezeEstimate]
    unlisted: UnlistedRelations
    needing_vacuum_count: int
    calendar: list[CalendarDay]


async def survey_tables(
    store: Store, server_id: str, capabilities: Capabilities, activity: ActivityState
) -> TableSurvey:
    snapshot = activity.snapshot
    tables = await store.read(table_facts.shortlist, server_id, snapshot.at, snapshot.next_multixact)
    precedent = await precedent_for(store, server_id, None)

    def estimate_all() -> dict[TableKey, FreezeEstimate]:
        reachable = (facts for facts in tables if facts.autovacuum_can_reach)
        return {facts.table.key: estimate_freeze(facts, capabilities, precedent) for facts in reachable}

    calendar = []
    if rate := rate_of(activity.counter_readings, "xid"):
        calendar = await store.read(table_facts.calendar, server_id, snapshot.at, snapshot.next_xid, rate.per_second)
    return TableSurvey(
        tables=tables,
        freeze_estimates=await asyncio.to_thread(estimate_all),
        unlisted=await store.read(table_facts.unlisted_to_freeze, server_id, tables),
        needing_vacuum_count=await store.read(table_facts.count_needing_vacuum, server_id),
        calendar=calendar,
    )


async def make_diagnosis(
    store: Store, server_id: str, capabilities: Capabilities, activity: ActivityState, survey: TableSurvey
) -> Diagnosis:
    running = await store.read(runs.running, server_id)
    running_vacuums = {run.progress.table: run for run in running if run.progress.kind != "analyze"}
    remaining_s = {
        key: run.forecast.outlook.remaining.likely if run.forecast and run.forecast.outlook else None
        for key, run in running_vacuums.items()
    }
    # A table that is being vacuumed, or whose truncation blocked sessions, matters even if the survey left it out.
    active_keys = {*running_vacuums, *(truncation.table for truncation in activity.truncations)}
    extra_keys = active_keys - {facts.table.key for facts in survey.tables}
    extra_tables = await store.read(table_facts.load, server_id, extra_keys, extra_keys) if extra_keys else []
    previous = await store.read(diagnoses.find, server_id)
    snoozes = await store.read(diagnoses.active_snoozes, server_id, now())
    replication_state = await store.read(replication.find, server_id)
    late_expiries = await store.read(changes.late_expiries, server_id, now())

    def run_rules() -> Diagnosis:
        backlog = FreezeBacklog(survey.tables, survey.freeze_estimates, remaining_s, survey.unlisted)
        server = ServerFacts(
            capabilities=capabilities,
            activity=activity,
            tables=[*survey.tables, *extra_tables],
            running_vacuums=running_vacuums,
            wraparound=wraparound_of(activity, backlog, survey.calendar),
            replication=replication_state,
            late_expiries=late_expiries,
        )
        return diagnose(server, previous, snoozes, survey.needing_vacuum_count)

    return await asyncio.to_thread(run_rules)
