"""A subscribed table has no index that apply can use, and was scanned for each of 100 changes, at 1,000 rows a time.

A publisher sends updates and deletes for a table without a key only under REPLICA IDENTITY FULL.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.domain.words import plural

_LEAST_CHANGES, _LEAST_ROWS_A_CHANGE = 100, 1000
_ANY_INDEX_FROM = 160000


def find(facts: ServerFacts) -> Iterator[Finding]:
    if (watch := facts.replication) is None:
        return
    if facts.found.version_num >= _ANY_INDEX_FROM:
        fix = "Create a B-tree index on its most selective replicated column, with CONCURRENTLY."
    else:
        fix = "Give it a primary key. Before PostgreSQL 16, apply uses no other index."
    seen = set()
    for subscription in watch.sample.subscriptions:
        subscribed = watch.details.tables.get(subscription.oid)
        for table in subscribed.scanned if subscribed else ():
            key = TableKey(subscription.database_oid, table.oid, facts.found.cluster)
            rows_a_change = table.rows_read // table.changes
            # A local statement changes many rows in one scan.
            if min(table.changes, table.scans * 2) < max(_LEAST_CHANGES, table.changes):
                continue
            if rows_a_change < _LEAST_ROWS_A_CHANGE or key in seen:
                continue
            seen.add(key)
            yield Finding(
                id=f"unindexed_replica-{key}",
                rule="unindexed_replica",
                severity="warning",
                title=f"Subscription {subscription.name} scans {table.schema}.{table.name} for every change",
                evidence=(
                    "It has no index by which to find the rows that REPLICA IDENTITY FULL names.",
                    f"Scans have read {plural(rows_a_change, 'row')} for each of its "
                    f"{table.changes:,} updates and deletes.",
                ),
                consequence="Apply falls behind on any bulk change, and the publisher keeps WAL meanwhile.",
                fix=fix,
                sql=None,
                database=subscription.database,
                table=TableRef(str(key), table.schema, table.name),
                weight=table.rows_read,
            )
