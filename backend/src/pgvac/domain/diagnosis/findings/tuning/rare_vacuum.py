"""Finds a table whose threshold lets too many dead rows build up, either now or before its last autovacuum.

Too many is defined by `advice.is_backlog`. The threshold must also be twice the recommended one.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.words import size


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tunable_tables:
        table, run = facts.table, facts.last_autovacuum
        removed_rows = (run.record.tuples_removed or 0) if run and run.record else 0
        dead_rows, threshold = max(table.dead_rows or 0, removed_rows), table.triggers.vacuum.threshold or 0
        scale_factor = advice.scale_factor_for(facts)
        recommended = advice.BASE_DEAD_ROWS + scale_factor * (table.rows or 0)
        # Rows beyond the threshold wait for another reason than this setting, so they do not count.
        if not advice.is_backlog(facts, min(dead_rows, threshold)) or threshold < 2 * recommended:
            continue
        if removed_rows > (table.dead_rows or 0):
            evidence = f"The last autovacuum removed {dead_rows:,} dead rows, and {facts.live_rows:,} rows are live."
        else:
            evidence = f"The table has {dead_rows:,} dead rows and {facts.live_rows:,} live rows."
        yield table_finding(
            facts,
            "rare_vacuum",
            "warning",
            title=f"Autovacuum runs too rarely on {facts.label}",
            evidence=[evidence, f"Autovacuum starts only above {int(threshold):,} dead rows."],
            consequence=f"Between vacuums, about {size(dead_rows * facts.row_bytes)} of the table cannot be reused,"
            " and scans still have to read it.",
            fix=f"Lower the table's threshold, so that autovacuum starts at about {recommended:,.0f} dead rows.",
            remedy=advice.dead_row_options(scale_factor),
            screen="simulator",
            weight=dead_rows * facts.row_bytes,
        )
