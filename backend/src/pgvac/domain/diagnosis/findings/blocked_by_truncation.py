"""Within the last day, sessions were seen waiting while a vacuum gave back the empty end of a table."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts, about
from pgvac.domain.words import plural, span


def find(facts: ServerFacts) -> Iterator[Finding]:
    subjects = {subject.table.key: subject for subject in facts.subjects}
    for seen in facts.watch.truncations:
        subject = subjects.get(seen.table)
        if subject and subject.alterable and subject.option("vacuum_truncate"):
            yield about(
                subject,
                "blocked_by_truncation",
                "warning",
                title=f"Vacuum blocks queries on {subject.label} while it truncates",
                evidence=[
                    f"Up to {plural(seen.victims, 'session')} waited for it, last {span(facts.since(seen.at))} ago."
                ],
                consequence="Truncating takes an exclusive lock, which also stalls or cancels queries on standbys.",
                fix="Turn it off. The empty end is then reused, and not given back to the disk.",
                remedy={"vacuum_truncate": "false"},
                weight=seen.victims,
            )
