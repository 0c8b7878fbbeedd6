"""Previews and starts the vacuums of a wraparound emergency. loops/jobs/freeze_rounds.py keeps the job going."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pgvac.domain import statements
from pgvac.domain.diagnosis.emergency import plan
from pgvac.domain.diagnosis.emergency.age_holds import OldRelations, out_of_reach
from pgvac.domain.diagnosis.emergency.plan import FREEZE_OPTIONS, STEP_OVERHEAD_S, AgedRelation
from pgvac.domain.diagnosis.emergency.running_vacuums import RunningVacuum
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.ages import Ages, freeze_max_ages
from pgvac.domain.jobs.freeze_goal import FreezeGoal
from pgvac.domain.jobs.jobs import EMERGENCY_PRIORITY, MAX_STEPS, Step
from pgvac.domain.jobs.options import without_children
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.quoting import psql_connect, sql_name
from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.inputs import inputs_for
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.tables import affected_tables
from pgvac.domain.tables.sizes import resized
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.services.console import Console
from pgvac.services.diagnosis.old_relations import read_current_ages, read_old_relations
from pgvac.services.jobs.job_plans import entry_for, new_job, new_step
from pgvac.services.jobs.kinds import checked_handler
from pgvac.services.jobs.kinds.handler import JobHandler
from pgvac.services.jobs.queue import announce_jobs, require_jobs_allowed
from pgvac.services.runs.estimates import precedent_for
from pgvac.services.tables.affected_tables import find_affected_tables
from pgvac.store.jobs import jobs
from pgvac.store.tables import databases, tables

_MAX_LISTED = 20
# A smaller relation takes little more than its step's overhead, so the estimator is spared thousands of them.
_MIN_ESTIMATED_BYTES = 1 << 20


@dataclass(frozen=True)
class EmergencyPreview:
    relations: int
    relation_ids: list[str]
    size_bytes: int
    """Their size as measured now, with TOAST and without indexes."""
    likely_seconds: float
    """How long the job is expected to take for the relations that the action role may vacuum."""
    most_seconds: float
    """A guess at how long freezing takes if no page can be skipped."""
    follow_ups: int
    """The number of tables that get an ordinary vacuum afterwards."""
    oldest: list[AgedRelation]
    """The first 20 relations."""
    vacuums: list[RunningVacuum]
    """The vacuums that hold some of the relations, and what the job would do about each."""
    procedure: list[str]
    """What the job may do besides the SQL, and when it ends."""
    sql: str | None
    """All of the freezing, as a script for psql."""
    notes: list[str]
    obstacle: Reason | None
    """Why the plan cannot be started."""
    lock: str = "SHARE UPDATE EXCLUSIVE"
    privilege: str = "Superuser or, from PostgreSQL 17, pg_maintain. A database's owner cannot vacuum shared catalogs."


async def _read(console: Console, server: Server) -> tuple[ActivityState, OldRelations]:
    async with console.request_slot(server):
        state = await read_current_ages(console, server)
        return state, await read_old_relations(console, server, state)


async def _with_chunks(
    console: Console, server: Server, relations: Sequence[AgedRelation]
) -> tuple[list[AgedRelation], list[str]]:
    """ONLY does not keep a vacuum from a hypertable's chunks, so they count towards its size, and get a note."""
    keys = [relation.key for relation in relations]
    chunk_bytes, notes = {}, list[str]()
    for table in (await console.store.read(tables.by_key, server.id, keys)).values():
        if table.hypertable:
            affected = await find_affected_tables(console.store, server, table, only=True)
            chunk_bytes[table.ref.id] = sum(chunk.size_bytes or 0 for chunk in affected.children)
            notes += filter(None, [affected_tables.describe_children(affected, "vacuums")])
    with_chunks = [
        replace(relation, size_bytes=relation.size_bytes + chunk_bytes.get(relation.table.id, 0))
        for relation in relations
    ]
    return with_chunks, notes


def _vacuum_handler(server: Server, options: VacuumOptions) -> JobHandler:
    capabilities = require_capabilities(server)
    return checked_handler("vacuum", without_children(options, capabilities), capabilities)


async def plan_steps(
    console: Console, server: Server, options: VacuumOptions, relations: Sequence[AgedRelation]
) -> list[Step]:
    store, handler = console.store, _vacuum_handler(server, options)
    large = [relation.key for relation in relations if relation.size_bytes >= _MIN_ESTIMATED_BYTES]
    swept = await store.read(tables.by_key, server.id, large)
    readings = {database.oid: database.reading for database in await store.read(databases.of_server, server.id)}
    precedent = await precedent_for(store, server.id, None)

    def seconds(relation: AgedRelation) -> float:
        if not ((table := swept.get(relation.key)) and (reading := readings.get(relation.key.database_oid))):
            return plan.worst_case_seconds(relation)
        table = resized(table, relation.size_bytes)
        inputs = inputs_for(table, reading, require_capabilities(server), automatic=False, job=handler.options)
        return STEP_OVERHEAD_S + predict(inputs, precedent).remaining.likely

    return [
        replace(new_step(handler, server, relation.table, relation.database), predicted_seconds=seconds(relation))
        for relation in relations
    ]


