"""Looks after a server's changes: settles those whose answer was lost, and ends those that have expired."""

import time
from collections.abc import Sequence
from datetime import timedelta

from pgvac.domain.changes import expiry
from pgvac.domain.changes.changes import LONGEST_SENDING, Change
from pgvac.domain.changes.expiry import Due
from pgvac.domain.problems import NotFound, Problem, Reason
from pgvac.domain.servers.servers import Server, reached, state_of
from pgvac.loops.supervision import Backoff, log
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.tables.target import read_target
from pgvac.services.changes import expiry as expiries
from pgvac.services.changes import server_settings
from pgvac.services.changes.changed_tables import own_database
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.horizon import clearances
from pgvac.store.changes import changes
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_BUSY_S, _IDLE_S = 1.0, 10.0
# A commit may still be on its way.
_SETTLED_AFTER = timedelta(seconds=2)
_GIVEN_UP_AFTER = timedelta(days=7)
_LOST = "The server's answer was lost, so pgvac looked afterwards."
# Looking at an obstacle again is cheap. A statement that fails leaves an audit row and a line in the server's log.
_LOOK_AGAIN_S, _LOOK_AT_EACH_S, _SEND_AGAIN_S = 10.0, 0.02, 300.0


class ChangeExpiry:
    def __init__(self, console: Console, server_id: str) -> None:
        self._console = console
        self._store = console.store
        self._server_id = server_id
        self._settling = Backoff()
        self._retry_at: dict[str, float] = {}
        self._failures: dict[str, tuple[int, int]] = {}
        """Of each late change: the attempts that failed, and how many of those sent a statement."""

    async def run(self) -> None:
        with self._console.hub.listen("changes", "databases", server_id=self._server_id) as listener:
            while True:
                open_ = await self._store.read(changes.unconfirmed, self._server_id, now() - _GIVEN_UP_AFTER)
                await self._settle_all(open_)
                pause_s = await self._expire([change for change in open_ if not self._abandoned(change)])
                fresh = any(now() - change.created_at < LONGEST_SENDING for change in open_)
                heard = await listener.wait(min(pause_s, _BUSY_S if fresh else _IDLE_S))
                if any(news.topic == "databases" for news in heard):
                    self._settling = Backoff()

    async def _expire(self, sending: Sequence[Change]) -> float:
        """Gives the seconds until there may be more to do."""
        at, soonest = now(), await self._store.read(changes.next_expiry, self._server_id)
        expiring = await self._store.read(changes.expiring, self._server_id) if soonest and soonest <= at else []
        busy = {change_id for change in sending for change_id in (change.id, change.undoes)}
        dues = [due for due in expiry.due_values(expiring, at) if due.change.id not in busy]
        late = {due.change.id for due in dues}
        self._retry_at = {key: value for key, value in self._retry_at.items() if key in late}
        self._failures = {key: value for key, value in self._failures.items() if key in late}
        if ready := [due for due in dues if self._retry_at.get(due.change.id, 0) <= time.monotonic()]:
            await self._attempt(ready)
        times = [soonest, *(change.expires_at for change in expiring)]
        pauses = [(later - now()).total_seconds() for later in times if later and later > at]
        return min([_IDLE_S, *pauses, *(retry_at - time.monotonic() for retry_at in self._retry_at.values())])

    async def _attempt(self, dues: Sequence[Due]) -> None:
        problems = await expiries.attempt(self._console, await self._store.read(servers.get, self._server_id), dues)
        tried_at = time.monotonic()
        for due in dues:
            change_id, problem = due.change.id, problems.get(due.change.id)
            failed, sent = self._failures.get(change_id, (0, 0))
            if problem and problem.reason != due.change.expiry_progress.error:
                log.warning("change %s has not expired, and will be tried again: %s", change_id, problem)
            if problem and problem.audited:
                sent += 1
                pause_s = min(2 ** min(sent, 16), _SEND_AGAIN_S)
            else:
                pause_s = min(2 ** min(failed, 16), _LOOK_AGAIN_S + _LOOK_AT_EACH_S * len(dues))
            self._failures[change_id], self._retry_at[change_id] = (failed + 1, sent), tried_at + pause_s

    def _abandoned(self, change: Change) -> bool:
        # With a shared store, another console may still be waiting for a lock.
        patience = _SETTLED_AFTER if self._store.file or change.error else LONGEST_SENDING
        return change.id not in self._console.sending and abs(now() - change.created_at) > patience

    async def _settle_all(self, open_: Sequence[Change]) -> None:
        # A restore gives a table another id, and is a reason to look again.
        abandoned = {(change.id, change.table): change for change in reversed(open_) if self._abandoned(change)}
        self._settling.keep_only(abandoned)
        if not (ready := [key for key in abandoned if self._settling.ready(key)]):
            return
        server = await self._store.read(servers.get, self._server_id)
        for key in ready if state_of(server.status, now()) == "up" else ():
            self._settling.failed(key)
            try:
                await self._settle(server, abandoned[key].id)
            except Problem as problem:
                log.warning("change %s will be looked at again: %s", abandoned[key].id, problem)

    async def _table_arrived(self, server: Server, change: Change) -> bool | None:
        assert change.table
        if not (database := own_database(change.table.id, await self._store.read(databases.of_server, server.id))):
            return None
        try:
            async with connect(self._console.vault.open(server.sealed_dsn), database=database.name) as session:
                target = await read_target(session, change.table, reached(server), renamed_too=True)
        except NotFound:
            return None
        return expiry.arrival(change, {name: target.options.get(name) for name in change.after})

    async def _arrived(self, server: Server, change: Change) -> bool | None:
        if change.kind == "clearance":
            return await clearances.arrived(self._console, server, change)
        if change.kind == "extension":
            return reached(server).has_extension or None
        if change.kind not in ("reloptions", "settings"):
            return None
        if found := await self._store.read(changes.found_by_later, change):
            # ALTER SYSTEM sets one value at a time, so only a table's one value speaks for the others.
            arrived = expiry.arrival(change, found) if change.table or len(found) == len(change.after) else None
        elif change.table:
            arrived = await self._table_arrived(server, change)
        else:
            arrived = await server_settings.arrived(self._console, server, change)
        # A restored cluster may lack a change that did take effect.
        return arrived if arrived or change.cluster == reached(server).cluster else None

    async def _settle(self, server: Server, change_id: str) -> None:
        # It may have been answered since the list was read.
        change = await self._store.read(changes.get, change_id)
        if change.state != "unconfirmed" or (arrived := await self._arrived(server, change)) is None:
            return
        error = None if arrived else Reason("It did not take effect.", "Nothing was changed. Send it again.")
        await self._store.write(changes.settle, change.id, "applied" if arrived else "failed", error, _LOST)
        self._console.hub.announce("changes", server.id)
