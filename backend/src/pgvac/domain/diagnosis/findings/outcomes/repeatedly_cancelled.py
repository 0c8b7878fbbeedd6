"""Finds a table that still needs a vacuum after two or more of its autovacuums in a row were cancelled."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, JobFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.verdicts import why_due
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.words import duration


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tables:
        if not facts.repeatedly_cancelled:
            continue
        cancelled = facts.cancelled_autovacuums
        latest = cancelled[0]
        reason = f" ({latest.record.reason})" if latest.record and latest.record.reason else ""
        only = needs_only(facts.table, server.capabilities.version_num)
        yield table_finding(
            facts,
            "repeatedly_cancelled",
            "warning",
            title=f"Autovacuum of {facts.label} keeps being cancelled",
            evidence=[
                f"The last {len(cancelled)} autovacuums did not finish."
                f" The latest stopped {duration(server.seconds_since(latest.observed_at))} ago{reason}.",
                f"The table is still due for a vacuum: {why_due(facts)}.",
            ],
            consequence="The table is not cleaned until it needs an anti-wraparound vacuum,"
            " which a lock request cannot cancel.",
            fix="Find what keeps locking the table, such as DDL, LOCK TABLE or ANALYZE."
            " Or run a manual VACUUM, which makes those statements wait.",
            # Autovacuum is nearly always running on such a table, so a job that gave way to it would never start.
            remedy=JobFix("vacuum", only=only, cancel_autovacuum=True),
            weight=facts.table.dead_rows or 0,
        )
