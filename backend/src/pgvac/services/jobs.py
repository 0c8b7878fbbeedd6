"""Previewing, queueing and cancelling vacuum jobs. The executor loop runs them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from pgvac.domain import vacuum_options
from pgvac.domain.jobs import Job, Step
from pgvac.domain.problems import Invalid
from pgvac.domain.servers import Server, reached
from pgvac.domain.tables import Database, Table, TableRef
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.monitored import commands, statements
from pgvac.monitored.probes.target import Target, read_target
from pgvac.services.autovacuums import Autovacuum, in_the_way
from pgvac.services.console import Console, new_id, now, require_actions
from pgvac.services.estimates import Prediction, predict_job
from pgvac.store import jobs, tables

FULL_CONFIRMATION = "VACUUM FULL"


@dataclass(frozen=True)
class JobPreview:
    sql: str
    lock: str
    lock_wait_seconds: float
    autovacuums: list[Autovacuum]
    notes: list[str]
    confirmation: str | None
    """Text that the request must repeat under `confirm`."""
    prediction: Prediction | None


async def _chosen(
    console: Console, server: Server, table_ids: Sequence[str], options: VacuumOptions
) -> list[tuple[Table, Database]]:
    chosen = [await console.store.read(tables.get, server.id, table_id) for table_id in dict.fromkeys(table_ids)]
    if options.only_database_stats:
        return list({database.oid: (table, database) for table, database in chosen}.values())
    return chosen


def _notes(target: Target, options: VacuumOptions) -> list[str]:
    name = f"{target.ref.schema}.{target.ref.name}"
    if not target.may_vacuum and not options.only_database_stats:
        return [f'Role "{target.role}" may not vacuum {name}, so the server will skip it.']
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


async def preview(console: Console, server: Server, table_ids: Sequence[str], options: VacuumOptions) -> JobPreview:
    options = vacuum_options.for_server(options, reached(server))
    chosen = await _chosen(console, server, table_ids, options)
    scripts, notes = [], []
    async with console.request_slot(server):
        for database, group in groupby(chosen, key=lambda pair: pair[1].name):
            async with commands.connect_to_change(console.action_dsn(server), database) as session:
                commands.require_direct(session.pooled)
                for table, _ in group:
                    target = await read_target(session, table.key, reached(server).started_at)
                    script = statements.vacuum(target.raw_name, options, target.deadlock_timeout_ms)
                    scripts.append(statements.readable(script, session.codec))
                    notes += _notes(target, options)
    return JobPreview(
        sql="\n".join(scripts),
        lock="ACCESS EXCLUSIVE" if options.full else "SHARE UPDATE EXCLUSIVE",
        lock_wait_seconds=0 if options.skip_locked else options.lock_wait_s,
        autovacuums=await in_the_way(console, server.id, table_ids),
        notes=notes,
        confirmation=FULL_CONFIRMATION if options.full else None,
        prediction=await predict_job(console.store, server.id, reached(server), chosen, options),
    )


async def submit(
    console: Console, server: Server, table_ids: Sequence[str], options: VacuumOptions, confirm: str | None, actor: str
) -> Job:
    found = require_actions(server)
    commands.require_direct(found.pooled and server.sealed_action_dsn is None)
    options = vacuum_options.for_server(options, found)
    chosen = await _chosen(console, server, table_ids, options)
    if options.full and confirm != FULL_CONFIRMATION:
        raise Invalid(
            "VACUUM FULL blocks every read and write of a table while it rewrites it.",
            f'To go ahead, send "confirm": "{FULL_CONFIRMATION}".',
        )
    steps = tuple(
        Step(
            table=TableRef(str(table.key), table.schema, table.name),
            database=database.name,
            sql=statements.readable(
                statements.vacuum((table.schema.encode(), table.name.encode()), options, found.deadlock_timeout_ms),
                "utf-8",
            ),
            state="queued",
            reason=None,
            workers=None,
            rows_not_removable=None,
            started_at=None,
            ended_at=None,
        )
        for table, database in chosen
    )
    job = Job(new_id(), server.id, "vacuum", "queued", options, steps, actor, now(), None, None, None)
    await console.store.write(jobs.add, job)
    console.hub.announce("jobs", server.id)
    return job


async def cancel(console: Console, job_id: str, actor: str) -> Job:
    job = await console.store.write(jobs.request_cancel, job_id, actor, now())
    console.hub.announce("jobs", job.server_id)
    return job