def _psql_script(server: Server, relations: Sequence[AgedRelation]) -> str:
    """psql opens a new session at each change of database, so the settings are repeated there."""
    handler, lines = _vacuum_handler(server, FREEZE_OPTIONS), []
    settings = statements.set_session(handler.settings(require_capabilities(server).deadlock_timeout_ms))
    for database, group in groupby(relations, key=lambda relation: relation.database):
        vacuums = (handler.statement(sql_name(relation.table.schema, relation.table.name)) for relation in group)
        lines += [psql_connect(database), statements.script([*settings, *vacuums])]
    return "\n".join(lines)


def _obstacle(state: ActivityState, relations: Sequence[AgedRelation]) -> Reason | None:
    ages, limits = plan.oldest_ages(state.snapshot), freeze_max_ages(state.snapshot)
    return plan.why_not_start(ages, limits, plan.holders_to_release(state), relations)


def _procedure(server: Server, limits: Ages) -> list[str]:
    speed_up = "turn its cost-based delay off, or " if require_capabilities(server).live_throttle else ""
    return [
        f"If an autovacuum holds an old relation, now or later, the job may {speed_up}queue for the lock and cancel it."
        " It does what ends soonest, and cancels nothing else.",
        f"It then goes on to any relation past an XID age of {limits.xid_age:,} or a multixact age of"
        f" {limits.multixact_age:,}, and tries again those that were locked.",
        "It succeeds only when the server's age has fallen. It waits for other vacuums, and fails with the cause if"
        " nothing more can be done.",
    ]


def _notes(old: OldRelations, state: ActivityState) -> list[str]:
    notes = [" ".join(filter(None, (reason.detail, reason.hint))) for reason in out_of_reach(old, state)]
    notes += [
        f"The age of database {relation.database} is out of date. A VACUUM of {relation.table.name} updates it."
        for relation in old.relations
        if relation.updates_database
    ][:_MAX_LISTED]
    if len(old.relations) > MAX_STEPS:
        notes.append(f"The SQL has the oldest {MAX_STEPS:,} of {len(old.relations):,}. The job goes on with the rest.")
    return notes


async def preview(console: Console, server: Server) -> EmergencyPreview:
    state, old = await _read(console, server)
    relations, chunk_notes = await _with_chunks(console, server, old.relations)
    steps = await plan_steps(console, server, FREEZE_OPTIONS, [relation for relation in relations if relation.allowed])
    likely_s = sum(step.predicted_seconds or 0 for step in steps)
    return EmergencyPreview(
        relations=len(relations),
        relation_ids=[relation.table.id for relation in relations],
        size_bytes=sum(relation.size_bytes for relation in relations),
        likely_seconds=likely_s,
        most_seconds=max(sum(map(plan.worst_case_seconds, relations)), likely_s),
        follow_ups=len(plan.needing_follow_up(relations)[:MAX_STEPS]),
        oldest=relations[:_MAX_LISTED],
        vacuums=old.vacuums,
        procedure=_procedure(server, freeze_max_ages(state.snapshot)),
        sql=_psql_script(server, relations[:MAX_STEPS]) or None,
        notes=_notes(old, state) + chunk_notes,
        obstacle=_obstacle(state, relations),
    )


async def start(console: Console, server: Server, actor: str) -> str:
    """Returns the id of the freezing job."""
    require_jobs_allowed(server)
    state, old = await _read(console, server)
    if obstacle := _obstacle(state, old.relations):
        raise Conflict(obstacle.detail, obstacle.hint)
    relations, _ = await _with_chunks(console, server, [relation for relation in old.relations if relation.allowed])
    job = new_job(
        server,
        "vacuum",
        _vacuum_handler(server, FREEZE_OPTIONS).options,
        actor,
        priority=EMERGENCY_PRIORITY,
        purpose="Wraparound emergency",
        freeze_goal=FreezeGoal(plan.oldest_ages(state.snapshot)),
    )
    entry = entry_for(job, await plan_steps(console, server, job.options, relations[:MAX_STEPS]))
    entries = [replace(entry, audit_row=replace(entry.audit_row, may_cancel_autovacuum=True))]
    if follow_ups := plan.needing_follow_up(relations)[:MAX_STEPS]:
        options = _vacuum_handler(server, plan.follow_up_options(state.snapshot)).options
        later = new_job(server, "vacuum", options, actor, purpose="After the wraparound emergency", after_job_id=job.id)
        entries.append(entry_for(later, await plan_steps(console, server, options, follow_ups)))
    await console.store.write(jobs.add_emergency, entries)
    announce_jobs(console, server.id)
    return job.id
