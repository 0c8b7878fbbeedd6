"""Finds a subscription whose apply worker has waited 10 seconds for a lock on a table or a row."""

from collections.abc import Iterator
from typing import NamedTuple

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.apply_waits import ApplyWait, apply_waits
from pgvac.domain.horizon.clearances import Clearance, signal_sql
from pgvac.domain.words import duration

_MIN_WAIT_S = 10


class _Fix(NamedTuple):
    text: str
    sql: str | None = None
    clearances: tuple[Clearance, ...] = ()


def _blocker_label(wait: ApplyWait) -> str:
    if wait.blocker_pid is None:
        return "a prepared transaction"
    application = wait.blocker.application if wait.blocker else None
    return f"pid {wait.blocker_pid}" + (f" ({application})" if application else "")


def _fix(wait: ApplyWait) -> _Fix:
    blocker = wait.blocker
    if wait.blocker_pid is None:
        return _Fix("Find the transaction on the Blockers screen, and commit it or roll it back.")
    if blocker is None or blocker.type != "client backend":
        return _Fix(f"Wait for pid {wait.blocker_pid} to finish. Apply then goes on by itself.")
    if blocker.is_idle:
        text = "That session is idle in a transaction. Ask its owner to finish, or end the session, which rolls back."
        return _Fix(text, signal_sql(blocker, cancel=False), (Clearance("terminate", blocker.pid),))
    text = f"Wait for the statement of pid {blocker.pid} to finish, or cancel it."
    return _Fix(text, signal_sql(blocker, cancel=True), (Clearance("cancel", blocker.pid),))


def find(server: ServerFacts) -> Iterator[Finding]:
    for subscription in server.replication.sample.subscriptions if server.replication else ():
        wait = next(iter(apply_waits(subscription, server.snapshot)), None)
        if not (wait and wait.lock.since) or (waited_s := server.seconds_since(wait.lock.since)) < _MIN_WAIT_S:
            continue
        facts, fix = server.find_table(str(wait.lock.table)), _fix(wait)
        wanted = f"{wait.lock.mode} on {facts.label if facts else 'a table'}" if wait.lock.table else "a row's lock"
        evidence = [f"Its apply worker, pid {wait.lock.pid}, has waited {duration(waited_s)} for {wanted}."]
        if wait.blocker and wait.blocker.role and wait.blocker.state:
            evidence.append(f"Pid {wait.blocker_pid} is a session of {wait.blocker.role}, and is {wait.blocker.state}.")
        yield Finding(
            id=f"blocked_apply-{subscription.oid}",
            rule="blocked_apply",
            severity="warning",
            title=f"Subscription {subscription.name} waits for a lock behind {_blocker_label(wait)}",
            evidence=tuple(evidence),
            consequence="No later change is applied. Meanwhile the publisher keeps WAL, and cannot clean its catalogs.",
            fix=fix.text,
            sql=fix.sql,
            clearances=fix.clearances,
            database=subscription.database,
            table=facts.main_table if facts else None,
            screen="replication",
            weight=waited_s,
        )
