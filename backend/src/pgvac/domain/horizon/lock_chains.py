"""Lock chains that involve a vacuum, and what would undo each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from pgvac.domain import statements
from pgvac.domain.horizon.activity import ActivitySnapshot, Backend, VacuumKind, WaitingLock
from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.words import plural

_PREPARED = 0
_MOST_SHOWN = 20
_DEEPEST = 20
_HOLDS_UP_WRITES = ("ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock")


@dataclass(frozen=True)
class ChainSession:
    pid: int | None
    """Null for a prepared transaction."""
    role: str | None
    application: str | None
    database: str | None
    state: str | None
    query: str | None
    started_at: datetime | None
    vacuum: VacuumKind | None
    truncating: bool
    table_id: str | None
    """The one that it waits for, or vacuums."""
    wants: str | None
    """The lock mode that it waits for."""
    waiting_since: datetime | None
    blocked_by: tuple[int, ...]
    victims: int
    """All who wait behind it, at any depth."""
    waiters: tuple["ChainSession", ...]
    """At most 20: vacuums first, then those with the most victims."""


@dataclass(frozen=True)
class LockChain:
    root: ChainSession
    yields: bool | None
    """Whether the vacuum gives way by itself. Null where it only waits."""
    detail: str
    hint: str
    cancel: tuple[int, ...]
    """The pids whose statements to cancel."""
    sql: str | None
    clearances: tuple[Clearance, ...]


def walk(node: ChainSession) -> Iterator[ChainSession]:
    yield node
    for waiter in node.waiters:
        yield from walk(waiter)


def _has_vacuum(node: ChainSession) -> bool:
    return any(one.vacuum for one in walk(node))


def _roots(vitals: ActivitySnapshot) -> list[ChainSession]:
    backends = {backend.pid: backend for backend in vitals.backends}
    waits: dict[int, WaitingLock] = {}
    for wait in vitals.waits:
        # The server names a parallel worker's leader as the blocker, so the leader stands for its waiting too.
        waits.setdefault((backends[wait.pid].leader_pid if wait.pid in backends else None) or wait.pid, wait)
    behind = defaultdict(list)
    for pid, wait in waits.items():
        # One with several blockers hangs under a vacuum, or else under whoever has the lock.
        ranked = [(not (b in backends and backends[b].vacuum), b in waits, b) for b in wait.blockers if b != pid]
        if ranked:
            behind[min(ranked)[2]].append(pid)

    def node(pid: int, depth: int) -> ChainSession:
        below = [node(waiter, depth + 1) for waiter in behind.get(pid, ())] if depth < _DEEPEST else []
        below.sort(key=lambda one: (not _has_vacuum(one), -one.victims, one.waiting_since or vitals.at))
        return _node(pid, backends.get(pid), waits.get(pid), below)

    # A deadlock has no root, and the server ends it within deadlock_timeout.
    waiting = {pid for waiters in behind.values() for pid in waiters}
    return [node(pid, 0) for pid in list(behind) if pid not in waiting]


def _node(pid: int, backend: Backend | None, wait: WaitingLock | None, below: list[ChainSession]) -> ChainSession:
    table = wait.table if wait else backend.table if backend else None
    return ChainSession(
        pid=None if pid == _PREPARED else pid,
        role=backend.role if backend else None,
        application=backend.application if backend else None,
        database=backend.database if backend else None,
        state=backend.state if backend else None,
        query=backend.query if backend else None,
        started_at=backend.started_at if backend else None,
        vacuum=backend.vacuum if backend else None,
        truncating=backend is not None and backend.phase == "truncating heap",
        table_id=str(table) if table else None,
        wants=wait.mode if wait else None,
        waiting_since=wait.since if wait else None,
        blocked_by=wait.blockers if wait else (),
        victims=sum(1 + one.victims for one in below),
        waiters=tuple(below[:_MOST_SHOWN]),
    )


def signal_sql(backend: Backend | None, cancel: bool) -> str | None:
    """None where the role cannot see what tells this backend's work from later work under the same pid."""
    if backend and backend.started_at and (began_at := backend.query_at if cancel else backend.transaction_at):
        return statements.script([statements.signal(backend.pid, cancel, backend.started_at, began_at)])
    return None


def _chain(root: ChainSession, yields: bool | None, detail: str, hint: str, *cancel: ChainSession) -> LockChain:
    pids = tuple(node.pid for node in cancel if node.pid)
    return LockChain(root, yields, detail, hint, pids, None, tuple(Clearance("cancel", pid) for pid in pids))


def _with_sql(chain: LockChain, vitals: ActivitySnapshot) -> LockChain:
    backends: dict[int | None, Backend] = {backend.pid: backend for backend in vitals.backends}
    signals = (signal_sql(backends.get(one.pid), one.action == "cancel") for one in chain.clearances)
    return replace(chain, sql="\n".join(filter(None, signals)) or None)


def _behind_session(root: ChainSession) -> LockChain:
    who = f"pid {root.pid}" if root.pid else "a prepared transaction"
    others = (
        f", as do {plural(root.victims - 1, 'other')}" if root.victims > 2 else ", as does another" * (root.victims - 1)
    )
    detail = f"A vacuum waits behind {who}{others}."
    if rewrites := [node for node in walk(root) if node.vacuum == "full" and node.victims]:
        victims = plural(sum(node.victims for node in rewrites), "session waits", "sessions wait")
        detail = f"VACUUM FULL waits behind {who}, and {victims} behind it."
        return _chain(root, False, detail, "Cancel it: its place in the queue is what holds them up.", *rewrites)
    if root.pid is None:
        return _chain(root, None, detail, "Find it in pg_prepared_xacts, and commit it or roll it back.")
    if (root.state or "").startswith("idle"):
        hint = "It is idle in a transaction, so only ending that, or its session, frees the lock."
        return LockChain(root, None, detail, hint, (), None, (Clearance("terminate", root.pid),))
    return _chain(root, None, detail, "Wait for its statement, or cancel it.", root)


def _behind_vacuum(root: ChainSession) -> LockChain:
    victims = f"{plural(root.victims, 'session waits', 'sessions wait')} behind"
    if root.truncating:
        hint = "It lets go when it has done so. With vacuum_truncate off, it would not take this lock."
        return _chain(root, True, f"{victims} a vacuum that is giving back the table's empty end.", hint)
    if root.vacuum == "autovacuum":
        hint = "The server cancels it after deadlock_timeout, and its work is lost."
        return _chain(root, True, f"{victims} an autovacuum, which will yield.", hint)
    if root.vacuum == "full":
        hint = "Cancel it, unless they can wait for the whole rewrite."
        return _chain(root, False, f"{victims} VACUUM FULL, which will not yield.", hint, root)
    which = "a vacuum to prevent wraparound" if root.vacuum == "forced" else "a manual vacuum"
    detail = f"{victims} {which}, which will not yield."
    plugs = [node for node in root.waiters if node.victims or node.wants in _HOLDS_UP_WRITES]
    if not plugs:
        return _chain(root, False, detail, "Reads and writes go on: only other maintenance waits.")
    hint = "Cancel the waiting statement: the vacuum itself blocks no reads or writes."
    if root.vacuum == "forced":
        hint += " If you cancel the vacuum, it starts again."
    return _chain(root, False, detail, hint, *plugs)


def chains_of(vitals: ActivitySnapshot) -> list[LockChain]:
    """Those with the most victims first."""
    roots = sorted(filter(_has_vacuum, _roots(vitals)), key=lambda root: -root.victims)
    return [_with_sql(_behind_vacuum(root) if root.vacuum else _behind_session(root), vitals) for root in roots]
