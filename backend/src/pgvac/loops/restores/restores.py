"""After each sweep, hands what is stored about former tables to those that a restore has brought back."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial

from pgvac.domain.servers.servers import Status
from pgvac.services import audit
from pgvac.services.console import Console
from pgvac.store.changes import changes
from pgvac.store.db.engine import batches
from pgvac.store.restores import restored_changes, restores
from pgvac.store.servers import servers
from pgvac.store.tables import databases

_IDLE_S = 300.0
_ACTOR = "(restore)"


class RestoreFollower:
    def __init__(self, console: Console, server_id: str) -> None:
        self._store, self._hub = console.store, console.hub
        self._server_id = server_id
        self._entry = partial(audit.entry, server_id, "reloptions", _ACTOR, "")
        self._first_instance: datetime | None = None
        self._looked_at: dict[int, datetime] = {}
        """By database OID, the start time of the instance in which it was last looked at."""

    async def run(self) -> None:
        store, server_id = self._store, self._server_id
        with self._hub.listen("tables", server_id=server_id) as listener:
            while True:
                arrived, copies = await store.read(restores.successors, server_id)
                for batch in batches(arrived.items()):
                    await store.write(restores.follow, server_id, dict(batch))
                if copies:
                    await store.write(restores.hand_over, server_id, copies, self._entry)
                if status := (await store.read(servers.get, server_id)).status:
                    await self._report_returned(status, copies, restored=bool(arrived or copies))
                for topic in ("changes", "plans") if arrived or copies else ():
                    self._hub.announce(topic, server_id)
                while await store.read(restores.history_to_move, server_id):
                    await store.write(restores.move_history, server_id)
                    self._hub.announce("runs", server_id)
                await listener.wait(_IDLE_S)

    async def _report_returned(self, status: Status, copies: Mapping[str, str], restored: bool) -> None:
        """Only after a restore, or in an instance that is new to pgvac. Otherwise someone has set the value."""
        if not status.capabilities or not status.watched_since:
            return
        started_at = status.capabilities.started_at
        self._first_instance = self._first_instance or started_at
        read = [
            (database, database.reading.at)
            for database in await self._store.read(databases.of_server, self._server_id)
            if database.reading and database.reading.at >= status.watched_since
            if restored or self._looked_at.get(database.oid) != started_at
        ]
        if not read:
            return
        # A change that ended in the instance that was running when this console started did end there.
        until = min(at for _, at in read) if restored or started_at != self._first_instance else started_at
        terms = [database for database, _ in read], until - timedelta(seconds=status.clock_ahead_s), copies, self._entry
        for row in await self._store.read(lambda conn: list(restored_changes.returned(conn, self._server_id, *terms))):
            await self._store.write(changes.add, row)
            self._hub.announce("changes", self._server_id)
        self._looked_at |= {database.oid: started_at for database, _ in read}
