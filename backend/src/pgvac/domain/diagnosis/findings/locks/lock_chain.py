"""Finds a lock chain in which statements wait behind a vacuum, or a vacuum waits behind a session.

How long a wait must last depends on who suffers:
- 2 seconds if queries are blocked, or a statement is waiting that will block them. The first is critical.
- 10 seconds for a maintenance command behind a vacuum, and for a vacuum behind an idle or prepared transaction.
- Five autovacuum_naptime intervals for a vacuum behind a running statement, which is often as intended.

A vacuum that is truncating is left to the rule blocked_by_truncation.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.lock_chains import ChainSession, LockChain, find_lock_chains, walk_chain
from pgvac.domain.words import duration

_QUERIES_WAIT_S, _MAINTENANCE_WAIT_S = 2, 10
_QUERY_MODES = ("AccessShareLock", "RowShareLock", "RowExclusiveLock")


def _blocks_queries(vacuum: ChainSession, waiters: list[ChainSession]) -> bool:
    return (vacuum.vacuum == "full" and vacuum.victims > 0) or any(waiter.wants in _QUERY_MODES for waiter in waiters)


def _min_wait_s(chain: LockChain, waiters: list[ChainSession], blocks_queries: bool, server: ServerFacts) -> float:
    root = chain.root
    if not chain.yields and (blocks_queries or (root.vacuum and chain.cancel)):
        return _QUERIES_WAIT_S
    if root.pid and not root.is_idle and (not root.vacuum or all(waiter.vacuum for waiter in waiters)):
        return server.persistent_after_s
    return _MAINTENANCE_WAIT_S


def _title(root: ChainSession, vacuum: ChainSession, which: str) -> str:
    if not root.vacuum:
        blocker = f"{'idle ' if root.is_idle else ''}pid {root.pid}" if root.pid else "a prepared transaction"
        return f"The vacuum {which} {'and other statements wait' if root.victims > 1 else 'waits'} behind {blocker}"
    kind = "anti-wraparound vacuum" if vacuum.vacuum == "forced" and root.victims == 1 else "vacuum"
    return f"{'Statements are queued' if root.victims > 1 else 'A statement waits'} behind the {kind} {which}"


def _consequence(chain: LockChain, blocks_queries: bool) -> str:
    if blocks_queries or (chain.root.vacuum and chain.cancel):
        return (
            "Every later query that conflicts with a waiting statement queues too,"
            " until the server runs out of connections."
        )
    if chain.root.vacuum:
        return (
            "The statement cannot start until the vacuum ends, and its snapshot holds back the xmin horizon meanwhile."
        )
    return "The table is neither cleaned nor frozen until the vacuum gets its lock."


def find(server: ServerFacts) -> Iterator[Finding]:
    for chain in find_lock_chains(server.snapshot):
        root, *waiters = walk_chain(chain.root)
        dated = [(waiter.waiting_since, waiter) for waiter in waiters if waiter.waiting_since]
        if root.truncating or not dated:
            continue
        since, longest = min(dated, key=lambda pair: pair[0])
        vacuum = next(session for session in (root, *waiters) if session.vacuum)
        blocks_queries = _blocks_queries(vacuum, waiters)
        if (waited_s := server.seconds_since(since)) < _min_wait_s(chain, waiters, blocks_queries, server):
            continue
        facts = server.find_table(vacuum.table_id)
        yield Finding(
            id=f"lock_chain-{vacuum.pid}-{vacuum.table_id}",
            rule="lock_chain",
            severity="critical" if blocks_queries else "warning",
            title=_title(root, vacuum, f"of {facts.label}" if facts else f"in pid {vacuum.pid}"),
            evidence=(
                chain.detail,
                f"The longest wait so far is {duration(waited_s)}. Pid {longest.pid} is waiting for {longest.wants}.",
            ),
            consequence=_consequence(chain, blocks_queries),
            fix=chain.hint,
            sql=chain.sql,
            clearances=chain.clearances,
            database=vacuum.database,
            table=facts.main_table if facts else None,
            screen="blockers",
            weight=root.victims,
        )
