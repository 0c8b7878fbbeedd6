"""An index of 8 MB or more that was never scanned takes 30% of the vacuums of a table that has had three.

A stock server does not time indexes, so there the share is of the pages. An index that enforces something stays.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, ServerFacts, about
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.slowness import index_costs
from pgvac.domain.words import plural, size

_LEAST_BYTES, _LEAST_SHARE, _LEAST_VACUUMS = 8 << 20, 0.3, 3


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.subjects:
        table = subject.table
        vacuums = table.vacuums.manual_count + table.vacuums.auto_count if table.vacuums else 0
        # Vacuum leaves the indexes alone where no row dies.
        if not subject.alterable or vacuums < _LEAST_VACUUMS or not table.counts or table.counts.dead_made < MANY_ROWS:
            continue
        total_bytes = (table.size_bytes or 0) + sum(index.size_bytes or 0 for index in table.indexes)
        for cost in index_costs(table.indexes, [run for run in subject.runs if run.outcome == "succeeded"]):
            index, size_bytes = cost.index, cost.index.size_bytes or 0
            if index.scans != 0 or index.required or index.attached or size_bytes < _LEAST_BYTES:
                continue
            if (share := size_bytes / total_bytes if cost.share is None else cost.share) < _LEAST_SHARE:
                continue
            measure = "of the pages that vacuum may read" if cost.share is None else "of its last vacuums' time"
            yield about(
                subject,
                "unused_index",
                "advice",
                title=f"Unused index {index.name} dominates the vacuums of {subject.label}",
                evidence=[
                    f"It takes {size(size_bytes)}, and {share:.0%} {measure}.",
                    f"It has had no scan on this server, while the table had {plural(vacuums, 'vacuum')}.",
                ],
                consequence="Every vacuum reads all of it, and every write maintains it.",
                fix="Drop it, if it is not new and no standby or rare report uses it. Standbys count scans apart.",
                remedy=f"DROP INDEX CONCURRENTLY {sql_name(table.schema, index.name)};",
                weight=size_bytes,
                part=f"-{index.oid}",
            )
