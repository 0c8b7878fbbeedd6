"""Planning and starting the wraparound emergency's vacuums. It reads every database now, templates too."""

from dataclasses import dataclass, replace

from pgvac.domain.diagnosis import emergency
from pgvac.domain.diagnosis.emergency import FREEZING, AgedRelation
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.jobs import EMERGENCY, MOST_STEPS, Job, Step
from pgvac.domain.problems import Conflict, Problem, Reason
from pgvac.domain.quoting import psql_connect
from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables import affected_tables
from pgvac.domain.tables.tables import TableKey
from pgvac.domain.words import plural
from pgvac.monitored import commands
from pgvac.monitored.probes.diagnosis.oldest import read_oldest
from pgvac.services.console import Console
from pgvac.services.jobs.job_plans import entry_for, step_for
from pgvac.services.jobs.jobs import JobTerms, announce, new_job, require_jobs
from pgvac.services.tables.affected_tables import reach_of
from pgvac.store.horizon import activity
from pgvac.store.jobs import jobs
from pgvac.store.tables import tables

_LISTED = 20
_PAGES_BYTES_S, _RELATION_S = 100e6, 0.03


@dataclass(frozen=True)
class EmergencyPreview:
    relations: int
    size_bytes: int
    most_seconds: float
    """A guess, for the case that no page can be skipped."""
    follow_ups: int
    oldest: list[AgedRelation]
    """The first 20."""
    sql: str | None
    """All of it, as a script for psql."""
    notes: list[str]
    obstacle: Reason | None
    lock: str = "SHARE UPDATE EXCLUSIVE"
    privilege: str = "Superuser, or from PostgreSQL 17 pg_maintain. A database's owner cannot do the shared catalogs."


async def _survey(console: Console, server: Server, watch: ActivityState) -> tuple[list[AgedRelation], list[str]]:
    found, notes, past = [], [], emergency.forcing(watch.vitals)
    async with console.request_slot(server):
        for database in watch.vitals.databases:
            if database.xid_age <= past.xid_age and database.multixact_age <= past.multixact_age:
                continue
            if not database.connectable:
                notes.append(f"Database {database.name} takes no connections. Autovacuum will freeze it by itself.")
                continue
            try:
                async with commands.connect_to_change(console.action_dsn(server), database.name) as session:
                    found += await read_oldest(session, database, past, reached(server))
            except Problem as problem:
                notes.append(f"Database {database.name} is left to autovacuum: {problem}")
    notes += [
        f"{one.table.schema}.{one.table.name} in {one.database} is temporary. End its session, or drop it."
        for one in found
        if one.temporary
    ][:_LISTED]
    found = emergency.oldest_first((one for one in found if not one.temporary), past)
    if barred := sum(not one.allowed for one in found):
        notes.append(f"The action role may not vacuum {plural(barred, 'relation')}. Run the SQL as a superuser.")
    if len(found) > MOST_STEPS:
        notes.append(f"It takes the oldest {MOST_STEPS:,} of {len(found):,}. Start it again afterwards.")
    found, chunk_notes = await _with_chunks(console, server, found[:MOST_STEPS])
    return found, notes + chunk_notes


async def _with_chunks(
    console: Console, server: Server, found: list[AgedRelation]
) -> tuple[list[AgedRelation], list[str]]:
    """ONLY does not keep a vacuum from a hypertable's chunks, so they count towards its size, and get a note."""
    known = await console.store.read(tables.by_key, server.id, [TableKey.parse(one.table.id) for one in found])
    more_bytes, notes = {}, list[str]()
    for table in (table for table in known.values() if table.hypertable):
        whole = await reach_of(console.store, server, table, only=True)
        more_bytes[table.ref.id] = sum(chunk.size_bytes or 0 for chunk in whole.children)
        notes += filter(None, [affected_tables.describe(whole, "vacuums")])
    return [replace(one, size_bytes=one.size_bytes + more_bytes.get(one.table.id, 0)) for one in found], notes


def _fitted(options: VacuumOptions, server: Server) -> VacuumOptions:
    return vacuum_options.for_server("vacuum", vacuum_options.confined(options, reached(server)), reached(server))


def _steps(server: Server, found: list[AgedRelation], options: VacuumOptions) -> list[Step]:
    steps = (step_for("vacuum", options, reached(server), one.table, one.database) for one in found)
    return [
        replace(step, predicted_seconds=_RELATION_S + one.size_bytes / _PAGES_BYTES_S)
        for step, one in zip(steps, found, strict=True)
    ]


def _to_follow(found: list[AgedRelation]) -> list[AgedRelation]:
    return [
        one
        for one in found
        if one.allowed and one.indexed and one.table.schema not in ("pg_catalog", "information_schema")
    ]


def _script(steps: list[Step]) -> str:
    lines, database = [], None
    for step in steps:
        *settings, statement = step.sql.split(";\n", maxsplit=step.sql.partition("VACUUM (")[0].count(";\n"))
        if step.database != database:
            lines += [psql_connect(database := step.database), *(f"{setting};" for setting in settings)]
        lines.append(statement)
    return "\n".join(lines)


def _obstacle(watch: ActivityState, found: list[AgedRelation]) -> Reason | None:
    if holder := emergency.futile(watch):
        return Reason(f"Freezing would gain nothing while {holder.label} holds the horizon.", "Release it first.")
    if not found:
        return Reason("No relation within reach is past the age that forces a vacuum.", None)
    if not any(one.allowed for one in found):
        return Reason("The action role may vacuum none of them.", "Run the SQL as a superuser.")
    return None


async def preview(console: Console, server: Server) -> EmergencyPreview:
    watch = await console.store.read(activity.get, server.id)
    found, notes = await _survey(console, server, watch)
    steps = _steps(server, found, _fitted(FREEZING, server))
    return EmergencyPreview(
        relations=len(found),
        size_bytes=sum(one.size_bytes for one in found),
        most_seconds=sum(step.predicted_seconds or 0 for step in steps),
        follow_ups=len(_to_follow(found)),
        oldest=found[:_LISTED],
        sql=_script(steps) or None,
        notes=notes,
        obstacle=_obstacle(watch, found),
    )


async def start(console: Console, server: Server, actor: str) -> Job:
    require_jobs(server)
    watch = await console.store.read(activity.get, server.id)
    found, _ = await _survey(console, server, watch)
    if obstacle := _obstacle(watch, found):
        raise Conflict(obstacle.detail, obstacle.hint)
    options = _fitted(FREEZING, server)
    job = new_job(server, "vacuum", options, JobTerms(actor, EMERGENCY, purpose="Wraparound emergency"))
    entries = [entry_for(job, _steps(server, [one for one in found if one.allowed], options))]
    if later := _to_follow(found):
        options = _fitted(emergency.follow_up(watch.vitals), server)
        follower = new_job(server, "vacuum", options, JobTerms(actor, purpose="After the wraparound emergency"))
        entries.append(entry_for(replace(follower, after_job_id=job.id), _steps(server, later, options)))
    await console.store.write(jobs.add_emergency, entries)
    announce(console, server.id)
    return job
