"""Finds tables whose automatic ANALYZE ends in an error, or keeps ending unfinished, as `failing_vacuum` does."""

from collections.abc import Iterator
from dataclasses import replace

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.Failing):
        cause, worst, subject = affected.cause, tables[0], listing.subject(tables, affected)
        if cause.command != "analyze":
            continue
        if cause.error:
            title = f"ANALYZE of {subject} fails"
            fix = "Remove the cause, often a function in an index or in extended statistics. Then run ANALYZE."
        else:
            title = f"ANALYZE of {subject} never finishes, and may be failing"
            fix = f"Run an ANALYZE of {worst.label}. It either refreshes the statistics or shows the error."
        finding = table_finding(
            worst,
            "failing_analyze",
            "warning",
            title=title,
            evidence=reports.failure_evidence(cause, worst, server),
            consequence=reports.UNANALYZED,
            fix=fix,
            remedy=reports.job_on(worst, server, "analyze"),
            weight=worst.table.rows or 0,
        )
        yield reports.with_failure_unknown(replace(finding, id=affected.finding_id), cause)
