"""Finds a table whose statistics no longer describe it, which misleads the planner or autovacuum.

It fires when any of these is true:
- A table of 10,000 rows has lost its cumulative statistics.
- A table has 10,000 changes, which are twice its analyze threshold, and autovacuum is not analyzing it.
- A partitioned table of 10,000 rows was never analyzed, or has grown or shrunk by more than a fifth since it was.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, JobFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.tables.tables import Table


def _evidence_for_partitioned(table: Table) -> str | None:
    rows = table.rows or 0
    if table.parent or rows < MANY_ROWS:
        return None
    if table.analyzed_rows is None:
        return f"The table has {rows:,} rows, and has never been analyzed. Autovacuum analyzes only its partitions."
    if abs(rows - table.analyzed_rows) > table.analyzed_rows / 5:
        return f"The table had {table.analyzed_rows:,} rows at its last ANALYZE, and has {rows:,} now."
    return None


def _evidence(facts: TableFacts, server: ServerFacts) -> str | None:
    table, changes = facts.table, facts.table.triggers.analyze
    if table.kind == "partitioned":
        return _evidence_for_partitioned(table)
    if table.statistics == "reset" and (table.rows or 0) >= MANY_ROWS:
        return f"The table has {table.rows:,} rows, but its statistics were lost in a crash, a reset or a restore."
    neglected = table.autovacuum_off or facts.due_for_s >= server.persistent_after_s
    if neglected and (changes.fraction or 0) >= 2 and (changes.value or 0) >= MANY_ROWS:
        return (
            f"{changes.value:,} rows have changed since the table's last ANALYZE,"
            f" which is {changes.fraction:,.0f} times its analyze threshold."
        )
    return None


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tables:
        table, partitioned = facts.table, facts.table.kind == "partitioned"
        if table.system or table.kind == "toast" or table.persistence == "temporary":
            continue
        if table.key in server.running_vacuums or not (evidence := _evidence(facts, server)):
            continue
        if table.statistics == "reset" and not partitioned:
            consequence = "Autovacuum does not know of the rows that died before then, so it starts late."
        else:
            consequence = "The planner misjudges how many rows a query on the table returns, and may choose slow plans."
        yield table_finding(
            facts,
            "stale_statistics",
            "advice",
            title=f"The statistics of {facts.label} are stale",
            evidence=[evidence],
            consequence=consequence,
            fix="Run ANALYZE on the table now, and on a schedule." if partitioned else "Run ANALYZE on the table.",
            remedy=JobFix("analyze", only=needs_only(table, server.capabilities.version_num)),
            weight=table.rows or 0,
        )
