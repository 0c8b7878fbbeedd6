"""Finds a table on which sessions waited, within the last day, while a vacuum truncated the empty pages at its end."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.words import duration, plural


def find(server: ServerFacts) -> Iterator[Finding]:
    for truncation in server.activity.truncations:
        facts = server.find_table(str(truncation.table))
        if facts and facts.alterable and facts.option("vacuum_truncate"):
            yield table_finding(
                facts,
                "blocked_by_truncation",
                "warning",
                title=f"Vacuum blocks queries on {facts.label} while it truncates the table",
                evidence=[
                    f"Up to {plural(truncation.blocked_sessions, 'session')} waited while a vacuum removed the empty"
                    f" pages at the table's end, most recently {duration(server.seconds_since(truncation.at))} ago."
                ],
                consequence="Truncation takes an ACCESS EXCLUSIVE lock, which also stalls or cancels standby queries.",
                fix="Turn vacuum_truncate off for the table. Empty pages are then reused, but the file cannot shrink.",
                remedy={"vacuum_truncate": "false"},
                weight=truncation.blocked_sessions,
            )
