"""Finds a vacuum or an ANALYZE that has been stalled for 15 seconds. `runs/stalls.py` says what a stall is."""

from collections.abc import Iterator
from dataclasses import replace

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import causes
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.lock_releases import release_of
from pgvac.domain.horizon.table_locks import TableLock
from pgvac.domain.words import duration

_MAX_SESSIONS_NAMED = 5


def _possible_pinners(cause: causes.Stalled, server: ServerFacts) -> list[TableLock]:
    """No view shows pins. A pinner has a lock on the table, from a transaction that began before the stall."""
    progress = cause.run.progress
    own_pids = {process.pid for process in (progress.leader, *progress.workers)}
    by_pid = {
        lock.pid: lock
        for lock in server.snapshot.table_locks
        if lock.pid and lock.pid not in own_pids and lock.granted and lock.is_on(progress.table)
        if lock.transaction_at is None or lock.transaction_at <= cause.stall.since
    }
    return list(by_pid.values())


def _with_pinner(finding: Finding, pinners: list[TableLock]) -> Finding:
    if len(pinners) == 1:
        pinner, release = pinners[0], release_of(pinners[0])
        named = f"Only {pinner.label} has had the table open since before then. It is {pinner.state}."
        return replace(
            finding,
            evidence=(*finding.evidence, named),
            fix=f"Have pid {pinner.pid} close its cursor. {release.fix}",
            sql=release.sql,
            clearances=release.clearances,
        )
    if pinners:
        labels = ", ".join(pinner.label for pinner in pinners[:_MAX_SESSIONS_NAMED])
        named = f"{len(pinners)} sessions have had the table open since before then, among them {labels}."
        finding = replace(finding, evidence=(*finding.evidence, named))
    return replace(
        finding,
        fix="Have the session close its cursor, or end its transaction.",
        missing_evidence="The server does not show who pins a page. Each session's own pg_cursors lists its cursors.",
        screen="blockers",
    )


def _with_reason(finding: Finding, cause: causes.Stalled, server: ServerFacts) -> Finding:
    stall = cause.stall
    if stall.blocked_by == "pin":
        return _with_pinner(finding, _possible_pinners(cause, server))
    if stall.blocked_by == "lock":
        blockers = cause.wait.blockers if cause.wait else ()
        labels = ", ".join(f"pid {pid}" if pid else "a prepared transaction" for pid in blockers[:_MAX_SESSIONS_NAMED])
        evidence = (*finding.evidence, f"It waits behind {labels}.") if labels else finding.evidence
        return replace(finding, evidence=evidence, fix="End the transaction that holds the lock.", screen="blockers")
    state = f"Its wait event is {stall.wait_event}." if stall.wait_event else "It has no wait event."
    return replace(
        finding,
        evidence=(*finding.evidence, state),
        ruled_out=("It waits for no lock.", "It waits for no pinned page."),
        missing_evidence=f"The state of process {stall.pid} in the operating system would show a hung disk.",
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected in server.outcomes.of(causes.Stalled):
        if not affected.reported or affected.cause.is_in_lock_chain:
            continue
        cause, stall, progress = affected.cause, affected.cause.stall, affected.cause.run.progress
        facts = next(iter(server.worst_tables(affected)), None)
        label = facts.label if facts else f"relation {progress.table.oid}"
        finding = Finding(
            id=affected.finding_id,
            rule="stalled_vacuum",
            severity="critical" if facts and facts.table.forced else "warning",
            title=f"The {cause.command} of {label} has stalled",
            evidence=(
                f"Pid {stall.pid} has made no progress for {duration(stall.seconds)}, in the phase {progress.phase}.",
                *([cause.reason] if stall.blocked_by else []),
            ),
            consequence="It cannot finish, and its lock keeps other vacuums and DDL from the table.",
            fix="Check the server's storage. If that is sound, cancel the run and start it again.",
            sql=None,
            database=progress.database,
            table=facts.main_table if facts else None,
            weight=stall.seconds,
        )
        yield _with_reason(finding, cause, server)
