"""Turns a request into a job's steps, with their predicted durations. It reads only the store."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgvac.domain.jobs.jobs import MOST_STEPS, Job, Step
from pgvac.domain.problems import Invalid
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.servers.servers import Capabilities, Server, reached
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.domain.tables.tables import Database, Table, TableRef
from pgvac.domain.words import plural
from pgvac.monitored import statements
from pgvac.services import audit
from pgvac.services.runs import estimates
from pgvac.services.runs.estimates import Prediction
from pgvac.services.tables.affected_tables import reach_of
from pgvac.store.db.engine import Store
from pgvac.store.jobs.jobs import Entry
from pgvac.store.tables import selections, tables

_STEPS_IN_AUDIT = 20


@dataclass(frozen=True)
class JobRequest:
    kind: JobKind
    table_ids: Sequence[str]
    options: VacuumOptions
    indexes: Sequence[str] = ()


@dataclass(frozen=True)
class PlannedStep:
    step: Step
    table: Table
    database: Database
    prediction: Prediction | None
    reach: AffectedTables


def step_for(
    kind: JobKind, options: VacuumOptions, found: Capabilities, table: TableRef, database: str, index: str | None = None
) -> Step:
    name = table.schema.encode(), (index or table.name).encode()
    sql = statements.readable(statements.work(kind, name, options, found.deadlock_timeout_ms), "utf-8")
    return Step(position=0, table=table, database=database, index=index, sql=sql)


async def _indexes(store: Store, server: Server, work: JobRequest) -> list[tuple[Table, Database, str | None]]:
    found: dict[tuple[str, str], tuple[Table, Database, str | None]] = {}
    for table_id in work.table_ids:
        named, database = await store.read(tables.get, server.id, table_id)
        if named.system or named.kind == "toast" or named.persistence == "temporary":
            raise Invalid(
                f"pgvac does not reindex {named.name}.", "It leaves catalogs, TOAST and temporary tables alone."
            )
        family = await store.read(lambda conn, one: list(selections.with_partitions(conn, server.id, [one])), table_id)
        for table in (table for table in family if table.kind != "partitioned"):
            chosen = (i.name for i in table.indexes if (i.name in work.indexes if work.indexes else i.valid))
            found |= {(str(table.key), name): (table, database, name) for name in chosen}
    if missing := set(work.indexes) - {name for _, name in found}:
        raise Invalid(
            f"These tables have no index {min(missing)}.", "For a partitioned one, name its partitions' indexes."
        )
    if not found:
        raise Invalid("These tables have no valid index.", "To rebuild an invalid one, name it under indexes.")
    return list(found.values())


async def _chosen(store: Store, server: Server, work: JobRequest) -> list[tuple[Table, Database, str | None]]:
    if work.kind == "reindex":
        return await _indexes(store, server, work)
    if work.indexes:
        raise Invalid(f"{work.kind.upper()} takes no indexes.", "Only a reindex does.")
    chosen = [(*await store.read(tables.get, server.id, table_id), None) for table_id in dict.fromkeys(work.table_ids)]
    return list({one[1].oid: one for one in chosen}.values() if work.options.only_database_stats else chosen)


async def plan_one(
    store: Store,
    server: Server,
    kind: JobKind,
    options: VacuumOptions,
    table: Table,
    database: Database,
    index: str | None = None,
) -> PlannedStep:
    found, prediction = reached(server), None
    alone = kind == "reindex" or options.only_database_stats
    reach = AffectedTables(table) if alone else await reach_of(store, server, table, options.only)
    if kind != "vacuum":
        prediction = await estimates.predict_other(store, server.id, kind, reach, index)
    elif not options.only_database_stats:
        prediction = await estimates.predict_vacuum(store, server.id, found, reach, database, options)
    step = replace(
        step_for(kind, options, found, table.ref, database.name, index),
        predicted_seconds=prediction.seconds.likely if prediction else None,
        children=tuple(sorted(child.key.oid for child in reach.stored_children)) if options.full else (),
    )
    return PlannedStep(step, table, database, prediction, reach)


async def plan(store: Store, server: Server, work: JobRequest) -> list[PlannedStep]:
    if len(chosen := await _chosen(store, server, work)) > MOST_STEPS:
        raise Invalid(f"That is {len(chosen):,} indexes, and a job takes {MOST_STEPS:,}.", "Split it.")
    return [await plan_one(store, server, work.kind, work.options, *one) for one in chosen]


def digest_of(planned: Sequence[PlannedStep]) -> str:
    """Changes with the name of a table or an index, and with the children that a VACUUM FULL rewrites."""
    targets = [(one.step.database, one.step.table, one.step.index, one.step.children) for one in planned]
    return hashlib.blake2b(repr(targets).encode(), digest_size=12).hexdigest()


def entry_for(job: Job, steps: Sequence[Step]) -> Entry:
    first, more = steps[0], len(steps) - _STEPS_IN_AUDIT
    one_table = len({step.table.id for step in steps}) == 1
    what = "VACUUM FULL" if job.options.full else job.kind.upper()
    summary = f"{what} {plural(len(steps), 'index', 'indexes') if first.index else plural(len(steps), 'table')}"
    if children := len({(step.database, oid) for step in steps for oid in step.children}):
        summary += f" and {plural(children, 'child table')}"
    sql = "\n".join(step.sql for step in steps[:_STEPS_IN_AUDIT]) + f"\n-- The job lists {more:,} more." * (more > 0)
    about = {"table": first.table, "database": first.database} if one_table else {}
    row = audit.entry(
        job.server_id,
        "job",
        job.created_by,
        f"{job.purpose}: {summary}" if job.purpose else summary,
        state="pending",
        sql=sql,
        job_id=job.id,
        may_cancel_autovacuum=job.options.cancel_autovacuum,
        **about,
    )
    return Entry(job, [replace(step, position=position) for position, step in enumerate(steps)], row)
