"""Dead rows pile up under a threshold that is too high for the table: now, or as its last autovacuum found."""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, ServerFacts, about, piles_up
from pgvac.domain.words import size


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.tunable:
        table, run = subject.table, subject.last_autovacuum
        removed = (run.record.tuples_removed or 0) if run and run.record else 0
        dead, threshold = max(table.dead_rows or 0, removed), table.triggers.vacuum.threshold or 0
        share = advice.share_for(subject)
        better = 1000 + share * (table.rows or 0)
        # What is over the threshold has another cause.
        if not piles_up(subject, min(dead, threshold)) or threshold < 2 * better:
            continue
        found = "Its last autovacuum found" if removed > (table.dead_rows or 0) else "It has"
        yield about(
            subject,
            "rare_vacuum",
            "warning",
            title=f"Vacuum is too rare for the churn of {subject.label}",
            evidence=[
                f"{found} {dead:,} dead rows, beside {subject.live_rows:,} live ones.",
                f"Autovacuum waits for {int(threshold) + 1:,}.",
            ],
            consequence=f"About {size(dead * subject.row_bytes)} cannot be reused meanwhile, and scans read it.",
            fix=f"Start it at about {better:,.0f} dead rows.",
            remedy=advice.for_dead_rows(share),
            weight=dead * subject.row_bytes,
        )
