"""Who keeps vacuum from removing dead rows. This follows ComputeXidHorizons() in the server's procarray.c."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from pgvac.domain import statements
from pgvac.domain.horizon import counter_rates
from pgvac.domain.horizon.activity import ActivitySnapshot, Backend, Slot
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.horizon.lock_chains import signal_sql
from pgvac.domain.tables.tables import Table

HolderKind = Literal["session", "prepared_transaction", "replication_slot", "standby_feedback", "setting"]
Via = Literal["xid", "snapshot", "xmin", "catalog_xmin"]
_FLEETING = timedelta(seconds=10)
_WORTH_KEEPING = timedelta(seconds=10)
_OWN_SESSIONS = "pgvac observe"


@dataclass(frozen=True, kw_only=True)
class Holder:
    id: str
    kind: HolderKind
    via: Via
    """Its own XID, a snapshot, or one of a slot's two columns."""
    pid: int | None = None
    name: str | None = None
    """Of the prepared transaction, slot, standby or setting."""
    database_oid: int | None = None
    """The one that it holds back. Null for all."""
    database: str | None = None
    role: str | None = None
    application: str | None = None
    state: str | None = None
    query: str | None = None
    xid: str
    xid_age: int
    since: datetime
    """What has died since then is kept for it."""
    since_at_latest: bool = False
    """It held before pgvac began to watch."""
    behind: str | None = None
    """The id of the open transaction that makes this snapshot so old."""
    began_at: datetime | None = None
    """A session's own transaction or statement."""
    fix: str
    sql: str | None
    clearances: tuple[Clearance, ...] = ()
    """The ways in which pgvac can release it."""

    @property
    def label(self) -> str:
        if self.kind == "session":
            return f"pid {self.pid}" + (f" ({self.application})" if self.application else "")
        return f"{'standby' if self.kind == 'standby_feedback' else self.kind.replace('_', ' ')} {self.name}"


@dataclass(frozen=True)
class Release:
    """How far the horizon would move without one holder."""

    xids: int
    seconds: float


@dataclass(frozen=True)
class PastHolder:
    """A holder as it was last seen, or when it was oldest."""

    holder: Holder
    seen_at: datetime


def _id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _ignored(backend: Backend, vitals: ActivitySnapshot) -> bool:
    """Plain vacuums are, with their workers, from just before they ask for their lock."""
    if backend.command == "vacuum" or backend.application == _OWN_SESSIONS:
        return True
    if backend.leader_pid not in (None, backend.pid):
        return True  # Its leader holds the same, or is a vacuum.
    locking = any(w.pid == backend.pid and w.mode == "ShareUpdateExclusiveLock" for w in vitals.waits)
    return locking and backend.vacuum not in (None, "full") and not (backend.query or "").startswith("autovacuum: AN")


def _id_of_backend(backend: Backend) -> str:
    return _id(backend.pid, backend.started_at, backend.transaction_at)


def _of_backend(backend: Backend, vitals: ActivitySnapshot) -> Iterator[Holder]:
    xid = min(filter(None, (backend.xid, backend.xmin)), default=None)
    if xid is None or _ignored(backend, vitals):
        return
    key = _id_of_backend(backend)
    if backend.database_oid is None:
        yield Holder(
            id=key,
            kind="standby_feedback",
            via="xmin",
            pid=backend.pid,
            name=backend.application,
            role=backend.role,
            xid=str(xid),
            xid_age=0,
            since=vitals.at,
            fix="End the oldest query on that standby. Or turn hot_standby_feedback off there, and let it cancel them.",
            sql=None,
        )
        return
    idle = (backend.state or "").startswith("idle")
    own = xid == backend.xid
    began_at = backend.transaction_at if own or idle or backend.command == "analyze" else backend.query_at
    yield Holder(
        id=key,
        kind="session",
        via="xid" if own else "snapshot",
        pid=backend.pid,
        database_oid=None if vitals.standby else backend.database_oid,
        database=backend.database,
        role=backend.role,
        application=backend.application,
        state="analyzing" if backend.command == "analyze" else backend.state,
        query=backend.query,
        xid=str(xid),
        xid_age=0,
        since=began_at or vitals.at,
        began_at=began_at,
        fix="End its transaction, or its session, which rolls that back." if idle else "Let it finish, or cancel it.",
        sql=signal_sql(backend, cancel=not idle),
        clearances=(Clearance("cancel", backend.pid),) * (not idle)
        + (Clearance("terminate", backend.pid),) * (backend.type != "autovacuum worker"),
    )


def _of_slot(slot: Slot, vitals: ActivitySnapshot) -> Iterator[Holder]:
    sql = None
    if slot.consumer and not slot.active_pid:
        fix = f"{slot.consumer.sentence} {slot.consumer.fix}"
    elif not slot.active_pid:
        fix = "Nothing reads it. Restart its consumer, or drop it: that consumer must then be set up anew."
        sql = statements.script([statements.drop_slot(slot.name, slot.restart_lsn)])
    elif slot.logical:
        fix = "Find out why its consumer lags."
    else:
        fix = "End the oldest query on its standby, or turn hot_standby_feedback off there."
    columns: tuple[tuple[Via, int | None], ...] = (("xmin", slot.xmin), ("catalog_xmin", slot.catalog_xmin))
    for via, xid in columns:
        if xid:
            yield Holder(
                id=_id("slot", slot.name, via),
                kind="replication_slot",
                via=via,
                name=slot.name,
                state="active" if slot.active_pid else "inactive",
                xid=str(xid),
                xid_age=0,
                since=vitals.at,
                fix=fix,
                sql=sql,
                clearances=() if slot.active_pid else (Clearance("drop_slot", name=slot.name),),
            )


