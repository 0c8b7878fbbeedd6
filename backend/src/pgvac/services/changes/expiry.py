"""Ending temporary changes. Each ends, or keeps the reason why it has not, which becomes a finding and an alert."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import Change, summary_of
from pgvac.domain.changes.expiry import Comparison, Due
from pgvac.domain.problems import Conflict, Forbidden, NotFound, Problem, Reason, Unavailable
from pgvac.domain.servers.servers import Server, reached, why_unheard
from pgvac.domain.settings import reloptions
from pgvac.domain.tables.tables import Database, TableKey
from pgvac.monitored import commands
from pgvac.monitored.changes import why_not_owner
from pgvac.monitored.connection import Session
from pgvac.monitored.probes.changes.expiry import read_locked, read_oid_by_name
from pgvac.monitored.probes.tables.target import Target, read_target
from pgvac.services import audit
from pgvac.services.changes import server_settings
from pgvac.services.changes.changed_tables import database_of, require_not_awaited
from pgvac.services.changes.reloptions import ChangeRequest, apply_plan, plan_for
from pgvac.services.clock import now
from pgvac.services.console import Console, new_id, require_actions
from pgvac.services.tables import sweeps
from pgvac.store.changes import changes
from pgvac.store.db.engine import StoreFailed
from pgvac.store.tables import databases, tables

EXPIRY = "(expiry)"


def _holds(target: Target, name: str, text: str | None) -> bool:
    return not reloptions.only_differences({name: text}, target.options)


@dataclass
class _Attempt:
    console: Console
    server: Server
    problems: dict[str, Problem] = field(default_factory=dict)
    batch_ids: dict[str, str] = field(default_factory=dict)
    """The rows that end a batch are a batch too."""

    def _order(self, change: Change) -> ChangeRequest:
        batch_id = change.batch_id and self.batch_ids.setdefault(change.batch_id, new_id())
        return ChangeRequest(EXPIRY, undoes=change, batch_id=batch_id)

    def _refusal(self, due: Due, reason: Reason) -> Change:
        change = due.change
        summary = summary_of({name: change.before[name] for name in due.names})
        about = {"table": change.table, "database": change.database, "undoes": change.id, "error": reason}
        return audit.entry(self.server.id, change.kind, EXPIRY, summary, state="refused", **about)

    def _failed(self, dues: Sequence[Due], problem: Problem) -> None:
        if isinstance(problem, StoreFailed):
            raise problem
        self.problems |= {due.change.id: problem for due in dues}

    async def _leave_edited(self, due: Due, found: Comparison) -> None:
        if not found.edited:
            return
        if due.change.expiry_progress.returned:
            raise Conflict(expiry.RETURNED.detail, expiry.RETURNED.hint)
        reason = expiry.edited_since(found.edited)
        if not set(found.edited) <= set(due.change.expiry_progress.edited):
            refusal = self._refusal(Due(due.change, found.edited), reason)
            await self.console.store.write(changes.leave_edited, due.change.id, found.edited, refusal)
        raise Conflict(reason.detail, reason.hint)

    async def _end_setting(self, due: Due) -> None:
        found, unfinished = await server_settings.expire(self.console, self.server, due, self._order(due.change))
        await self._leave_edited(due, found)
        if unfinished:
            raise Conflict(unfinished.detail, unfinished.hint)

    async def _give_up(self, session: Session, database: Database, due: Due) -> None:
        """The server has no table with that OID. A restore may be about to bring it back, or may have."""
        console, server, table = self.console, self.server, due.change.table
        assert table
        key = TableKey.parse(table.id)
        if await console.store.read(tables.find, server.id, key):
            await sweeps.refresh(console, server, database)
            if await console.store.read(tables.find, server.id, key):
                raise Conflict("The table is gone, and pgvac has yet to see whether a restore is under way.", None)
        # A restore matters only if the table still had a temporary value.
        if set(due.names) - set(due.change.expiry_progress.edited):
            await require_not_awaited(console, due.change)
        if oid := await read_oid_by_name(session, table):
            other = await read_target(session, replace(table, id=str(database.key(oid))), reached(server))
            if held := [name for name in due.names if _holds(other, name, due.change.after[name])]:
                raise Conflict(
                    f"The table was dropped, and the one that now has its name has the same {', '.join(held)}.",
                    "pgvac does not touch another table. Change the value there, or keep the change.",
                )
        refusal = self._refusal(due, Reason("The table no longer exists.", None))
        await console.store.write(changes.drop_expiry, due.change, refusal)

    async def _end_table(self, session: Session, database: Database, due: Due, locked: Collection[int]) -> bool:
        """True if it changed the table."""
        console, server, change = self.console, self.server, due.change
        assert change.table
        key = TableKey.parse(change.table.id)
        try:
            target = None
            if key == database.key(key.oid):
                target = await read_target(session, change.table, reached(server), renamed_too=True)
        except NotFound:
            pass
        if target is None:
            await self._give_up(session, database, due)
            return False
        found = expiry.compare(due, lambda name, text: _holds(target, name, text))
        plan = await plan_for(session, target, found.revert, change)
        if found.revert:
            if barred := why_not_owner(target):
                raise Forbidden(barred.detail, barred.hint)
            if any(TableKey.parse(table_id).oid in locked for table_id in plan.table_ids):
                raise Conflict(
                    "A vacuum or a schema change holds the table's lock.",
                    "pgvac tries again until the lock is free. If an autovacuum holds it, Undo can cancel that.",
                )
            chunk_ids = [chunk.ref.id for chunk in plan.chunks]
            for later in await console.store.read(changes.expiring_on, server.id, chunk_ids) if chunk_ids else []:
                if later.created_at > change.created_at and found.revert.keys() & later.expiring:
                    raise Conflict("A later temporary change to one of its chunks has to end first.", None)
        if found.revert or found.back:
            order, asked = self._order(change), [*found.revert, *found.back]
            await apply_plan(console, server, session, database.name, plan, order, asked, found.note)
        try:
            await self._leave_edited(due, found)
        except Conflict as problem:
            self._failed([due], problem)
        return bool(found.revert)

    async def _end_tables(self, database: Database, dues: list[Due]) -> bool:
        """True if it changed any."""
        console, changed, rest = self.console, False, list(dues)
        locked: set[int] | None = None
        try:
            async with (
                console.request_slot(self.server),
                commands.connect_to_change(console.action_dsn(self.server), database.name) as session,
            ):
                for due in dues:
                    # Each wait that fails costs time, an audit row and a line in the server's log.
                    if locked is None and (self.problems or due.change.expiry_progress.error):
                        locked = await read_locked(session)
                    try:
                        changed |= await self._end_table(session, database, due, locked or ())
                    except Unavailable:
                        raise
                    except Problem as problem:
                        self._failed([due], problem)
                    del rest[0]
        except Problem as problem:
            self._failed(rest, problem)
        return changed

    async def run(self, dues: Sequence[Due]) -> None:
        console, server = self.console, self.server
        try:
            require_actions(server)
            if unheard := why_unheard(server, now()):
                raise Unavailable(unheard.detail, unheard.hint)
        except Problem as problem:
            self._failed(dues, problem)
            return
        known = await console.store.read(databases.of_server, server.id)
        by_database: dict[int, list[Due]] = {}
        for due in dues:
            try:
                if due.change.table:
                    by_database.setdefault((await database_of(console, due.change, known)).oid, []).append(due)
                else:
                    await self._end_setting(due)
            except Problem as problem:
                self._failed([due], problem)
        changed = [one for one in known if one.oid in by_database and await self._end_tables(one, by_database[one.oid])]
        await sweeps.refresh(console, server, *changed)


async def attempt(console: Console, server: Server, dues: Sequence[Due]) -> dict[str, Problem]:
    """Tries each once, on one connection for each database. Gives why those that failed did, by their ids."""
    tried = _Attempt(console, server)
    await tried.run(dues)
    reasons = {change_id: problem.reason for change_id, problem in tried.problems.items()}
    news = {
        due.change.id: reasons.get(due.change.id)
        for due in dues
        if reasons.get(due.change.id) != due.change.expiry_progress.error
    }
    if news:
        await console.store.write(changes.set_expiry_errors, news)
    if news or len(reasons) < len(dues):
        console.hub.announce("changes", server.id)
    return tried.problems
