"""Plans and starts the vacuums of a wraparound emergency. It reads every database afresh, templates included."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pgvac.domain import statements
from pgvac.domain.diagnosis import emergency
from pgvac.domain.diagnosis.emergency import FREEZE_OPTIONS, AgedRelation, Ages
from pgvac.domain.horizon.activity import ActivitySnapshot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.jobs import EMERGENCY_PRIORITY, MAX_STEPS, Job
from pgvac.domain.jobs.options import without_children
from pgvac.domain.problems import Conflict, Problem, Reason
from pgvac.domain.quoting import psql_connect, sql_name
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.tables import affected_tables
from pgvac.domain.tables.tables import TableKey
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import plural
from pgvac.monitored import commands
from pgvac.monitored.probes.diagnosis.oldest import read_oldest_relations
from pgvac.services.console import Console
from pgvac.services.jobs.job_plans import entry_for, new_job, new_step
from pgvac.services.jobs.kinds import checked_handler
from pgvac.services.jobs.kinds.handler import JobHandler
from pgvac.services.jobs.queue import announce_jobs, require_jobs_allowed
from pgvac.services.tables.affected_tables import find_affected_tables
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.jobs.jobs import JobEntry
from pgvac.store.tables import tables

_MAX_LISTED = 20


@dataclass(frozen=True)
class EmergencyPreview:
    relations: int
    relation_ids: list[str]
    size_bytes: int
    most_seconds: float
    """A guess at how long freezing takes if no page can be skipped."""
    follow_ups: int
    """The number of tables that get an ordinary vacuum afterwards."""
    oldest: list[AgedRelation]
    """The first 20 relations."""
    sql: str | None
    """All of the freezing, as a script for psql."""
    notes: list[str]
    obstacle: Reason | None
    """Why the plan cannot be started."""
    lock: str = "SHARE UPDATE EXCLUSIVE"
    privilege: str = "Superuser or, from PostgreSQL 17, pg_maintain. A database's owner cannot vacuum shared catalogs."


async def _read_old_relations(
    console: Console, server: Server, snapshot: ActivitySnapshot
) -> tuple[list[AgedRelation], list[str]]:
    """Returns the relations to freeze, oldest first, and notes on what the plan leaves out."""
    relations, notes, limits = [], [], emergency.freeze_max_ages(snapshot)
    async with console.request_slot(server):
        for database in snapshot.databases:
            if not Ages(database.xid_age, database.multixact_age).exceeds(limits):
                continue
            if not database.connectable:
                notes.append(f"Database {database.name} takes no connections. Autovacuum will freeze it by itself.")
                continue
            try:
                async with commands.connect_to_change(console.action_dsn(server), database.name) as session:
                    relations += await read_oldest_relations(session, database, limits, require_capabilities(server))
            except Problem as problem:
                notes.append(f"Database {database.name} is left to autovacuum: {problem}")
    notes += [
        f"{relation.table.schema}.{relation.table.name} in {relation.database} is a temporary table, which no other"
        " session can vacuum. End its session, or drop it."
        for relation in relations
        if relation.temporary
    ][:_MAX_LISTED]
    relations = emergency.oldest_first((relation for relation in relations if not relation.temporary), limits)
    if forbidden := sum(not relation.allowed for relation in relations):
        notes.append(f"The action role may not vacuum {plural(forbidden, 'relation')}. Run the SQL as a superuser.")
    if len(relations) > MAX_STEPS:
        notes.append(f"The plan takes the oldest {MAX_STEPS:,} of {len(relations):,}. Start it again afterwards.")
    relations, chunk_notes = await _with_chunks(console, server, relations[:MAX_STEPS])
    return relations, notes + chunk_notes


async def _with_chunks(
    console: Console, server: Server, relations: Sequence[AgedRelation]
) -> tuple[list[AgedRelation], list[str]]:
    """ONLY does not keep a vacuum from a hypertable's chunks, so they count towards its size, and get a note."""
    keys = [TableKey.parse(relation.table.id) for relation in relations]
    chunk_bytes, notes = {}, list[str]()
    for table in (await console.store.read(tables.by_key, server.id, keys)).values():
        if table.hypertable:
            affected = await find_affected_tables(console.store, server, table, only=True)
            chunk_bytes[table.ref.id] = sum(chunk.size_bytes or 0 for chunk in affected.children)
            notes += filter(None, [affected_tables.describe_children(affected, "vacuums")])
    resized = [
        replace(relation, size_bytes=relation.size_bytes + chunk_bytes.get(relation.table.id, 0))
        for relation in relations
    ]
    return resized, notes