def _either_outcome(gid: str) -> str:
    """As comments, so that pasting all of it does not choose."""
    outcomes = (f"-- {statements.finish_prepared(gid, commit)};" for commit in (True, False))
    return "\n".join(["-- Run one of these, as the role that prepared it:", *outcomes])


def _found(vitals: ActivitySnapshot) -> Iterator[Holder]:
    for backend in vitals.backends:
        yield from _of_backend(backend, vitals)
    for slot in vitals.slots:
        yield from _of_slot(slot, vitals)
    for prepared in vitals.prepared:
        yield Holder(
            id=_id("prepared", prepared.xid),
            kind="prepared_transaction",
            via="xid",
            name=prepared.name,
            database_oid=prepared.database_oid,
            database=prepared.database,
            role=prepared.role,
            xid=str(prepared.xid),
            xid_age=0,
            since=prepared.prepared_at,
            fix="Ask its transaction manager whether it committed elsewhere. Then commit it or roll it back.",
            sql=_either_outcome(prepared.name),
            clearances=(
                Clearance("commit_prepared", name=prepared.name),
                Clearance("rollback_prepared", name=prepared.name),
            ),
        )


def _dated(holder: Holder, watch: ActivityState) -> Holder:
    """Its own start narrows down when the counter passed its XID."""
    earliest, latest = counter_rates.passed(watch.marks, int(holder.xid))
    since = max(min(holder.since, latest), earliest or min(holder.since, latest))
    age = max(watch.vitals.next_xid - int(holder.xid), 0)
    return replace(holder, xid_age=age, since=since, since_at_latest=earliest is None and since == latest)


def _lasted(holder: Holder, vitals: ActivitySnapshot) -> timedelta:
    """A start in the future is from before the server's clock was set back."""
    began_at = holder.began_at or vitals.at
    return vitals.at - (began_at if began_at <= vitals.at else holder.since)


def holders_of(watch: ActivityState) -> list[Holder]:
    """In all databases, oldest first. Of two that are as old, a transaction comes before a snapshot that sees it."""
    vitals = watch.vitals
    found = [_dated(holder, watch) for holder in _found(vitals)]
    # A writer's snapshot may be older than its XID, and it is the XID that other snapshots see.
    writers = {str(b.xid): _id_of_backend(b) for b in vitals.backends if b.xid and not _ignored(b, vitals)}
    writers |= {holder.xid: holder.id for holder in found if holder.kind == "prepared_transaction"}
    holders = []
    for holder in found:
        writer = writers.get(holder.xid) if holder.via in ("snapshot", "xmin") else None
        # One that has been there for most of the hold has its own share of the blame.
        innocent = _lasted(holder, vitals) < max(min(_FLEETING, _patience(vitals)), (vitals.at - holder.since) / 2)
        holders.append(replace(holder, behind=writer if innocent else None))
    return sorted(holders, key=lambda holder: (int(holder.xid), holder.via != "xid", holder.since, holder.id))


def of_database(holders: Sequence[Holder], watch: ActivityState, database_oid: int) -> list[Holder]:
    """Those that hold back its ordinary tables."""
    own = [h for h in holders if h.database_oid in (None, database_oid) and h.via != "catalog_xmin"]
    return sorted([*own, *deferral(own, watch)], key=lambda holder: int(holder.xid))


def of_table(holders: Sequence[Holder], watch: ActivityState, table: Table) -> list[Holder]:
    """Logical slots hold back the catalogs too, and every database a shared one."""
    own = of_database(holders, watch, table.key.database_oid)
    more = [h for h in holders if h not in own and (table.shared or (table.system and h.via == "catalog_xmin"))]
    return sorted([*own, *more], key=lambda holder: int(holder.xid))


def deferral(own: Sequence[Holder], watch: ActivityState) -> list[Holder]:
    """vacuum_defer_cleanup_age, which keeps the horizon that far behind these holders."""
    if not (deferred := watch.vitals.limits.defer_cleanup_age):
        return []
    newest = min([watch.vitals.completed_xid, *(int(h.xid) for h in own if h.kind != "replication_slot")])
    setting = Holder(
        id=_id("defer"),
        kind="setting",
        via="xmin",
        name="vacuum_defer_cleanup_age",
        xid=str(max(newest - deferred, 3)),
        xid_age=0,
        since=watch.vitals.at,
        fix="Use hot_standby_feedback instead.",
        sql=statements.script(statements.alter_system({"vacuum_defer_cleanup_age": "0"})),
    )
    return [_dated(setting, watch)]


def cutoff_of(own: Sequence[Holder], vitals: ActivitySnapshot) -> int:
    """What VACUUM VERBOSE calls the removable cutoff."""
    return min([vitals.completed_xid, *(int(holder.xid) for holder in own)])


def release_of(holder: Holder, own: Sequence[Holder], vitals: ActivitySnapshot) -> Release:
    # A snapshot that lasts stays as old as it is when its writer has gone.
    gone = {holder.id} | {h.id for h in own if h.behind == holder.id and _lasted(h, vitals) < _FLEETING}
    rest = [other for other in own if other.id not in gone]
    if not (xids := cutoff_of(rest, vitals) - cutoff_of(own, vitals)):
        return Release(0, 0)
    return Release(xids, max(((rest[0].since if rest else vitals.at) - own[0].since).total_seconds(), 0))


def lasting(holders: Sequence[Holder], vitals: ActivitySnapshot) -> list[Holder]:
    """Those that have kept something for a while, by their own doing."""
    held = (h for h in holders if int(h.xid) < vitals.completed_xid and not h.behind)
    return [holder for holder in held if vitals.at - holder.since >= min(_WORTH_KEEPING, _patience(vitals))]


def _patience(vitals: ActivitySnapshot) -> timedelta:
    return timedelta(seconds=vitals.patience_s)
