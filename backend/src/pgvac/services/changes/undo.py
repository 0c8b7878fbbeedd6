"""Undoes one change to reloptions or to the server's settings, at a user's request."""

from dataclasses import dataclass

from pgvac.domain.changes.changes import Change, for_display
from pgvac.domain.changes.requests import ChangeRequest, LockWait
from pgvac.domain.changes.undo import why_not_undoable
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings.values import Edits
from pgvac.services.changes import reloptions, server_settings
from pgvac.services.changes.autovacuums import Autovacuum
from pgvac.services.changes.changed_tables import require_not_awaiting_restore
from pgvac.services.console import Console, require_actions


@dataclass(frozen=True)
class UndoPreview:
    sql: str | None
    before: Edits
    after: Edits
    display_before: Edits
    display_after: Edits
    """The same values as a DBA would write them, such as `1GB`."""
    autovacuums: list[Autovacuum]
    notes: list[str]
    obstacle: Reason | None
    privilege: str
    lock: str | None
    """The lock that is taken on the table. Undoing a server setting takes none."""
    lock_timeout_ms: int | None
    """How long pgvac waits for that lock."""


async def _require_undoable(console: Console, change: Change) -> None:
    if reason := why_not_undoable(change):
        raise Conflict(reason.detail, reason.hint)
    if change.table:
        await require_not_awaiting_restore(console, change)


async def preview(console: Console, server: Server, change: Change, lock_wait: LockWait) -> UndoPreview:
    await _require_undoable(console, change)
    plan: reloptions.ReloptionPreview | server_settings.SettingsPreview
    if change.table:
        plan = await reloptions.preview(console, server, change.table.id, change.old_values, lock_wait, change)
        autovacuums, lock, lock_timeout_ms = plan.autovacuums, plan.lock, plan.lock_timeout_ms
    else:
        plan = await server_settings.preview_undo(console, server, change)
        autovacuums, lock, lock_timeout_ms = [], None, None
    displayed = for_display(change.kind, plan.before), for_display(change.kind, plan.after)
    return UndoPreview(
        plan.sql,
        plan.before,
        plan.after,
        *displayed,
        autovacuums,
        plan.notes,
        plan.obstacle,
        plan.privilege,
        lock,
        lock_timeout_ms,
    )


async def undo(console: Console, server: Server, change: Change, actor: str, lock_wait: LockWait) -> Change:
    require_actions(server)
    await _require_undoable(console, change)
    request = ChangeRequest(actor, lock_wait, undoes=change)
    if change.table:
        return await reloptions.change(console, server, change.table.id, change.old_values, request)
    return await server_settings.undo(console, server, request)
