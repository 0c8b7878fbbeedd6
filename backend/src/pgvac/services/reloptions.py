"""Previewing, making and undoing a change to a table's reloptions."""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass
from functools import partial

from pgvac.domain import reloptions
from pgvac.domain.changes import Change
from pgvac.domain.problems import Conflict, Invalid, Reason
from pgvac.domain.reloption_catalog import Value
from pgvac.domain.reloptions import Edits, Settings
from pgvac.domain.servers import Server, reached
from pgvac.domain.tables import Database, Reading, Table, why_no_reloptions
from pgvac.domain.triggers import thresholds
from pgvac.domain.workers import RELOPTION, plan_workers
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Session
from pgvac.monitored.probes.target import Target, read_target
from pgvac.services import sweeps
from pgvac.services.audit import audited
from pgvac.services.autovacuums import Autovacuum, in_the_way
from pgvac.services.console import Console, require_actions
from pgvac.store import tables

# Once told to yield, an autovacuum needs a moment to do so.
_YIELD_MS = 4000


@dataclass(frozen=True)
class Patience:
    cancel_autovacuum: bool = False
    lock_timeout_ms: int | None = None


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


def _lock_timeout_ms(target: Target, patience: Patience) -> int:
    """A lock wait that reaches deadlock_timeout cancels the autovacuum that holds the lock."""
    if patience.cancel_autovacuum:
        return patience.lock_timeout_ms or target.deadlock_timeout_ms + _YIELD_MS
    if patience.lock_timeout_ms and patience.lock_timeout_ms >= target.deadlock_timeout_ms:
        raise Invalid(
            f"Waiting {patience.lock_timeout_ms} ms for the lock would cancel an autovacuum that holds it.",
            f"Stay under deadlock_timeout ({target.deadlock_timeout_ms} ms), or set cancel_autovacuum.",
        )
    return patience.lock_timeout_ms or max(target.deadlock_timeout_ms // 2, 1)


def _needed(target: Target, edits: Edits) -> Edits:
    needed = reloptions.only_changes(edits, target.options)
    if not target.has_toast and any(name.startswith(reloptions.TOAST) for name in needed):
        raise Invalid("This table has no TOAST relation.", "The server would accept toast options and store nothing.")
    return needed


def _sql(session: Session, target: Target, edits: Edits) -> str | None:
    statement = statements.alter_options(target.raw_name, target.relkind == "m", edits)
    return statements.readable([statement], session.codec) if edits else None


def _trigger_moves(table: Table, target: Target, edits: Edits, settings: Settings) -> list[str]:
    def limits(options: Mapping[str, str]) -> list[str]:
        scale = 10**6
        frozen = round((table.frozen_share or 0) * scale)
        found = thresholds(lambda name: reloptions.number(name, options, settings), table.rows or 0, scale, frozen)
        return ["never" if limit is None else f"about {limit:,.0f}" for limit in found]

    words = ("Dead rows that start a vacuum", "Inserted rows that start a vacuum", "Changed rows that start an ANALYZE")
    moves = zip(words, limits(target.options), limits(reloptions.applied(edits, target.options)), strict=True)
    return [f"{what}: {after}, instead of {before}." for what, before, after in moves if before != after]


def _worker_moves(table: Table, target: Target, edits: Edits, reading: Reading) -> list[str]:
    before, after = (
        plan_workers(table, o, reading) for o in (target.options, reloptions.applied(edits, target.options))
    )
    if RELOPTION not in edits or before is None or after is None:
        return []
    limit = "its large indexes" if after.caps[0].name == "indexes" else after.caps[0].name
    instead = "as now" if after.launched == before.launched else f"instead of {before.launched}"
    return [f"Workers for its autovacuum: {after.launched}, {instead}, limited by {limit}."]


async def _editable(console: Console, server: Server, table_id: str) -> tuple[Table, Database, Reading]:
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
        yield session, await read_target(session, table.key, reached(server).started_at)


async def preview(
    console: Console,
    server: Server,
    table_id: str,
    values: Mapping[str, Value],
    reset: Collection[str],
    patience: Patience,
) -> ReloptionPreview:
    """Works on a read-only server too, whose DBA can run the SQL by hand."""
    table, database, reading = await _editable(console, server, table_id)
    settings = reading.settings
    edits = reloptions.validate(values, reset, settings)
    async with _opened(console, server, table, database) as (session, target):
        edits = _needed(target, edits)
    not_owner = Reason(f'Role "{target.role}" does not own this table.', "Give pgvac an action role that does.")
    return ReloptionPreview(
        sql=_sql(session, target, edits),
        before={name: target.options.get(name) for name in edits},
        after=edits,
        lock="SHARE UPDATE EXCLUSIVE",
        lock_timeout_ms=_lock_timeout_ms(target, patience),
        autovacuums=await in_the_way(console, server.id, [target.ref.id]),
        notes=[
            *_trigger_moves(table, target, edits, settings),
            *_worker_moves(table, target, edits, reading),
            *reloptions.side_effects(edits, target.options, settings),
        ],
        obstacle=None if target.owned else not_owner,
    )


async def _apply(
    console: Console,
    server: Server,
    table: Table,
    database: Database,
    edits: Edits,
    patience: Patience,
    actor: str,
    undone: Change | None,
) -> Change:
    async with _opened(console, server, table, database) as (session, target):
        if undone and (moved := reloptions.only_changes(undone.after, target.options)):
            raise Conflict(
                f"Someone has changed {', '.join(moved)} since. Nothing was undone.",
                "Set the value that you want instead.",
            )
        edits = _needed(target, edits)
        lock_timeout_ms = _lock_timeout_ms(target, patience)
        change = await audited(
            console,
            server,
            partial(commands.change_options, session, target, edits, lock_timeout_ms, reached(server).started_at),
            kind="reloptions",
            actor=actor,
            sql=_sql(session, target, edits),
            before={name: target.options.get(name) for name in edits},
            after=edits,
            database=database.name,
            table=target.ref,
            may_cancel_autovacuum=patience.cancel_autovacuum,
            undoes=undone,
        )
    await sweeps.refresh(console, server, database)
    return change


async def change(
    console: Console,
    server: Server,
    table_id: str,
    values: Mapping[str, Value],
    reset: Collection[str],
    patience: Patience,
    actor: str,
) -> Change:
    require_actions(server)
    table, database, reading = await _editable(console, server, table_id)
    edits = reloptions.validate(values, reset, reading.settings)
    return await _apply(console, server, table, database, edits, patience, actor, None)


async def undo(console: Console, server: Server, undone: Change, patience: Patience, actor: str) -> Change:
    require_actions(server)
    assert undone.table
    table, database, _ = await _editable(console, server, undone.table.id)
    return await _apply(console, server, table, database, undone.before, patience, actor, undone)
