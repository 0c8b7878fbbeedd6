"""Previewing, making and undoing a change to a table's reloptions."""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import Change, check_expiry, summary_of
from pgvac.domain.changes.chunks import chunk_changes, notes_on_chunks
from pgvac.domain.problems import Invalid, Moved, Reason
from pgvac.domain.runs.worker_plan import RELOPTION, plan_workers
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloption_catalog import Value
from pgvac.domain.settings.reloptions import Edits, Settings
from pgvac.domain.tables.tables import Database, DatabaseReading, Table, TableKey, why_no_reloptions
from pgvac.domain.tables.triggers import thresholds
from pgvac.monitored import changes as changing
from pgvac.monitored import commands, statements
from pgvac.monitored.changes import OptionsPlan, why_not_owner
from pgvac.monitored.connection import Session
from pgvac.monitored.probes.changes.chunks import read_chunks
from pgvac.monitored.probes.tables.target import Target, read_target
from pgvac.services.audit import audited, entry
from pgvac.services.changes.autovacuums import Autovacuum, in_the_way
from pgvac.services.clock import now
from pgvac.services.console import Console, require_actions
from pgvac.services.tables import sweeps
from pgvac.store.changes import changes, policies
from pgvac.store.tables import selections, tables

# Once told to yield, an autovacuum needs a moment to do so.
_YIELD_MS = 4000


@dataclass(frozen=True)
class LockWait:
    cancel_autovacuum: bool = False
    lock_timeout_ms: int | None = None


@dataclass(frozen=True)
class ChangeRequest:
    """Who asks for a change, and on what terms."""

    actor: str
    patience: LockWait = LockWait()
    expires_at: datetime | None = None
    batch_id: str | None = None
    undoes: Change | None = None


@dataclass(frozen=True)
class ReloptionPreview:
    sql: str | None
    """None if every value is already as asked."""
    before: Edits
    after: Edits
    lock: str
    lock_timeout_ms: int
    autovacuums: list[Autovacuum]
    notes: list[str]
    obstacle: Reason | None
    privilege: str = "Owning the table"


