"""Finds tables that are due, and that autovacuum skips because of a lock.

It fires once a table has waited for five autovacuum_naptime intervals, or the lock has been held for as long.
"""

from collections.abc import Iterator
from dataclasses import replace

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.lock_releases import release_of
from pgvac.domain.horizon.table_locks import TableLock
from pgvac.domain.words import capitalized, duration


def _holder_evidence(lock: TableLock, server: ServerFacts) -> str:
    sentences = [f"{capitalized(lock.description)}, which conflicts with vacuum and ANALYZE."]
    if lock.pid is None and lock.since:
        sentences.append(f"Role {lock.role} prepared it {duration(server.seconds_since(lock.since))} ago.")
    elif lock.transaction_at:
        open_for = duration(server.seconds_since(lock.transaction_at))
        sentences.append(
            f"The session, of role {lock.role}, is {lock.state}, and its transaction began {open_for} ago."
        )
    return " ".join(sentences)


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.Locked):
        worst, lock, subject = tables[0], affected.cause.lock, listing.subject(tables, affected)
        due = f"Autovacuum is due on {worst.label}: {listing.why_waiting(worst)}."
        finding = Finding(
            id=affected.finding_id,
            rule="locked_table",
            severity="critical" if worst.table.forced else "warning",
            title=f"Autovacuum keeps skipping {subject} because of locks",
            evidence=("Autovacuum has reported that it could not get its lock.", due),
            consequence=reports.UNCLEANED if worst.table.needs_vacuum else reports.UNANALYZED,
            fix="Find what keeps locking the table, such as DDL, LOCK TABLE or REFRESH MATERIALIZED VIEW.",
            sql=None,
            database=worst.database,
            table=worst.main_table if len(affected.table_ids) == 1 else None,
            missing_evidence="No lock was held when pgvac last looked, so each is brief."
            " With log_statement = ddl, the server's log would show most such statements.",
            weight=affected.dead_rows,
        )
        if lock:
            release = release_of(lock)
            finding = replace(
                finding,
                title=f"{capitalized(lock.label)} locks autovacuum out of {subject}",
                evidence=(_holder_evidence(lock, server), due),
                fix=release.fix,
                sql=release.sql,
                clearances=release.clearances,
                missing_evidence=None,
            )
        yield finding
