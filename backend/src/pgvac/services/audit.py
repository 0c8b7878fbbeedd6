"""Every change leaves an audit row, stored before the change is sent and settled once the server has answered."""

from collections.abc import Awaitable, Callable

from pgvac.domain.changes import Change, ChangeKind
from pgvac.domain.problems import Problem, Unavailable
from pgvac.domain.reloptions import Edits
from pgvac.domain.servers import Server
from pgvac.domain.tables import TableRef
from pgvac.services.console import Console, new_id, now
from pgvac.store import changes


async def audited(
    console: Console,
    server: Server,
    send: Callable[[], Awaitable[None]],
    *,
    kind: ChangeKind,
    actor: str,
    sql: str | None,
    before: Edits,
    after: Edits,
    database: str | None = None,
    table: TableRef | None = None,
    run_id: str | None = None,
    may_cancel_autovacuum: bool = False,
    undoes: Change | None = None,
) -> Change:
    """With no SQL, all is already as asked, and nothing is sent."""
    change = Change(
        id=new_id(),
        server_id=server.id,
        kind=kind,
        database=database,
        table=table,
        run_id=run_id,
        actor=actor,
        created_at=now(),
        state="unconfirmed" if sql else "unchanged",
        sql=sql,
        before=before,
        after=after,
        error=None,
        may_cancel_autovacuum=may_cancel_autovacuum,
        undoes=undoes.id if undoes else None,
    )
    await console.store.write(changes.add, change)
    try:
        if not sql:
            return change
        await send()
    except Problem as problem:
        # With the connection gone, there is no telling whether the change arrived.
        lost = isinstance(problem, Unavailable)
        await console.store.write(changes.settle, change.id, "unconfirmed" if lost else "failed", problem.reason)
        raise
    else:
        return await console.store.write(changes.settle, change.id, "applied", None)
    finally:
        console.hub.announce("changes", server.id)
