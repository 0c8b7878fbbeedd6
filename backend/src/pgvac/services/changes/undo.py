"""Undoing a change on request."""

from dataclasses import dataclass, replace

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Conflict, Reason
from pgvac.domain.servers.servers import Server
from pgvac.domain.settings.reloptions import Edits
from pgvac.services.changes import reloptions, server_settings
from pgvac.services.changes.autovacuums import Autovacuum
from pgvac.services.changes.changed_tables import require_not_awaited
from pgvac.services.changes.reloptions import ChangeRequest
from pgvac.services.console import Console, require_actions

_FINAL = {
    "throttle": Reason("A change of speed ends with its vacuum.", "While that runs, set its speed again."),
    "extension": Reason("pgvac does not drop its extension.", "The way back to stock binaries has the SQL."),
}


@dataclass(frozen=True)
class UndoPreview:
    sql: str | None
    before: Edits
    after: Edits
    autovacuums: list[Autovacuum]
    notes: list[str]
    obstacle: Reason | None


def _require_undoable(change: Change) -> None:
    if change.state in ("failed", "refused"):
        raise Conflict("That change failed, so there is nothing to undo.", "The server was left as it was.")
    if change.kind not in ("reloptions", "settings"):
        reason = _FINAL.get(change.kind, Reason("Only changes to settings can be undone.", None))
        raise Conflict(reason.detail, reason.hint)
    if change.state == "unchanged":
        raise Conflict("That changed nothing, so there is nothing to undo.", None)
    if change.undone_by:
        raise Conflict("That change has been undone already.", "To bring it back, undo the undoing.")


async def preview(console: Console, server: Server, change: Change) -> UndoPreview:
    _require_undoable(change)
    if not change.table:
        own = await server_settings.preview_undo(console, server, change)
        return UndoPreview(own.sql, own.before, own.after, [], own.notes, own.obstacle)
    await require_not_awaited(console, change)
    table = await reloptions.preview_undo(console, server, change)
    plan = UndoPreview(table.sql, table.before, table.after, table.autovacuums, table.notes, table.obstacle)
    if moved := [name for name, old in change.old_values.items() if plan.before.get(name, old) != change.after[name]]:
        reason = Reason(f"Someone has changed {', '.join(moved)} since.", "Set the value that you want instead.")
        return replace(plan, obstacle=reason)
    return plan


async def undo(console: Console, server: Server, order: ChangeRequest) -> Change:
    change = order.undoes
    assert change
    require_actions(server)
    _require_undoable(change)
    if not change.table:
        return await server_settings.undo(console, server, order)
    await require_not_awaited(console, change)
    return await reloptions.undo(console, server, order)
