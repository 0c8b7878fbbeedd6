"""Statements have waited two seconds or more behind a vacuum that will not yield. Critical once they hold up others."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.horizon.lock_chains import chains_of, walk
from pgvac.domain.words import span

_WAITED_S = 2


def find(facts: ServerFacts) -> Iterator[Finding]:
    tables = {str(subject.table.key): subject for subject in facts.subjects}
    for chain in chains_of(facts.watch.vitals):
        if chain.yields is not False or not chain.cancel:
            continue
        root = next(node for node in walk(chain.root) if node.vacuum and node.victims)
        since = min((node.waiting_since for node in walk(root) if node.waiting_since), default=None)
        if since is None or facts.since(since) < _WAITED_S:
            continue
        first, subject = root.waiters[0], tables.get(root.table_id or "")
        piled = root.vacuum == "full" or any(node.victims for node in root.waiters)
        yield Finding(
            id=f"lock_chain-{root.pid}-{root.table_id}",
            rule="lock_chain",
            severity="critical" if piled else "warning",
            title=f"Statements are queued behind the vacuum of {subject.label if subject else f'pid {root.pid}'}",
            evidence=(
                chain.detail,
                f"The first has waited {span(facts.since(since))}. Pid {first.pid} wants {first.wants}.",
            ),
            consequence="Every later query on the table queues too, until connections run out.",
            fix=chain.hint,
            sql=chain.sql,
            clearances=chain.clearances,
            database=root.database,
            table=subject.owner if subject else None,
            weight=root.victims,
        )
