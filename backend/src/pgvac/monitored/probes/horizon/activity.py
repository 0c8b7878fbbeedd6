"""What does the server hold, wait for, and have left of its counters?"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pgvac.domain.horizon.activity import (
    ActivitySnapshot,
    Backend,
    DatabaseAge,
    Limits,
    Members,
    PreparedTransaction,
    Slot,
    WaitingLock,
)
from pgvac.domain.horizon.counter_rates import CounterReading
from pgvac.domain.problems import Reason
from pgvac.domain.quoting import quoted
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, distance
from pgvac.monitored.connection import Refused, Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

_VITALS, _BACKENDS, _WAITS = query("horizon/activity"), query("horizon/backends"), query("horizon/lock_waits")
_MAY_RUN = "SELECT 1 WHERE has_function_privilege(%(function)s, 'EXECUTE')"
_CHECKPOINT = (
    "SELECT checkpoint_time, next_xid, next_multixact_id::text::int8 AS multixact FROM pg_control_checkpoint()"
)
_SEGMENTS = "SELECT count(*), current_setting('block_size')::int AS block_size FROM pg_ls_dir('pg_multixact/members')"
_WIDE_OFFSETS_FROM = 190000
_MOST_NAMED = 300


class _Reader:
    def __init__(self, session: Session, cluster: int, next_xid: int) -> None:
        self._cluster = cluster
        self._session = session
        self._next_xid = next_xid

    def text(self, raw: bytes | str | None) -> str | None:
        """In JSON, bytes are written as hex."""
        raw = bytes.fromhex(raw[2:]) if isinstance(raw, str) else raw
        return None if raw is None else decode_shared(raw, self._session.codec)

    def xid(self, short: int | str | None) -> int | None:
        return None if short is None else self._next_xid - distance(self._next_xid, int(short))

    async def backends(self, pids: Sequence[int]) -> tuple[Backend, ...]:
        found = []
        for row in await self._session.fetch(_BACKENDS, {"pids": list(pids)}):
            relid = row.pop("relid")
            row |= {name: self.text(row[name]) for name in ("database", "role", "query")}
            row |= {"xid": self.xid(row["xid"]), "xmin": self.xid(row["xmin"]), "application": row["application"] or ""}
            table = TableKey(row["database_oid"], relid, self._cluster) if relid else None
            found.append(Backend(table=table, **row))
        return tuple(found)

    def prepared(self, row: Sequence[Any]) -> PreparedTransaction:
        name, xid, at, role, database_oid, database = row
        texts = self.text(role), database_oid, self.text(database)
        return PreparedTransaction(self.text(name) or "", self.xid(xid) or 0, datetime.fromisoformat(at), *texts)

    def slot(self, row: dict[str, Any]) -> Slot:
        # An invalidated slot may go on showing XIDs that it no longer holds.
        lost = row["wal_status"] == "lost" or row.get("conflicting") or row.get("invalidation_reason")
        xmin, catalog_xmin = (None if lost else self.xid(row[name]) for name in ("xmin", "catalog_xmin"))
        logical = row["slot_type"] == "logical"
        return Slot(
            row["slot_name"],
            logical,
            self.text(row["database"]),
            row["active_pid"],
            xmin,
            catalog_xmin,
            row["restart_lsn"],
        )


async def _read_waits(session: Session, cluster: int) -> tuple[WaitingLock, ...]:
    waits = []
    like: dict[tuple[TableKey | None, str], WaitingLock] = {}
    ahead: dict[TableKey | None, WaitingLock] = {}
    for row in await session.fetch(_WAITS):
        table = TableKey(row["database"], row["relation"], cluster) if row["relation"] else None
        blockers = row["blockers"]
        if blockers is None:
            # One far down a table's queue waits for what the last one like it does.
            known = (like.get((table, row["mode"])) or ahead.get(table)) if table else None
            blockers = known.blockers if known else ()
        like[table, row["mode"]] = ahead[table] = WaitingLock(
            row["pid"], row["mode"], table, row["since"], tuple(dict.fromkeys(blockers))
        )
        waits.append(ahead[table])
    return tuple(waits)


async def read_activity(session: Session, cluster: int, members: Members) -> ActivitySnapshot:
    [row] = await session.fetch(_VITALS)
    read = _Reader(session, cluster, row["next_xid"])
    backends = await read.backends([])
    waits = (
        await _read_waits(session, cluster) if row["waiting"] and any(backend.vacuum for backend in backends) else ()
    )
    if waits:
        involved = dict.fromkeys(pid for wait in waits for pid in (*wait.blockers, wait.pid))
        backends = await read.backends(list(involved)[:_MOST_NAMED])
    return ActivitySnapshot(
        at=row["at"],
        standby=row["standby"],
        next_xid=row["next_xid"],
        completed_xid=row["completed_xid"],
        next_multixact=row["next_multixact"],
        members=members,
        limits=Limits(*row["limits"]),
        databases=tuple(DatabaseAge(oid, read.text(name) or "", *rest) for oid, name, *rest in row["databases"]),
        backends=backends,
        prepared=tuple(map(read.prepared, row["prepared"] or ())),
        slots=tuple(map(read.slot, row["slots"] or ())),
        waits=waits,
    )


async def read_members(session: Session, found: Capabilities) -> Members:
    """No view has this figure, so it is the number of files that hold them."""
    if found.version_num >= _WIDE_OFFSETS_FROM:
        return Members(None, Reason("pgvac reads this on PostgreSQL 14 to 18 only.", None))
    if not await session.fetch(_MAY_RUN, {"function": "pg_ls_dir(text)"}):
        grant = f"GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO {quoted(found.role)};"
        return Members(None, Reason("This role may not list the files that hold multixact members.", grant))
    try:
        [row] = await session.fetch(_SEGMENTS)
    except Refused as refusal:
        return Members(None, refusal.reason)
    # A file has 32 pages, and four members take 20 bytes.
    return Members(row["count"] * 32 * (row["block_size"] // 20) * 4, None)


async def read_checkpoint(session: Session) -> CounterReading | None:
    if not await session.fetch(_MAY_RUN, {"function": "pg_control_checkpoint()"}):
        return None
    try:
        [row] = await session.fetch(_CHECKPOINT)
    except Refused:
        return None
    epoch, xid = map(int, row["next_xid"].split(":"))
    return CounterReading(row["checkpoint_time"], epoch * 2**32 + xid, row["multixact"], None)
