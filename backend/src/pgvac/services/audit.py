"""Writes the audit trail. Which function to use depends on what is changed.

- pgvac's own store: `write`, which makes the change and adds its row in one transaction.
- A monitored server: `send_and_record`, which stores the row before the SQL is sent, and the outcome afterwards.
- Nothing, as with a refused request or a test message: `record`.
"""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

from pgvac.domain.changes.changes import Change, ChangeKind
from pgvac.domain.problems import Problem, Unavailable
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id
from pgvac.store.changes import changes

P = ParamSpec("P")
T = TypeVar("T")


def new_row(server_id: str | None, kind: ChangeKind, actor: str, summary: str, **fields: Any) -> Change:
    """Builds an audit row without storing it. `fields` are any other fields of Change."""
    defaults: dict[str, Any] = {"id": new_id(), "created_at": now(), "state": "applied"}
    return Change(server_id=server_id, kind=kind, actor=actor, summary=summary, **defaults | fields)


async def record(console: Console, change: Change) -> Change:
    await console.store.write(changes.add, change)
    console.hub.announce("changes", change.server_id or "")
    return change


async def write(
    console: Console,
    server_id: str | None,
    actor: str,
    summary: str | Callable[[T], str | Change | None],
    action: changes.StoreFunction[P, T],
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Does what `console.store.write(action, *args)` does, and adds an audit row in the same transaction.

    `summary` may be a function of the action's result, which returns the summary, a whole row, or None for no row.
    """

    def row_for(result: T) -> Change | None:
        row = summary if isinstance(summary, str) else summary(result)
        return new_row(server_id, "console", actor, row) if isinstance(row, str) else row

    result = await console.store.write(
        lambda conn: changes.run_and_add(conn, row_for, lambda conn: action(conn, *args, **kwargs))
    )
    # The Jobs screen also lists the policies and maintenance windows, which are changed through here.
    for topic in ("changes", "jobs"):
        console.hub.announce(topic, server_id or "")
    return result


async def send_and_record(
    console: Console,
    change: Change,
    send: Callable[[], Awaitable[str | None]],
    requested_names: Collection[str] | None = None,
    undone: Change | None = None,
) -> Change:
    """Stores `change` as unconfirmed, calls `send`, and stores the outcome with any note that `send` returns.

    A change without SQL is stored as unchanged, and nothing is sent. `requested_names` are the settings that the
    request named, including those that already had the value. `undone` is the change that this one undoes.
    """
    store = console.store
    console.changes_in_flight[change.id] = change.server_id or ""
    try:
        if not change.sql:
            return await store.write(changes.add, replace(change, state="unchanged"), requested_names, undone)
        await store.write(changes.add, replace(change, state="unconfirmed"), requested_names, undone)
        try:
            outcome_note = await send()
        except Problem as problem:
            # Once the connection is gone, pgvac cannot tell whether the change took effect.
            disconnected = isinstance(problem, Unavailable)
            await store.write(changes.settle, change.id, "unconfirmed" if disconnected else "failed", problem.reason)
            problem.audited = True
            raise
        notes = " ".join(filter(None, (outcome_note, change.note))) or None
        return await store.write(changes.settle, change.id, "applied", None, notes, requested_names)
    finally:
        console.changes_in_flight.pop(change.id, None)
        console.hub.announce("changes", change.server_id or "")
