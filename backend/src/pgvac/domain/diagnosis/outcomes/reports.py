"""What the rules that report outcomes have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from pgvac.domain.diagnosis.finding import Finding, JobFix, Severity, remedy_sql, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing
from pgvac.domain.diagnosis.outcomes.causes import Cause, Command
from pgvac.domain.diagnosis.outcomes.results import Affected
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon.table_locks import MAX_TABLE_LOCKS
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.affected_tables import needs_only
from pgvac.domain.words import duration

C = TypeVar("C", bound=Cause)
UNCLEANED = "Dead rows are not removed and old rows are not frozen, so bloat grows and the XID age keeps rising."
UNANALYZED = "The planner misjudges how many rows a query returns, and may choose slow plans."


def reported(server: ServerFacts, kind: type[C]) -> Iterator[tuple[Affected[C], list[TableFacts]]]:
    """Yields each cause of this kind that is a finding, with the facts of its worst tables."""
    for affected in server.outcomes.of(kind):
        # A sweep may have dropped them all since the outcomes were checked.
        if affected.reported and (tables := server.worst_tables(affected)):
            yield affected, tables


def job_on(facts: TableFacts, server: ServerFacts, command: Command) -> JobFix:
    """Autovacuum is often running on such a table, so a job that gave way to it might never start."""
    return JobFix(command, only=needs_only(facts.table, server.capabilities.version_num), cancel_autovacuum=True)


def for_each_table(
    finding: Finding, affected: Affected[Cause], tables: Sequence[TableFacts], remedy: Edits | JobFix
) -> Finding:
    """Extends a finding about a cause's worst table to all of them. They are in one database, and have one remedy."""
    scripts = dict.fromkeys(remedy_sql(facts, remedy) for facts in tables)
    return replace(finding, id=affected.finding_id, sql="\n".join(scripts), fix_each_table=len(affected.table_ids) > 1)


def _ruled_out_for_waiting(server: ServerFacts) -> tuple[str, ...]:
    """Lists the checks that a waiting table has passed if it has no known cause."""
    checked = [
        "Autovacuum is not turned off.",
        "No other database is so old that it takes every autovacuum worker.",
    ]
    if len(server.snapshot.table_locks) < MAX_TABLE_LOCKS:
        checked.append("No session or prepared transaction held a conflicting lock when pgvac last looked.")
    if server.capabilities.sees_all_activity:
        checked.append("The autovacuum workers are not all busy.")
    return tuple(checked)


def _how_to_see_the_error(command: Command) -> str:
    return (
        f'The server\'s log would show an ERROR with the context "automatic {command} of table".'
        f" A manual {command.upper()} will most likely end in the same error."
    )


def _sign_of_life(server: ServerFacts, tables: Sequence[TableFacts]) -> str | None:
    """Returns a sentence if autovacuum has worked on another table since these became due."""
    since = min((facts.due_since for facts in tables if facts.due_since), default=None)
    times = (
        counters.last_auto_at
        for facts in server.tables
        for counters in (facts.table.vacuums, facts.table.analyzes)
        if counters and counters.last_auto_at
    )
    if not since or (latest := max(times, default=since)) <= since:
        return None
    return f"Autovacuum is running: it finished other work {duration(server.seconds_since(latest))} ago."


def overdue_findings(server: ServerFacts, command: Command, severity: Severity) -> Iterator[Finding]:
    for affected, tables in reported(server, causes.Overdue):
        if affected.cause.command != command:
            continue
        worst, work = tables[0], "vacuum" if command == "vacuum" else "ANALYZE"
        finding = table_finding(
            worst,
            f"overdue_{command}",
            severity,
            title=f"No {work} of {listing.subject(tables, affected)} finishes, and it may be failing",
            evidence=[
                f"Autovacuum has been due on {worst.label} for at least {duration(worst.due_for_s)}:"
                f" {listing.why_waiting(worst, command)}.",
                f"It should come every {duration(server.snapshot.limits.naptime_s)}."
                " An attempt that ends in an error can be too brief for pgvac to see.",
            ],
            consequence=UNCLEANED if command == "vacuum" else UNANALYZED,
            fix=f"Run {command.upper()} on {worst.label}. It either does the work or shows the error.",
            remedy=job_on(worst, server, command),
            weight=affected.dead_rows,
        )
        ruled_out, missing = _ruled_out_for_waiting(server), _how_to_see_the_error(command)
        if sign_of_life := _sign_of_life(server, tables):
            ruled_out += (sign_of_life,)
        else:
            missing += (
                " If it succeeds, the autovacuum launcher may be unable to start workers, which the log shows too."
            )
        yield replace(finding, id=affected.finding_id, ruled_out=ruled_out, missing_evidence=missing)


def failure_evidence(cause: causes.Failing, facts: TableFacts, server: ServerFacts) -> list[str]:
    run = cause.failed or cause.latest
    ago = duration(server.seconds_since(run.observed_at))
    if cause.error:
        attempt = f"An attempt on {facts.label} ended {ago} ago in an error: {cause.error}."
    else:
        attempt = (
            f"Autovacuum keeps starting on {facts.label}, and the statistics count none of these runs as finished."
            f" The latest stopped {ago} ago, in the phase {run.progress.phase}. Each ends in an error or is cancelled."
        )
    if isinstance(cause, causes.Damaged):
        return [
            attempt,
            "No vacuum of it has finished since. After a repair, a VACUUM that finishes ends this finding.",
        ]
    return [attempt, f"The table is still due: {listing.why_waiting(facts, cause.command)}."]


def with_failure_unknown(finding: Finding, cause: causes.Failing) -> Finding:
    """Adds what was checked, unless the error is known."""
    if cause.error:
        return finding
    ruled_out = "Autovacuum does come to the table.", "pgvac saw no session wait for its lock, though it can miss one."
    return replace(finding, ruled_out=ruled_out, missing_evidence=_how_to_see_the_error(cause.command))
