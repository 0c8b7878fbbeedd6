"""Drafts a server's tuning plan, and measures what an applied plan has done. It reads only the store."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta

from pgvac.domain.diagnosis.tuning_plan import applications
from pgvac.domain.diagnosis.tuning_plan.applications import COMPARED_FOR, PlanApplication, PlanOutcome
from pgvac.domain.diagnosis.tuning_plan.facts import PlanFacts, Symptoms
from pgvac.domain.diagnosis.tuning_plan.plan import TuningPlan
from pgvac.domain.diagnosis.tuning_plan.planner import Draft, draft_plan, tuned_settings
from pgvac.domain.problems import Unavailable
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.settings.server_settings import Settings
from pgvac.domain.tables.server_values import current_readings, server_settings_of
from pgvac.domain.tables.tables import DatabaseReading, TableKey
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import diagnoses, plan_facts, table_facts, tuning_plans
from pgvac.store.tables import databases

_MEASURED_FOR = timedelta(days=1)


def _changed_at(previous: TuningPlan | None, settings: Settings, reading: DatabaseReading) -> datetime | None:
    if previous is None:
        return None
    if previous.settings == tuned_settings(settings):
        # The server's clock may have been set back since.
        return previous.changed_at and min(previous.changed_at, reading.at)
    return reading.settings_loaded_at or reading.at


async def draft(store: Store, server: Server, symptoms: Symptoms | None = None) -> Draft:
    """By default, the plan answers the symptoms of the latest stored diagnosis."""
    symptoms = symptoms or (await store.read(diagnoses.get, server.id)).symptoms
    server_databases = await store.read(databases.of_server, server.id)
    if not (readings := current_readings(server_databases)):
        raise Unavailable(
            "pgvac has not read any of this server's databases yet.", "Check its status on the Fleet screen."
        )
    at, settings = readings[0].at, server_settings_of(server_databases)
    changed_at = _changed_at(await store.read(tuning_plans.find, server.id), settings, readings[0])
    watched_since = await store.read(plan_facts.watched_since, server.id, server_databases)
    since = max(at - _MEASURED_FOR, watched_since or at)
    # A log that was imported, or the patched server's history, may have runs from before pgvac was watching.
    workers = await store.read(plan_facts.worker_history, server.id, at - _MEASURED_FOR)
    tables, unlisted_count = await store.read(plan_facts.active_tables, server.id, since, changed_at, workers)
    facts = PlanFacts(
        at=at,
        capabilities=require_capabilities(server),
        settings=settings,
        changed_at=changed_at,
        watched_s=max((at - since).total_seconds(), 0),
        tables=tables,
        unlisted_count=unlisted_count,
        worker_times=workers.times,
        worker_times_since_s=max(workers.since_s, since.timestamp()),
        symptoms=symptoms,
    )
    return await asyncio.to_thread(draft_plan, facts)


async def measure_outcome(store: Store, server: Server, application: PlanApplication) -> PlanOutcome | None:
    """Returns None once the comparison has ended: after a week, an undo or a restore."""
    previewed, outcome = application.previewed, application.outcome
    server_databases = await store.read(databases.of_server, server.id)
    if not outcome or not (readings := current_readings(server_databases)):
        return None
    at, counts = readings[0].at, await store.read(tuning_plans.change_counts, application)
    if counts.undone or previewed.cluster != require_capabilities(server).cluster:
        return None
    if not outcome.since < at <= outcome.since + COMPARED_FOR:
        return None
    settings = server_settings_of(server_databases)
    in_force = (name in settings and settings[name].text == text for name, text in previewed.awaited_settings.items())
    if outcome.awaiting_settings and all(in_force):
        # The comparison starts again, with the prediction for the whole plan.
        outcome = replace(outcome, since=readings[0].settings_loaded_at or at, figures=(), awaiting_settings=False)
    keys = [TableKey.parse(table_id) for table_id in previewed.table_ids]
    facts = await store.read(table_facts.load, server.id, keys, ())
    workloads = await store.read(plan_facts.workloads, server.id, facts, outcome.since, outcome.since)
    workers = await store.read(plan_facts.worker_history, server.id, outcome.since)
    return applications.measured_outcome(previewed, outcome, at, workloads, workers.times)
