"""Gathers what the rules need from the store. It never reaches a server."""

import asyncio
from dataclasses import dataclass

from pgvac.domain.diagnosis.diagnosis import Diagnosis, diagnose
from pgvac.domain.diagnosis.finding import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.wraparound import Backlog, CalendarDay, FreezeEstimate, Unlisted, price_of, wraparound_of
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import rate_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey
from pgvac.services.clock import now
from pgvac.services.runs.estimates import precedent_for
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import diagnoses
from pgvac.store.diagnosis import table_facts as subjects
from pgvac.store.replication import replication
from pgvac.store.runs import runs


@dataclass(frozen=True)
class Survey:
    """What changes only with a sweep."""

    subjects: list[TableFacts]
    prices: dict[TableKey, FreezeEstimate]
    unlisted: Unlisted
    needing_vacuum: int
    calendar: list[CalendarDay]


async def survey(store: Store, server_id: str, found: Capabilities, watch: ActivityState) -> Survey:
    vitals = watch.vitals
    listed = await store.read(subjects.shortlist, server_id, vitals.at, vitals.next_multixact)
    precedent = await precedent_for(store, server_id, None)

    def price_all() -> dict[TableKey, FreezeEstimate]:
        reachable = (s for s in listed if s.table.kind != "partitioned" and s.table.persistence != "temporary")
        return {subject.table.key: price_of(subject, found, precedent) for subject in reachable}

    rate = rate_of(watch.marks, "xid")
    calendar = (
        await store.read(subjects.calendar, server_id, vitals.at, vitals.next_xid, rate.per_second) if rate else []
    )
    return Survey(
        subjects=listed,
        prices=await asyncio.to_thread(price_all),
        unlisted=await store.read(subjects.unlisted, server_id, listed),
        needing_vacuum=await store.read(subjects.needing_vacuum, server_id),
        calendar=calendar,
    )


async def diagnosis_of(
    store: Store, server_id: str, found: Capabilities, watch: ActivityState, surveyed: Survey
) -> Diagnosis:
    running = {
        run.progress.table: run for run in await store.read(runs.running, server_id) if run.progress.kind != "analyze"
    }
    unlisted = {*running, *(seen.table for seen in watch.truncations)} - {s.table.key for s in surveyed.subjects}
    others = await store.read(subjects.load, server_id, unlisted, unlisted) if unlisted else []
    before, snoozes = await store.read(diagnoses.find, server_id), await store.read(diagnoses.snoozed, server_id, now())
    replicating = await store.read(replication.find, server_id)
    late = await store.read(changes.late, server_id, now())
    remaining_s = {
        key: run.forecast.outlook.remaining.likely if run.forecast and run.forecast.outlook else None
        for key, run in running.items()
    }

    def judge() -> Diagnosis:
        backlog = Backlog(surveyed.subjects, surveyed.prices, remaining_s, surveyed.unlisted)
        wraparound = wraparound_of(watch, backlog, surveyed.calendar)
        facts = ServerFacts(found, watch, [*surveyed.subjects, *others], running, wraparound, replicating, late)
        return diagnose(facts, before, snoozes, surveyed.needing_vacuum)

    return await asyncio.to_thread(judge)
