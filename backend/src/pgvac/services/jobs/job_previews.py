"""What a job would send, lock and disturb."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.lag_limit import LagLimit
from pgvac.domain.jobs.shell_commands import command_for
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import VacuumOptions, lock_wait_s
from pgvac.domain.runs.worker_plan import plan_job_workers
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.tables import affected_tables
from pgvac.domain.tables.tables import TableRef
from pgvac.domain.words import plural, size, span
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.jobs.lag_limit import read_lag
from pgvac.monitored.probes.tables.target import Target, read_target
from pgvac.services.changes.autovacuums import Autovacuum, in_the_way
from pgvac.services.console import Console
from pgvac.services.jobs.job_plans import JobRequest, PlannedStep, digest_of, plan
from pgvac.services.jobs.jobs import FULL_CONFIRMATION, throttle_home
from pgvac.services.runs import estimates
from pgvac.services.runs.estimates import Prediction
from pgvac.services.tables.affected_tables import catch_up
from pgvac.store.horizon import activity

_VACUUM_PRIVILEGE = "Owning the table or its database, or from PostgreSQL 17 MAINTAIN"


@dataclass(frozen=True)
class JobPreview:
    sql: str
    command: str | None
    """The same with vacuumdb or reindexdb. Null if they lack an option."""
    lock: str
    lock_wait_seconds: float
    privilege: str
    obstacle: Reason | None
    """The role may work on none of the tables."""
    autovacuums: list[Autovacuum]
    notes: list[str]
    confirmation: str | None
    """Text that the request must repeat under `confirm`."""
    prediction: Prediction | None
    workers: int | None
    """The most that a vacuum of any of the tables is expected to get."""
    children: list[TableRef]
    """The partitions, inheritance children and chunks that the statements go on to."""
    seen: str
    """For the request to repeat. It no longer fits once the job would work on something else."""


def _worker_notes(target: Target, options: VacuumOptions) -> list[str]:
    name = f"{target.ref.schema}.{target.ref.name}"
    allowed = options.max_parallel_maintenance_workers
    allowed = target.max_workers if allowed is None else allowed
    for_indexes = max(target.indexes - 1, 0)
    if not options.parallel or target.relkind == "p":
        return []

    def share(most: int) -> str:
        return f"{f'at most {most}' if most else 'none'} of the {options.parallel} workers asked for"

    capped = [f"{name} will get {share(allowed)}: max_parallel_maintenance_workers is {allowed}."]
    if for_indexes > allowed or for_indexes >= options.parallel:
        return capped if allowed < options.parallel else []
    few = f"it has {target.indexes} {'index' if target.indexes == 1 else 'indexes'} and the leader takes one"
    if not options.parallel_heap:
        return [f"{name} will get {share(for_indexes)}: {few if target.indexes else 'it has no index'}."]
    heap_only = (
        f"The indexes of {name} will get {share(for_indexes)}: {few}. Its heap may get more, if it has the work."
    )
    return capped if allowed < options.parallel else [heap_only] if target.indexes else []


def _horizon_notes(work: JobRequest, planned: Sequence[PlannedStep], watch: ActivityState) -> Iterator[str]:
    if work.kind == "analyze" or work.options.only_database_stats:
        return
    lasting = xmin_horizon.lasting(xmin_horizon.holders_of(watch), watch.vitals)
    for one in planned:
        if not (holders := xmin_horizon.of_table(lasting, watch, one.table)):
            continue
        holder, vacuums = holders[0], one.table.vacuums
        held = f"{holder.label} has held the horizon for {span((watch.vitals.at - holder.since).total_seconds())}"
        if work.kind == "reindex":
            yield f"It may have to outwait older transactions, and {held}."
        elif not work.options.full and vacuums and vacuums.last_at and vacuums.last_at > holder.since:
            yield f"It will free nothing in {one.table.name}: {held}, and the table has been vacuumed since."
        else:
            yield f"Rows that died lately will stay: {held}."


def _reach_notes(work: JobRequest, before: Sequence[PlannedStep], planned: Sequence[PlannedStep]) -> Iterator[str]:
    names = {one.table.key: f"{one.table.schema}.{one.table.name}" for one in before}
    verb = "rewrites" if work.options.full else "analyzes" if work.kind == "analyze" else "vacuums"
    for one in planned:
        if names.get(one.table.key, name := f"{one.table.schema}.{one.table.name}") != name:
            yield f"{names[one.table.key]} has just been renamed to {name}."
        if note := affected_tables.describe(one.reach, verb):
            yield note


def _disk_notes(work: JobRequest, planned: Sequence[PlannedStep]) -> Iterator[str]:
    if work.kind == "reindex":
        largest = max(i.size_bytes or 0 for one in planned for i in one.table.indexes if i.name == one.step.index)
        yield f"Reads and writes go on. Each index is built beside the old one, which takes up to {size(largest)} more."
    elif work.options.full:
        rewritten = {table.key: table for one in planned for table in one.reach.stored}.values()
        if unmeasured := sum(table.size_bytes is None for table in rewritten):
            have = plural(unmeasured, "table has", "tables have")
            yield f"{have} never been vacuumed or analyzed, so the time and the disk that this needs are unknown."
        elif sizes := [(t.size_bytes or 0) + sum(i.size_bytes or 0 for i in t.indexes) for t in rewritten]:
            yield f"The copy of a table and its indexes takes up to {size(max(sizes))} more, besides its TOAST."


async def _lag_note(console: Console, server: Server, work: JobRequest, limit: LagLimit) -> str:
    async with (
        console.request_slot(server),
        connect(console.vault.open(server.sealed_dsn), purpose="change") as session,
    ):
        try:
            lag_bytes = await read_lag(session, limit)
        except Conflict as absent:
            return f"The job will wait. {absent.reason.detail} {absent.reason.hint}"
    live = await throttle_home(console, server, work.kind, work.options)
    how = "It slows down and speeds up by itself, and also" if live else "It cannot slow down within a step. It only"
    half = size(limit.max_bytes / 2)
    return f"The standbys are {size(lag_bytes)} behind. {how} waits before each step, until that is {half} or less."


def _workers(work: JobRequest, planned: Sequence[PlannedStep]) -> int | None:
    if work.kind != "vacuum" or work.options.full:
        return None
    tables = ((table, reading) for one in planned if (reading := one.database.reading) for table in one.reach.stored)
    return max((max(plan_job_workers(table, work.options, reading)) for table, reading in tables), default=None)


async def preview(console: Console, server: Server, work: JobRequest, lag_limit: LagLimit | None) -> JobPreview:
    found = reached(server)
    kind, options = work.kind, vacuum_options.for_server(work.kind, work.options, found)
    work = replace(work, options=options)
    planned = before = await plan(console.store, server, work)
    if await catch_up(console, server, work.table_ids):
        planned = await plan(console.store, server, work)
    children = {child.key: child.ref for one in planned for child in one.reach.stored_children}
    scripts, notes, barred = [], [], []
    async with console.request_slot(server):
        for database, group in groupby(planned, key=lambda one: one.database.name):
            async with commands.connect_to_change(console.action_dsn(server), database) as session:
                commands.require_direct(session.pooled)
                scripts += [f"-- In database {database!r}"] * (len({one.database.oid for one in planned}) > 1)
                for one in group:
                    target = await read_target(session, one.table.ref, found)
                    script = statements.work(kind, target.raw_name, options, target.deadlock_timeout_ms)
                    scripts.append(one.step.sql if one.step.index else statements.readable(script, session.codec))
                    if (target.may_vacuum and (target.owned or kind != "reindex")) or options.only_database_stats:
                        notes += _worker_notes(target, options)
                    else:
                        name = f"{target.ref.schema}.{target.ref.name}"
                        barred.append(f'Role "{target.role}" may not {kind} {name}, so it will be skipped.')
    if watch := await console.store.read(activity.find, server.id):
        notes += _horizon_notes(work, planned, watch)
    notes += [await _lag_note(console, server, work, lag_limit)] if lag_limit else []
    predictions = [one.prediction for one in planned if one.prediction]
    nothing = Reason("pgvac's action role may not do this.", "Run the SQL or the command as a role that may.")
    return JobPreview(
        sql="\n".join(scripts),
        command=command_for(kind, options, [one.step for one in planned], found.deadlock_timeout_ms),
        lock="ACCESS EXCLUSIVE" if options.full else "SHARE UPDATE EXCLUSIVE",
        lock_wait_seconds=0 if options.skip_locked else lock_wait_s(options),
        privilege="Owning the table" if kind == "reindex" else _VACUUM_PRIVILEGE,
        obstacle=nothing if len(barred) == len(planned) else None,
        autovacuums=await in_the_way(console, server.id, {*(one.table.ref.id for one in planned), *map(str, children)}),
        notes=list(dict.fromkeys([*_reach_notes(work, before, planned), *barred, *notes, *_disk_notes(work, planned)])),
        confirmation=FULL_CONFIRMATION if options.full else None,
        prediction=estimates.summed(predictions) if predictions else None,
        workers=_workers(work, planned),
        children=list(children.values()),
        seen=digest_of(planned),
    )
