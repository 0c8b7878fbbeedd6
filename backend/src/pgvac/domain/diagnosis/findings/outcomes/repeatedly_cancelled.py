"""Finds a table that is still due after two or more of its autovacuums in a row were cancelled."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.words import duration


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, [facts] in reports.reported(server, causes.Cancelled):
        cancelled, request = affected.cause.runs, affected.cause.request
        latest = cancelled[0]
        reason = f" ({latest.record.reason})" if latest.record and latest.record.reason else ""
        evidence = [
            f"The last {len(cancelled)} autovacuums did not finish."
            f" The latest stopped {duration(server.seconds_since(latest.observed_at))} ago{reason}.",
            f"The table is still due: {listing.why_waiting(facts)}.",
        ]
        if request:
            evidence.append(
                f"{duration(server.seconds_since(request.at))} ago, {request.description} during one of them."
            )
        yield table_finding(
            facts,
            "repeatedly_cancelled",
            "warning",
            title=f"Autovacuum of {facts.label} keeps being cancelled",
            evidence=evidence,
            consequence="The table is not cleaned until it needs an anti-wraparound vacuum,"
            " which a lock request cannot cancel.",
            fix="Find what keeps locking the table, such as DDL, LOCK TABLE or ANALYZE."
            " Or run the command by hand, which makes those statements wait.",
            remedy=reports.job_on(facts, server, "vacuum" if facts.table.needs_vacuum else "analyze"),
            weight=affected.dead_rows,
        )
