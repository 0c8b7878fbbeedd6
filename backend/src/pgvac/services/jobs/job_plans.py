"""Turns a request into a job's steps, with their predicted durations."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from pgvac.domain import statements
from pgvac.domain.jobs.jobs import MAX_STEPS, Job, JobKind, Step
from pgvac.domain.problems import Invalid
from pgvac.domain.quoting import sql_name
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import plural
from pgvac.services import audit
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.services.jobs.kinds import handler_for
from pgvac.services.jobs.kinds.handler import JobHandler, PlannedStep, StepTarget
from pgvac.services.tables.affected_tables import refresh_and_measure
from pgvac.store.db.engine import Store
from pgvac.store.jobs.jobs import JobEntry
from pgvac.store.tables import tables

_STEPS_IN_AUDIT = 20
_UNMEASURED: Mapping[TableKey, int] = MappingProxyType({})


@dataclass(frozen=True)
class JobRequest:
    job: Job
    """The job as it was asked for. Its options have not been checked yet."""
    table_ids: Sequence[str]
    indexes: Sequence[str] = ()
    typed_confirmation: str | None = None
    previewed_digest: str | None = None
    database: str | None = None
    """It takes the place of `table_ids` in a job for a whole database."""


def new_job(server: Server, kind: JobKind, options: VacuumOptions, actor: str, **fields: Any) -> Job:
    """Builds a job without storing it. `fields` are any other fields of Job."""
    return Job(
        id=new_id(), server_id=server.id, kind=kind, options=options, created_by=actor, created_at=now(), **fields
    )


def new_step(handler: JobHandler, server: Server, table: TableRef, database: str, index: str | None = None) -> Step:
    relation = sql_name(table.schema, index or table.name)
    script = handler.script(relation, require_capabilities(server).deadlock_timeout_ms)
    return Step(position=0, table=table, database=database, index=index, sql=statements.script(script))


async def plan_targets(
    store: Store,
    server: Server,
    handler: JobHandler,
    targets: Sequence[StepTarget],
    sizes: Mapping[TableKey, int] = _UNMEASURED,
) -> list[PlannedStep]:
    """`sizes` take the place of those that the last vacuum or ANALYZE recorded."""
    work = []
    for target in targets:
        affected = (await handler.affected_tables(store, server, target.table)).with_sizes(sizes)
        work.append((replace(target, table=affected.table), affected))
    planned = []
    for (target, affected), prediction in zip(work, await handler.predict(store, server, work), strict=True):
        confirmed_children = affected.children_with_rows if handler.blocking_warning else []
        step = replace(
            new_step(handler, server, target.table.ref, target.database.name, target.index),
            predicted_seconds=prediction.seconds.likely if prediction else None,
            children=tuple(sorted(child.key.oid for child in confirmed_children)),
        )
        planned.append(PlannedStep(step, target.table, target.database, affected, prediction))
    return planned


async def plan_steps(
    store: Store, server: Server, handler: JobHandler, request: JobRequest, sizes: Mapping[TableKey, int] = _UNMEASURED
) -> list[PlannedStep]:
    table_ids = dict.fromkeys(request.table_ids)
    requested = [StepTarget(*await store.read(tables.get, server.id, table_id)) for table_id in table_ids]
    targets = await handler.choose_targets(store, server, requested, request.indexes)
    if len(targets) > MAX_STEPS:
        raise Invalid(f"This job would have {len(targets):,} steps, and the limit is {MAX_STEPS:,}.", "Split it up.")
    return await plan_targets(store, server, handler, targets, sizes)


async def plan_current_steps(
    console: Console, server: Server, handler: JobHandler, request: JobRequest
) -> list[PlannedStep]:
    """Plans with the names, children and sizes that the tables have now, and not those of the latest sweep."""
    # The plan must come second, even if no sweep was needed: a background sweep may just have updated the store.
    sizes = await refresh_and_measure(console, server, request.table_ids)
    return await plan_steps(console.store, server, handler, request, sizes)


def plan_digest(planned: Sequence[PlannedStep]) -> str:
    """The digest changes with the name of a table or an index, and with the children that need confirming."""
    steps = (planned_step.step for planned_step in planned)
    targets = [(step.database, step.table, step.index, step.children) for step in steps]
    return hashlib.blake2b(repr(targets).encode(), digest_size=12).hexdigest()


def count_steps(first: Step, step_count: int) -> str:
    if first.batch:
        return f"database {first.database}"
    return plural(step_count, "index", "indexes") if first.index else plural(step_count, "table")


def entry_for(job: Job, steps: Sequence[Step]) -> JobEntry:
    """Returns all that is stored for a new job: the job, its numbered steps and its audit row."""
    first = steps[0]
    summary = (
        f"{handler_for(job.kind, job.options).command}{' of' if first.batch else ''} {count_steps(first, len(steps))}"
    )
    if children := len({(step.database, oid) for step in steps for oid in step.children}):
        summary += f" and {plural(children, 'child table')}"
    sql = "\n".join(step.sql for step in steps[:_STEPS_IN_AUDIT])
    if len(steps) > _STEPS_IN_AUDIT:
        sql += f"\n-- The job lists {len(steps) - _STEPS_IN_AUDIT:,} more."
    has_one_table = len({step.table.id for step in steps}) == 1 and not first.batch
    audit_row = audit.new_row(
        job.server_id,
        "job",
        job.created_by,
        f"{job.purpose}: {summary}" if job.purpose else summary,
        state="pending",
        sql=sql,
        job_id=job.id,
        may_cancel_autovacuum=job.options.cancel_autovacuum,
        table=first.table if has_one_table else None,
        database=first.database if has_one_table or first.batch else None,
    )
    return JobEntry(job, [replace(step, position=position) for position, step in enumerate(steps)], audit_row)