def lock_timeout_for(target: Target, patience: LockWait) -> int:
    """A lock wait that reaches deadlock_timeout cancels the autovacuum that holds the lock."""
    if patience.cancel_autovacuum:
        return patience.lock_timeout_ms or target.deadlock_timeout_ms + _YIELD_MS
    if patience.lock_timeout_ms and patience.lock_timeout_ms >= target.deadlock_timeout_ms:
        raise Invalid(
            f"Waiting {patience.lock_timeout_ms} ms for the lock would cancel an autovacuum that holds it.",
            f"Stay under deadlock_timeout ({target.deadlock_timeout_ms} ms), or set cancel_autovacuum.",
        )
    return patience.lock_timeout_ms or max(target.deadlock_timeout_ms // 2, 1)


async def plan_for(session: Session, target: Target, asked: Edits, undone: Change | None) -> OptionsPlan:
    plan = OptionsPlan(target, reloptions.only_changes(asked, target.options))
    if not target.has_toast and any(name.startswith(reloptions.TOAST) for name in plan.edits):
        raise Invalid("This table has no TOAST relation.", "The server would accept toast options and store nothing.")
    chunks = await read_chunks(session, TableKey.parse(target.ref.id)) if plan.edits else []
    return replace(plan, chunks=chunks, chunk_changes=chunk_changes(chunks, plan.before, plan.edits, undone))


def sql_for(session: Session, plan: OptionsPlan) -> str | None:
    return statements.readable(plan.script, session.codec) or None


def chunk_notes(plan: OptionsPlan) -> list[str]:
    return notes_on_chunks(plan.target.ref, len(plan.chunks), plan.chunk_changes, plan.edits)


def edited_since(undone: Change, target: Target) -> list[str]:
    return list(reloptions.only_changes({name: undone.after[name] for name in undone.old_values}, target.options))


def require_unedited(undone: Change | None, target: Target) -> None:
    if undone and (edited := edited_since(undone, target)):
        raise Moved(
            f"Someone has changed {', '.join(edited)} since. Nothing was undone.",
            "Set the value that you want instead.",
        )


async def expiry_notes(console: Console, server_id: str, table_ids: Collection[str], edits: Edits) -> list[str]:
    return expiry.notes_on(await console.store.read(changes.expiring_on, server_id, table_ids), edits)


async def overruled(console: Console, server_id: str, keys: Collection[TableKey], edits: Edits) -> list[str]:
    notes = []
    for policy in await console.store.read(policies.of_server, server_id):
        clashes = [name for name, text in edits.items() if policy.edits.get(name, text) != text]
        if policy.enforce and clashes:
            covered = await console.store.read(selections.resolve, server_id, policy.selection)
            if any(table.key in keys for table, _ in covered):
                notes.append(f'Policy "{policy.name}" will set {", ".join(clashes)} back, unless this change expires.')
    return notes


def _trigger_moves(table: Table, target: Target, edits: Edits, settings: Settings) -> list[str]:
    def limits(options: Mapping[str, str]) -> list[str]:
        scale = 10**6
        frozen = round((table.frozen_share or 0) * scale)
        found = thresholds(lambda name: reloptions.number(name, options, settings), table.rows or 0, scale, frozen)
        return ["never" if limit is None else f"about {limit:,.0f}" for limit in found]

    words = ("Dead rows that start a vacuum", "Inserted rows that start a vacuum", "Changed rows that start an ANALYZE")
    moves = zip(words, limits(target.options), limits(reloptions.applied(edits, target.options)), strict=True)
    return [f"{what}: {after}, instead of {before}." for what, before, after in moves if before != after]


def _worker_moves(table: Table, target: Target, edits: Edits, reading: DatabaseReading) -> list[str]:
    before, after = (
        plan_workers(table, o, reading) for o in (target.options, reloptions.applied(edits, target.options))
    )
    if RELOPTION not in edits or before is None or after is None:
        return []
    limit = "its large indexes" if after.caps[0].name == "indexes" else after.caps[0].name
    instead = "as now" if after.launched == before.launched else f"instead of {before.launched}"
    return [f"Workers for its autovacuum: {after.launched}, {instead}, limited by {limit}."]


async def _editable(console: Console, server: Server, table_id: str) -> tuple[Table, Database, DatabaseReading]:
    table, database = await console.store.read(tables.get, server.id, table_id)
    if reason := why_no_reloptions(table):
        raise Invalid(reason.detail, reason.hint)
    assert database.reading
    return table, database, database.reading


@contextlib.asynccontextmanager
async def _opened(
    console: Console, server: Server, table: Table, database: Database
) -> AsyncIterator[tuple[Session, Target]]:
    async with (
        console.request_slot(server),
        commands.connect_to_change(console.action_dsn(server), database.name) as session,
    ):
        yield session, await read_target(session, table.ref, reached(server), renamed_too=True)


async def _preview(
    console: Console, server: Server, table_id: str, asked: Edits, patience: LockWait, undone: Change | None
) -> ReloptionPreview:
    table, database, reading = await _editable(console, server, table_id)
    settings = reading.settings
    async with _opened(console, server, table, database) as (session, target):
        plan = await plan_for(session, target, asked, undone)
    edits = plan.edits
    return ReloptionPreview(
        sql=sql_for(session, plan),
        before=plan.before,
        after=edits,
        lock="SHARE UPDATE EXCLUSIVE",
        lock_timeout_ms=lock_timeout_for(target, patience),
        autovacuums=await in_the_way(console, server.id, plan.table_ids),
        notes=[
            *chunk_notes(plan),
            *_trigger_moves(table, target, edits, settings),
            *_worker_moves(table, target, edits, reading),
            *reloptions.side_effects(edits, target.options, settings),
            *([] if undone else await expiry_notes(console, server.id, [target.ref.id], asked)),
            *await overruled(console, server.id, [table.key], edits),
        ],
        obstacle=why_not_owner(target),
    )


async def preview(
    console: Console,
    server: Server,
    table_id: str,
    values: Mapping[str, Value],
    reset: Collection[str],
    patience: LockWait,
) -> ReloptionPreview:
    """Works on a read-only server too, whose DBA can run the SQL by hand."""
    _, _, reading = await _editable(console, server, table_id)
    edits = reloptions.validate(values, reset, reading.settings)
    return await _preview(console, server, table_id, edits, patience, None)


async def preview_undo(console: Console, server: Server, change: Change) -> ReloptionPreview:
    assert change.table
    return await _preview(console, server, change.table.id, change.old_values, LockWait(), change)


async def apply_plan(
    console: Console,
    server: Server,
    session: Session,
    database: str,
    plan: OptionsPlan,
    order: ChangeRequest,
    asked: Collection[str],
    note: str | None = None,
) -> Change:
    lock_timeout_ms = lock_timeout_for(plan.target, order.patience)
    change = entry(
        server.id,
        "reloptions",
        order.actor,
        summary_of(plan.edits),
        sql=sql_for(session, plan),
        before=plan.before,
        after=plan.edits,
        chunks=plan.chunk_changes,
        cluster=reached(server).cluster,
        database=database,
        table=plan.target.ref,
        note=note,
        may_cancel_autovacuum=order.patience.cancel_autovacuum,
        undoes=order.undoes and order.undoes.id,
        batch_id=order.batch_id,
        expires_at=order.expires_at,
    )
    send = partial(changing.change_options, session, plan, lock_timeout_ms, reached(server))
    return await audited(console, change, send, list(asked), order.undoes)


async def _apply(
    console: Console, server: Server, table: Table, database: Database, edits: Edits, order: ChangeRequest
) -> Change:
    async with _opened(console, server, table, database) as (session, target):
        require_unedited(order.undoes, target)
        plan = await plan_for(session, target, edits, order.undoes)
        change = await apply_plan(console, server, session, database.name, plan, order, edits)
    await sweeps.refresh(console, server, database)
    return change


async def change(
    console: Console,
    server: Server,
    table_id: str,
    values: Mapping[str, Value],
    reset: Collection[str],
    order: ChangeRequest,
) -> Change:
    require_actions(server)
    check_expiry(order.expires_at, now())
    table, database, reading = await _editable(console, server, table_id)
    return await _apply(console, server, table, database, reloptions.validate(values, reset, reading.settings), order)


async def undo(console: Console, server: Server, order: ChangeRequest) -> Change:
    require_actions(server)
    assert order.undoes
    assert order.undoes.table
    table, database, _ = await _editable(console, server, order.undoes.table.id)
    return await _apply(console, server, table, database, order.undoes.old_values, order)
