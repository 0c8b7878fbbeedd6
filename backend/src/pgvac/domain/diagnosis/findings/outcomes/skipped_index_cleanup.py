"""Finds tables whose vacuums skip the indexes, because the reloption vacuum_index_cleanup is off.

The table must have been vacuumed, and 10,000 of its rows must have died, or as many as it has and at least 1,000.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.settings.values import Edits


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.IndexCleanupOff):
        worst, option = tables[0], affected.cause.option
        remedy: Edits = {option: None}
        finding = table_finding(
            worst,
            "skipped_index_cleanup",
            "warning",
            title=f"Vacuum skips the indexes of {listing.subject(tables, affected)}",
            evidence=[
                f"The storage parameter {option} is off.",
                f"For {worst.label}, {listing.why_indexes_grow(worst)}.",
            ],
            consequence="A vacuum reports no dead rows, but leaves their index entries and line pointers."
            " The indexes keep growing, and the pages never become all-visible.",
            fix=f"Reset {option}. The next vacuum then frees the space for reuse, and REINDEX returns it to the disk.",
            remedy=remedy,
            toast_prefix=False,
            weight=worst.index_bytes,
        )
        yield reports.for_each_table(finding, affected, tables, remedy)
