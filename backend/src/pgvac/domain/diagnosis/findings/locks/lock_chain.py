"""Finds statements that have waited two seconds behind a vacuum that will not give up its lock.

It is critical when those statements block others in turn, or when the vacuum is a VACUUM FULL.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.lock_chains import find_lock_chains, walk_chain
from pgvac.domain.words import duration

_MIN_WAIT_S = 2


def find(server: ServerFacts) -> Iterator[Finding]:
    for chain in find_lock_chains(server.snapshot):
        # With nothing to cancel, only other maintenance is waiting.
        if chain.yields is not False or not chain.cancel:
            continue
        vacuum = next(session for session in walk_chain(chain.root) if session.vacuum and session.victims)
        since = min((session.waiting_since for session in walk_chain(vacuum) if session.waiting_since), default=None)
        if since is None or (waited_s := server.seconds_since(since)) < _MIN_WAIT_S:
            continue
        waiter, facts = vacuum.waiters[0], server.find_table(vacuum.table_id)
        blocks_queries = vacuum.vacuum == "full" or any(session.victims for session in vacuum.waiters)
        which = f"of {facts.label}" if facts else f"in pid {vacuum.pid}"
        yield Finding(
            id=f"lock_chain-{vacuum.pid}-{vacuum.table_id}",
            rule="lock_chain",
            severity="critical" if blocks_queries else "warning",
            title=f"Statements are queued behind the vacuum {which}",
            evidence=(
                chain.detail,
                f"The longest wait so far is {duration(waited_s)}. Pid {waiter.pid} is waiting for {waiter.wants}.",
            ),
            consequence="Every later query that conflicts with a waiting statement queues too,"
            " until the server runs out of connections.",
            fix=chain.hint,
            sql=chain.sql,
            clearances=chain.clearances,
            database=vacuum.database,
            table=facts.main_table if facts else None,
            screen="blockers",
            weight=vacuum.victims,
        )