def _vacuum_handler(server: Server, options: VacuumOptions) -> JobHandler:
    capabilities = require_capabilities(server)
    return checked_handler("vacuum", without_children(options, capabilities), capabilities)


def _job_entry(server: Server, job: Job, relations: Sequence[AgedRelation]) -> JobEntry:
    handler = _vacuum_handler(server, job.options)
    steps = [
        replace(
            new_step(handler, server, relation.table, relation.database),
            predicted_seconds=emergency.worst_case_seconds(relation),
        )
        for relation in relations
    ]
    return entry_for(replace(job, options=handler.options), steps)


def _psql_script(server: Server, relations: Sequence[AgedRelation]) -> str:
    """psql opens a new session at each change of database, so the settings are repeated there."""
    handler, lines = _vacuum_handler(server, FREEZE_OPTIONS), []
    settings = statements.set_session(handler.settings(require_capabilities(server).deadlock_timeout_ms))
    for database, group in groupby(relations, key=lambda relation: relation.database):
        vacuums = (handler.statement(sql_name(relation.table.schema, relation.table.name)) for relation in group)
        lines += [psql_connect(database), statements.script([*settings, *vacuums])]
    return "\n".join(lines)


def _obstacle(state: ActivityState, relations: Sequence[AgedRelation]) -> Reason | None:
    ages, limits = emergency.oldest_ages(state.snapshot), emergency.freeze_max_ages(state.snapshot)
    return emergency.why_not_start(ages, limits, emergency.holders_to_release(state), relations)


async def preview(console: Console, server: Server) -> EmergencyPreview:
    state = await console.store.read(activity.get, server.id)
    relations, notes = await _read_old_relations(console, server, state.snapshot)
    return EmergencyPreview(
        relations=len(relations),
        relation_ids=[relation.table.id for relation in relations],
        size_bytes=sum(relation.size_bytes for relation in relations),
        most_seconds=sum(map(emergency.worst_case_seconds, relations)),
        follow_ups=len(emergency.needing_follow_up(relations)),
        oldest=relations[:_MAX_LISTED],
        sql=_psql_script(server, relations) or None,
        notes=notes,
        obstacle=_obstacle(state, relations),
    )


async def start(console: Console, server: Server, actor: str) -> str:
    """Returns the id of the freezing job."""
    require_jobs_allowed(server)
    state = await console.store.read(activity.get, server.id)
    relations, _ = await _read_old_relations(console, server, state.snapshot)
    if obstacle := _obstacle(state, relations):
        raise Conflict(obstacle.detail, obstacle.hint)
    job = new_job(server, "vacuum", FREEZE_OPTIONS, actor, priority=EMERGENCY_PRIORITY, purpose="Wraparound emergency")
    entries = [_job_entry(server, job, [relation for relation in relations if relation.allowed])]
    if follow_ups := emergency.needing_follow_up(relations):
        options = emergency.follow_up_options(emergency.oldest_ages(state.snapshot))
        later = new_job(server, "vacuum", options, actor, purpose="After the wraparound emergency", after_job_id=job.id)
        entries.append(_job_entry(server, later, follow_ups))
    await console.store.write(jobs.add_emergency, entries)
    announce_jobs(console, server.id)
    return job.id
