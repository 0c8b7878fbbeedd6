"""After each sweep, this loop hands what is stored about former tables to those that a restore has brought back."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial

from pgvac.domain.servers.servers import ServerStatus
from pgvac.services import audit
from pgvac.services.console import Console
from pgvac.services.restores.clusters import RESTORE_ACTOR
from pgvac.store.changes import changes
from pgvac.store.db.engine import batches
from pgvac.store.restores import restored_changes, restores
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_MAX_WAIT_S = 300.0


class RestoreFollower:
    def __init__(self, console: Console, server_id: str) -> None:
        self._store, self._hub = console.store, console.hub
        self._server_id = server_id
        self._new_audit_row = partial(audit.new_row, server_id, "reloptions", RESTORE_ACTOR, "")
        self._first_server_start: datetime | None = None
        """The start time of the postmaster that was running when this loop began."""
        self._checked_server_start: dict[int, datetime] = {}
        """For each database OID, this is the postmaster's start time at the last check for returned values."""

    async def run(self) -> None:
        store, server_id = self._store, self._server_id
        with self._hub.listen("tables", server_id=server_id) as listener:
            while True:
                successors, copies = await store.read(restores.find_successors_and_copies, server_id)
                restored = bool(successors or copies)
                for batch in batches(successors.items()):
                    await store.write(restores.hand_to_successors, server_id, dict(batch))
                if copies:
                    await store.write(restores.hand_to_copies, server_id, copies, self._new_audit_row)
                if status := (await store.read(servers.get, server_id)).status:
                    await self._report_returned_values(status, copies, restored)
                if restored:
                    self._hub.announce("changes", server_id)
                    self._hub.announce("plans", server_id)
                while await store.read(restores.has_history_to_move, server_id):
                    await store.write(restores.move_history_batch, server_id)
                    self._hub.announce("runs", server_id)
                await listener.wait(_MAX_WAIT_S)

    async def _report_returned_values(self, status: ServerStatus, copies: Mapping[str, str], restored: bool) -> None:
        """Reports temporary values that had ended and are in force again.

        It checks only after a restore, a restart or a switchover. At any other time, someone has set the value.
        """
        if not status.capabilities or not status.watched_since:
            return
        server_start = status.capabilities.started_at
        self._first_server_start = self._first_server_start or server_start
        unchecked = [
            (database, database.reading.at)
            for database in await self._store.read(databases.of_server, self._server_id)
            if database.reading and database.reading.at >= status.watched_since
            if restored or self._checked_server_start.get(database.oid) != server_start
        ]
        if not unchecked:
            return
        if restored or server_start != self._first_server_start:
            ended_by = min(swept_at for _, swept_at in unchecked)
        else:
            # Only the console has restarted, so a change that ended since the postmaster started did end here.
            ended_by = server_start
        rows = await self._store.read(
            restored_changes.find_returned_values,
            self._server_id,
            [database for database, _ in unchecked],
            ended_by - timedelta(seconds=status.clock_ahead_s),
            copies,
            self._new_audit_row,
        )
        for row in rows:
            await self._store.write(changes.add, row)
            self._hub.announce("changes", self._server_id)
        self._checked_server_start |= {database.oid: server_start for database, _ in unchecked}
