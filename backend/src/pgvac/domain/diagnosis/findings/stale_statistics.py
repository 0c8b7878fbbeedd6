"""The planner or autovacuum works from counts that no longer describe a table of 10,000 rows or more.

Its counters were lost; or it has twice the changes that start an ANALYZE, and none comes; or it is partitioned, which
autovacuum never analyzes, and has grown or shrunk by a fifth since its last ANALYZE.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, JobFix, ServerFacts, about
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.tables.affected_tables import needs_only


def _evidence(facts: ServerFacts, subject: TableFacts) -> str | None:
    table, trigger = subject.table, subject.table.triggers.analyze
    rows = table.rows or 0
    if table.kind == "partitioned":
        if table.parent or rows < MANY_ROWS:
            return None
        if table.analyzed_rows is None:
            return f"It has {rows:,} rows and was never analyzed: autovacuum analyzes only its partitions."
        drifted = abs(rows - table.analyzed_rows) > table.analyzed_rows / 5
        return f"It had {table.analyzed_rows:,} rows at its last ANALYZE, and has {rows:,} now." if drifted else None
    if table.statistics == "reset" and rows >= MANY_ROWS:
        return f"The counters of its {rows:,} rows were lost in a crash, a reset or a restore."
    neglected = table.autovacuum_off or subject.due_for_s >= facts.watch.vitals.patience_s
    if neglected and (trigger.share or 0) >= 2 and (trigger.value or 0) >= MANY_ROWS:
        return f"{trigger.value:,} rows have changed since its last ANALYZE: {trigger.share:,.0f} times its threshold."
    return None


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.subjects:
        table = subject.table
        if table.system or table.kind == "toast" or table.persistence == "temporary" or table.key in facts.running:
            continue
        if evidence := _evidence(facts, subject):
            lost, parent = table.statistics == "reset", table.kind == "partitioned"
            yield about(
                subject,
                "stale_statistics",
                "advice",
                title=f"The statistics of {subject.label} are stale",
                evidence=[evidence],
                consequence="Autovacuum does not know of the rows that died before, and starts late."
                if lost and not parent
                else "The planner misjudges how many rows its queries and joins give.",
                fix="Analyze it, and schedule that." if parent else "Analyze it.",
                remedy=JobFix("analyze", only=needs_only(table, facts.found.version_num)),
                weight=table.rows or 0,
            )
