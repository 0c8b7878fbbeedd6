"""Gathers what a primary's standbys have counted of the indexes that it has not scanned itself."""

from collections.abc import Sequence

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.tables.index_use import StandbyIndexes
from pgvac.domain.tables.tables import TableKey
from pgvac.services.replication.topology import read_links
from pgvac.store.db.engine import Store
from pgvac.store.replication import replication
from pgvac.store.tables import databases, tables

# These stream WAL as a standby does, and run no queries.
_BACKUP_TOOLS = ("pg_basebackup", "pg_receivewal", "barman_receive_wal", "barman_streaming_backup")


async def _indexes_on(store: Store, server_id: str, name: str, keys: Sequence[TableKey]) -> StandbyIndexes:
    # A standby has its primary's OIDs, but pgvac numbers each server's clusters separately.
    readable = {db.oid: db for db in await store.read(databases.of_server, server_id) if not db.error}
    own_keys = [readable[key.database_oid].key(key.oid) for key in keys if key.database_oid in readable]
    found = await store.read(tables.by_key, server_id, own_keys)
    return StandbyIndexes(
        name, {(key.database_oid, index.oid): index for key, table in found.items() for index in table.indexes}
    )


async def read_standby_indexes(store: Store, server_id: str, surveyed: Sequence[TableFacts]) -> list[StandbyIndexes]:
    """Includes cascading standbys, and those that pgvac does not monitor."""
    keys = [facts.table.key for facts in surveyed if any(index.unscanned_since for index in facts.table.indexes)]
    standbys: list[StandbyIndexes] = []
    upstream_ids = [server_id] if keys else []
    for upstream_id in upstream_ids:
        served_pids: set[int] = set()
        for link in await read_links(store, upstream_id):
            if link.receiver.logical or not link.upstream.is_monitored_as(upstream_id):
                continue
            served_pids.update(link.sender_pids if link.certain else ())
            if (standby := link.downstream.server).id not in upstream_ids:
                upstream_ids.append(standby.id)
                readable_keys = keys if link.downstream.readable else []
                standbys.append(await _indexes_on(store, standby.id, standby.name, readable_keys))
        state = await store.read(replication.find, upstream_id)
        standbys += [
            StandbyIndexes(sender.application, {})
            for sender in (state.sample.senders if state else ())
            if not (sender.logical or sender.pid in served_pids or sender.application in _BACKUP_TOOLS)
        ]
    return standbys
