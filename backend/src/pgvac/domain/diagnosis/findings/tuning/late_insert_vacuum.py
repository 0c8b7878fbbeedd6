"""Finds a table that is mostly inserted into, and whose insert threshold lets too many new rows go unvacuumed.

Too many is defined by `advice.is_backlog`. The threshold must also be twice the recommended one, or turned off.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tunable_tables:
        table = facts.table
        inserted, threshold = table.triggers.insert.value or 0, table.triggers.insert.threshold
        if table.statistics != "counted" or (table.dead_rows or 0) > inserted / 10:
            continue
        # Rows beyond the threshold wait for another reason than this setting, so they do not count.
        if not advice.is_backlog(facts, inserted if threshold is None else min(inserted, threshold)):
            continue
        scale_factor = advice.scale_factor_for(facts)
        if threshold is not None and threshold < 2 * (advice.BASE_INSERTS + scale_factor * (table.rows or 0)):
            continue
        if advice.scales_by_unfrozen(facts):
            fix = (
                "Lower the insert threshold, and freeze new rows at their first vacuum."
                " On this version the threshold grows only with the rows that are not frozen."
            )
        else:
            fix = (
                "Use a mostly fixed insert threshold, and freeze new rows at their first vacuum."
                " Before PostgreSQL 18, a scale factor makes the threshold grow with the whole table."
            )
        yield table_finding(
            facts,
            "late_insert_vacuum",
            "warning",
            title=f"New rows of {facts.label} are vacuumed too late",
            evidence=[
                f"{inserted:,} rows have been inserted since the table's last vacuum.",
                "Inserts never start an autovacuum, because the insert threshold is turned off."
                if threshold is None
                else f"Autovacuum starts only above {int(threshold):,} inserts.",
            ],
            consequence="Until then, index-only scans must read those rows from the table."
            " A later vacuum also has to freeze them all at once.",
            fix=fix,
            remedy=advice.insert_options(facts, scale_factor),
            screen="simulator",
            weight=inserted * facts.row_bytes,
        )
