"""New rows pile up unvacuumed in a table that is mostly appended to."""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, ServerFacts, about, piles_up


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.tunable:
        table = subject.table
        inserted, threshold = table.triggers.insert.value or 0, table.triggers.insert.threshold
        waiting = inserted if threshold is None else min(inserted, threshold)
        if table.statistics != "counted" or (table.dead_rows or 0) > inserted / 10 or not piles_up(subject, waiting):
            continue
        share = advice.share_for(subject)
        if threshold is not None and threshold < 2 * (10_000 + share * (table.rows or 0)):
            continue
        if advice.scales_by_unfrozen(subject):
            fix = "This version scales the threshold by the unfrozen rows, so freeze them at their first vacuum."
        else:
            fix = "Before PostgreSQL 18 the threshold grows with the whole table, so use a fixed one, and freeze early."
        yield about(
            subject,
            "late_insert_vacuum",
            "warning",
            title=f"New rows of {subject.label} are vacuumed too late",
            evidence=[
                f"{inserted:,} rows were inserted since its last vacuum.",
                "Inserts never start one." if threshold is None else f"Autovacuum waits for {int(threshold) + 1:,}.",
            ],
            consequence="Index-only scans must visit those pages, and one vacuum later has to freeze them all at once.",
            fix=fix,
            remedy=advice.for_inserts(subject, share),
            weight=inserted * subject.row_bytes,
        )
