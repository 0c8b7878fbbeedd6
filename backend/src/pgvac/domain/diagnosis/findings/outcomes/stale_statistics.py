"""Finds tables that need an ANALYZE which autovacuum will not run.

It fires when any of these is true:
- A table of 10,000 rows has lost its cumulative statistics.
- A table with autovacuum off has 10,000 changes, which are twice its analyze threshold.
- A partitioned table of 10,000 rows was never analyzed, or has grown or shrunk by more than a fifth since it was.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, JobFix, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.tables.needs import StatisticsProblem

_REASONS: dict[StatisticsProblem, str] = {
    "lost": "Autovacuum does not know of the rows that died before then, so it starts late.",
    "partitioned": "Autovacuum analyzes only the partitions of a partitioned table.",
    "autovacuum_off": "Autovacuum is turned off for such a table.",
}


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.StaleStatistics):
        worst, problem = tables[0], affected.cause.problem
        # One job has one set of options, and ONLY would leave out the inherited statistics of some.
        remedy = JobFix(
            "analyze", only=all(needs_only(facts.table, server.capabilities.version_num) for facts in tables)
        )
        finding = table_finding(
            worst,
            "stale_statistics",
            "advice",
            title=f"The statistics of {listing.subject(tables, affected)} are stale",
            evidence=[f"An ANALYZE of {worst.label} is needed: {listing.why_stale(worst)}.", _REASONS[problem]],
            consequence=reports.UNANALYZED,
            fix="Run ANALYZE." if problem == "lost" else "Run ANALYZE now, and on a schedule.",
            remedy=remedy,
            weight=worst.table.rows or 0,
        )
        yield reports.for_each_table(finding, affected, tables, remedy)
