"""One change to the reloptions of many tables. Each table is a transaction, and has its own audit row and result."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pgvac.domain.changes.changes import Change, check_expiry, summary_of
from pgvac.domain.problems import Forbidden, Invalid, NotFound, Problem, Reason, Renamed, Unavailable
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import Value
from pgvac.domain.settings.reloptions import Edits, Settings
from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import Database, Table, TableKey, TableRef
from pgvac.monitored import commands
from pgvac.monitored.changes import why_not_owner
from pgvac.monitored.connection import Session
from pgvac.monitored.probes.tables.target import Target, read_target
from pgvac.services import audit
from pgvac.services.changes.autovacuums import Autovacuum, in_the_way
from pgvac.services.changes.changed_tables import own_database
from pgvac.services.changes.reloptions import (
    ChangeRequest,
    LockWait,
    apply_plan,
    chunk_notes,
    edited_since,
    expiry_notes,
    lock_timeout_for,
    overruled,
    plan_for,
    require_unedited,
    sql_for,
)
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.services.tables import sweeps
from pgvac.store.changes import changes
from pgvac.store.tables import databases, selections

MOST_TABLES = 2000
_MOST_FAILURES_IN_A_ROW = 20
_MOVED = Reason("Someone has changed it since, so it is left alone.", None)
GAVE_UP = Reason(f"Not tried, since {_MOST_FAILURES_IN_A_ROW} tables in a row had failed.", "Send it again later.")


@dataclass(frozen=True)
class BatchEntry:
    table: TableRef
    database: str
    edits: Edits
    undoes: Change | None = None


@dataclass(frozen=True)
class PlannedTable:
    table: TableRef
    database: str
    before: Edits
    after: Edits
    """Empty if it is already as asked."""
    obstacle: Reason | None


@dataclass(frozen=True)
class BatchPreview:
    tables: list[PlannedTable]
    sql: str | None
    lock: str
    lock_timeout_ms: int
    """For each table."""
    autovacuums: list[Autovacuum]
    notes: list[str]
    privilege: str = "Owning each table"


async def settings_of(console: Console, server: Server) -> Settings:
    for database in await console.store.read(databases.of_server, server.id):
        if database.reading:
            return database.reading.settings
    raise Unavailable("pgvac has not read any of this server's databases yet.", "Check its status on the Fleet screen.")


def part_for(table: Table, database: Database, edits: Edits) -> BatchEntry:
    return BatchEntry(table.ref, database.name, edits)


async def _parts(console: Console, server: Server, selection: Selection, edits: Edits) -> list[BatchEntry]:
    chosen = await console.store.read(selections.resolve, server.id, selection)
    if not chosen:
        raise Invalid("No table matches.", "System tables, temporary tables and TOAST relations never do.")
    if len(chosen) > MOST_TABLES:
        raise Invalid(
            f"{len(chosen):,} tables match, and one request takes {MOST_TABLES:,}.", "Narrow it down, or make a policy."
        )
    return [part_for(table, database, edits) for table, database in chosen]


def _fitting(target: Target, edits: Edits) -> Edits:
    return edits if target.has_toast else reloptions.without_toast(edits)


async def _target(session: Session, server: Server, part: BatchEntry) -> Target:
    """An undo follows its table through a rename."""
    return await read_target(session, part.table, reached(server), renamed_too=part.undoes is not None)


async def preview_parts(
    console: Console, server: Server, parts: Sequence[BatchEntry], patience: LockWait
) -> BatchPreview:
    settings = await settings_of(console, server)
    planned, script, notes, timeout_ms = [], [], [], 0
    ids, locked_ids = [part.table.id for part in parts], set[str]()
    async with console.request_slot(server):
        for database, group in groupby(parts, key=lambda part: part.database):
            async with commands.connect_to_change(console.action_dsn(server), database) as session:
                own: list[str] = []
                for part in group:
                    try:
                        target = await _target(session, server, part)
                    except Renamed as problem:
                        planned.append(PlannedTable(part.table, database, {}, part.edits, problem.reason))
                        continue
                    except NotFound:
                        continue
                    plan = await plan_for(session, target, _fitting(target, part.edits), part.undoes)
                    timeout_ms, moved = (
                        lock_timeout_for(target, patience),
                        part.undoes and edited_since(part.undoes, target),
                    )
                    obstacle = _MOVED if moved else why_not_owner(target)
                    planned.append(PlannedTable(target.ref, database, plan.before, plan.edits, obstacle))
                    own += [] if moved else filter(None, [sql_for(session, plan)])
                    notes += [*chunk_notes(plan), *reloptions.side_effects(plan.edits, target.options, settings)]
                    locked_ids.update(plan.table_ids)
                script += [f"-- In database {database!r}", *own] if own else []
    notes += [] if parts[0].undoes else await expiry_notes(console, server.id, ids, parts[0].edits)
    notes += await overruled(console, server.id, set(map(TableKey.parse, ids)), parts[0].edits)
    return BatchPreview(
        tables=planned,
        sql="\n".join(script) or None,
        lock="SHARE UPDATE EXCLUSIVE",
        lock_timeout_ms=timeout_ms,
        autovacuums=await in_the_way(console, server.id, locked_ids),
        notes=list(dict.fromkeys(notes)),
    )


async def preview(
    console: Console,
    server: Server,
    selection: Selection,
    values: Mapping[str, Value],
    reset: Collection[str],
    patience: LockWait,
) -> BatchPreview:
    edits = reloptions.validate(values, reset, await settings_of(console, server))
    return await preview_parts(console, server, await _parts(console, server, selection, edits), patience)


async def _refused(console: Console, server: Server, part: BatchEntry, order: ChangeRequest, reason: Reason) -> None:
    about = {"table": part.table, "database": part.database, "undoes": part.undoes and part.undoes.id}
    row = audit.entry(server.id, "reloptions", order.actor, summary_of(part.edits), batch_id=order.batch_id, **about)
    await audit.record(console, replace(row, state="refused", error=reason))


async def carry_out(
    console: Console, server: Server, parts: Sequence[BatchEntry], order: ChangeRequest
) -> list[Change]:
    """`parts` are grouped by database. Gives a row for each."""
    order, failures = replace(order, batch_id=new_id()), 0
    async with console.request_slot(server):
        for database, group in groupby(parts, key=lambda part: part.database):
            async with contextlib.AsyncExitStack() as stack:
                session: Session | None = None
                for part in group:
                    if failures >= _MOST_FAILURES_IN_A_ROW:
                        await _refused(console, server, part, order, GAVE_UP)
                        continue
                    try:
                        session = session or await stack.enter_async_context(
                            commands.connect_to_change(console.action_dsn(server), database)
                        )
                        target = await _target(session, server, part)
                        require_unedited(part.undoes, target)
                        edits = _fitting(target, part.edits)
                        plan = await plan_for(session, target, edits, part.undoes)
                        if plan.edits and (barred := why_not_owner(target)):
                            raise Forbidden(barred.detail, barred.hint)
                        own_order = replace(order, undoes=part.undoes)
                        await apply_plan(console, server, session, database, plan, own_order, edits)
                        failures = 0
                    except Problem as problem:
                        lost = isinstance(problem, Unavailable)
                        # Only these cost time.
                        failures += lost or problem.audited
                        session = None if lost else session
                        if not problem.audited:
                            await _refused(console, server, part, order, problem.reason)
    known, touched = await console.store.read(databases.of_server, server.id), {part.database for part in parts}
    await sweeps.refresh(console, server, *(database for database in known if database.name in touched))
    rows, _ = await console.store.read(changes.page, changes.Filter(batch_id=order.batch_id), len(parts), 0)
    return rows[::-1]


async def change(
    console: Console,
    server: Server,
    selection: Selection,
    values: Mapping[str, Value],
    reset: Collection[str],
    order: ChangeRequest,
) -> list[Change]:
    require_actions(server)
    check_expiry(order.expires_at, now())
    edits = reloptions.validate(values, reset, await settings_of(console, server))
    return await carry_out(console, server, await _parts(console, server, selection, edits), order)


async def _undoing(console: Console, server: Server, batch_id: str) -> list[BatchEntry]:
    wanted = changes.Filter(server.id, batch_id=batch_id, states=["applied", "unconfirmed"])
    made, _ = await console.store.read(changes.page, wanted, MOST_TABLES, 0)
    known, parts = await console.store.read(databases.of_server, server.id), []
    # A hypertable goes before its chunks, which its statement would overwrite.
    for change in sorted(made, key=lambda change: (change.database, not change.chunks, change.created_at)):
        if change.table and change.database and not change.undone_by:
            database = own_database(change.table.id, known)
            parts.append(
                BatchEntry(change.table, database.name if database else change.database, change.old_values, change)
            )
    if not parts:
        raise NotFound("That batch has nothing left to undo.", "Take ids from the server's list of changes.")
    return parts


async def preview_undo(console: Console, server: Server, batch_id: str, patience: LockWait) -> BatchPreview:
    return await preview_parts(console, server, await _undoing(console, server, batch_id), patience)


async def undo(console: Console, server: Server, batch_id: str, order: ChangeRequest) -> list[Change]:
    require_actions(server)
    return await carry_out(console, server, await _undoing(console, server, batch_id), order)
