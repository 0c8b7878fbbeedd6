"""Finds a subscribed table that logical replication scans for each change, because it has no usable index.

It fires after 100 updates and deletes that read 1,000 rows each. A publisher sends such changes for a table without
a key only under REPLICA IDENTITY FULL.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.replication.replication import ScannedTable
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.domain.words import plural

_MIN_CHANGES, _MIN_ROWS_PER_CHANGE = 100, 1000


def _is_scanned_for_each_change(table: ScannedTable) -> bool:
    # An apply worker makes one scan for each change, whereas a local statement changes many rows in one scan.
    return (
        table.changes >= _MIN_CHANGES
        and table.scans >= table.changes / 2
        and table.rows_read >= table.changes * _MIN_ROWS_PER_CHANGE
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    if (replication := server.replication) is None:
        return
    if server.capabilities.version_num >= 160000:
        fix = "Create a B-tree index on the table's most selective replicated column, with CREATE INDEX CONCURRENTLY."
    else:
        fix = "Give the table a primary key. Before PostgreSQL 16, an apply worker uses no other index."
    reported_tables = set()
    for subscription in replication.sample.subscriptions:
        subscribed = replication.details.tables.get(subscription.oid)
        for table in subscribed.scanned if subscribed else ():
            key = TableKey(subscription.database_oid, table.oid, server.capabilities.cluster)
            if key in reported_tables or not _is_scanned_for_each_change(table):
                continue
            reported_tables.add(key)
            yield Finding(
                id=f"unindexed_replica-{key}",
                rule="unindexed_replica",
                severity="warning",
                title=f"Subscription {subscription.name} scans {table.schema}.{table.name} for every change",
                evidence=(
                    "The table has no index with which to find the rows that arrive under REPLICA IDENTITY FULL.",
                    f"Scans have read {plural(table.rows_read // table.changes, 'row')}"
                    f" for each of its {table.changes:,} updates and deletes.",
                ),
                consequence="The subscription falls behind on any bulk change, and the publisher keeps WAL meanwhile.",
                fix=fix,
                sql=None,
                database=subscription.database,
                table=TableRef(str(key), table.schema, table.name),
                screen="replication",
                weight=table.rows_read,
            )
