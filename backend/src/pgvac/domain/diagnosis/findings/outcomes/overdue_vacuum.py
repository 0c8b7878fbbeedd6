"""Finds tables that have been due for a vacuum for five autovacuum_naptime intervals, with no known cause.

It is critical, because what remains is a vacuum that fails too soon to be seen, or an autovacuum that does not run.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import reports
from pgvac.domain.diagnosis.server_facts import ServerFacts


def find(server: ServerFacts) -> Iterator[Finding]:
    return reports.overdue_findings(server, "vacuum", "critical")
