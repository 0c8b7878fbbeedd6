"""Every change leaves an audit row, stored before the change is sent and settled once the server has answered."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

from pgvac.domain.changes.changes import Change, ChangeKind
from pgvac.domain.problems import Problem, Unavailable
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.changes import changes

T = TypeVar("T")


def entry(server_id: str | None, kind: ChangeKind, actor: str, summary: str, **fields: Any) -> Change:
    own: dict[str, Any] = {"id": new_id(), "created_at": now(), "state": "applied"}
    return Change(server_id=server_id, kind=kind, actor=actor, summary=summary, **own | fields)


async def record(console: Console, change: Change) -> Change:
    await console.store.write(changes.add, change)
    console.hub.announce("changes", change.server_id or "")
    return change


async def note(console: Console, server_id: str | None, actor: str, summary: str) -> None:
    """Of a change to pgvac itself."""
    await record(console, entry(server_id, "console", actor, summary))


async def stored(
    console: Console, server_id: str | None, actor: str, summary: str, action: Callable[..., T], *args: Any
) -> T:
    """Runs a function of the store, and notes that in the same transaction."""
    row = entry(server_id, "console", actor, summary)
    result = await console.store.write(changes.along_with, row, lambda conn: action(conn, *args))
    for topic in ("changes", "jobs"):
        console.hub.announce(topic, server_id or "")
    return result


async def audited(
    console: Console,
    change: Change,
    send: Callable[[], Awaitable[str | None]],
    asked: Collection[str] | None = None,
    undone: Change | None = None,
) -> Change:
    """With no SQL, all is already as asked, and nothing is sent. `send` may give a note on the outcome.

    `asked` names the settings that the request covers, changed or not. `undone` is the change that it undoes.
    """
    console.sending[change.id] = change.server_id or ""
    try:
        if not change.sql:
            return await console.store.write(changes.add, replace(change, state="unchanged"), asked, undone)
        await console.store.write(changes.add, replace(change, state="unconfirmed"), asked, undone)
        try:
            said = await send()
        except Problem as problem:
            # With the connection gone, there is no telling whether the change arrived.
            lost = isinstance(problem, Unavailable)
            await console.store.write(changes.settle, change.id, "unconfirmed" if lost else "failed", problem.reason)
            problem.audited = True
            raise
        note = " ".join(filter(None, (said, change.note))) or None
        return await console.store.write(changes.settle, change.id, "applied", None, note, asked)
    finally:
        console.sending.pop(change.id, None)
        console.hub.announce("changes", change.server_id or "")
