"""Undoing a change, on request or because it has expired."""

from dataclasses import dataclass, replace

from pgvac.domain.changes import Change, summary_of
from pgvac.domain.problems import Conflict, Invalid, Moved, NotFound, Reason
from pgvac.domain.reloptions import Edits
from pgvac.domain.servers import Server
from pgvac.services import audit, reloptions, server_settings
from pgvac.services.autovacuums import Autovacuum
from pgvac.services.console import Console, require_actions
from pgvac.services.reloptions import Order, Patience
from pgvac.store import changes

EXPIRY = "(expiry)"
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


def _values(change: Change) -> tuple[dict[str, str], set[str]]:
    values = {name: text for name, text in change.before.items() if text is not None}
    return values, change.before.keys() - values.keys()


async def preview(console: Console, server: Server, change: Change) -> UndoPreview:
    _require_undoable(change)
    if change.table:
        table = await reloptions.preview(console, server, change.table.id, *_values(change), Patience())
        plan = UndoPreview(table.sql, table.before, table.after, table.autovacuums, table.notes, table.obstacle)
    else:
        own = await server_settings.preview(console, server, *_values(change))
        plan = UndoPreview(own.sql, own.before, own.after, [], own.notes, own.obstacle)
    moved = [name for name, text in change.after.items() if plan.before.get(name, change.before[name]) != text]
    if moved and change.state == "applied":
        reason = Reason(f"Someone has changed {', '.join(moved)} since.", "Set the value that you want instead.")
        return replace(plan, obstacle=reason)
    return plan


async def undo(console: Console, server: Server, order: Order) -> Change:
    change = order.undoes
    assert change
    require_actions(server)
    _require_undoable(change)
    if change.table:
        return await reloptions.undo(console, server, order)
    return await server_settings.change(console, server, *_values(change), order)


async def expire(console: Console, server: Server, change: Change) -> None:
    """Raises where it is worth another try."""
    try:
        await undo(console, server, Order(EXPIRY, undoes=change))
    except (Moved, NotFound, Invalid) as problem:
        about = {"table": change.table, "database": change.database, "undoes": change.id, "error": problem.reason}
        row = audit.entry(server.id, change.kind, EXPIRY, summary_of(change.before), state="refused", **about)
        await console.store.write(changes.along_with, row, lambda conn: changes.keep(conn, change.id))
        console.hub.announce("changes", server.id)
