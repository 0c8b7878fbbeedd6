"""Finds a subscription that applies nothing, or cannot finish copying a table.

It fires when any of these is true:
- It has had two errors in a row, the second within three wal_retrieve_retry_interval of the first.
- It has had errors, and has no apply worker. This needs only two samples, so `pgvac check` sees it too.
- It has had no apply worker for five autovacuum_naptime intervals, as when it cannot connect.
- It has had an error and is disabled, with disable_on_error set.
"""

from collections.abc import Iterator

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.quoting import quoted
from pgvac.domain.replication.replication import Subscription
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.replication.subscription_errors import SubscriptionTrouble, quiet_after_s
from pgvac.domain.words import duration, plural

_TITLES: dict[SubscriptionTrouble, str] = {
    "failing": "keeps failing",
    "copy_failing": "keeps failing to copy a table",
    "disabled_by_error": "is disabled, and has had an error",
    "stopped": "has no apply worker",
}


def _stopped_s(subscription: Subscription, replication: ReplicationState) -> float | None:
    history = replication.histories.get(subscription.oid)
    return (
        (replication.sample.at - history.stopped_since).total_seconds() if history and history.stopped_since else None
    )


def _evidence(subscription: Subscription, replication: ReplicationState) -> Iterator[str]:
    if subscription.errors:
        in_copies = f", {subscription.sync_errors:,} of them while copying" if subscription.sync_errors else ""
        yield f"It has failed {plural(subscription.errors, 'time')} since its statistics were reset{in_copies}."
    elif subscription.apply_errors is None:
        yield "This server does not count a subscription's errors. PostgreSQL 15 and later do."
    if conflicts := [f"{kind} ({count:,})" for kind, count in subscription.key_conflicts.items() if count]:
        yield f"Rows from the publisher have conflicted with a unique key here: {', '.join(conflicts)}."
    if stopped_s := _stopped_s(subscription, replication):
        yield f"No apply worker has kept running for at least {duration(stopped_s)}."


def _fix(subscription: Subscription, trouble: SubscriptionTrouble, replication: ReplicationState) -> str:
    failure = replication.failures.get(subscription.oid)
    if failure and failure.conflicts:
        repair = "Delete or change the local row whose key this server's log gives."
    elif trouble == "stopped":
        repair = (
            "Look in this server's log for the error. If there is none, check that the publisher can be reached, and"
            " that max_logical_replication_workers leaves a worker free."
        )
    else:
        repair = "Find the error in this server's log, and remove its cause."
    then = "Then enable the subscription." if trouble == "disabled_by_error" else "It then resumes by itself."
    return f"{repair} {then}"


def find(server: ServerFacts) -> Iterator[Finding]:
    if (replication := server.replication) is None:
        return
    min_stopped_s = max(server.persistent_after_s, quiet_after_s(replication.sample))
    for subscription in replication.sample.subscriptions:
        if (trouble := replication.trouble_of(subscription)) is None:
            continue
        is_brief = (_stopped_s(subscription, replication) or 0) < min_stopped_s
        if trouble == "stopped" and is_brief and not subscription.apply_errors:
            continue
        enable = statements.script([f"ALTER SUBSCRIPTION {quoted(subscription.name)} ENABLE"])
        yield Finding(
            id=f"failing_subscription-{subscription.oid}",
            rule="failing_subscription",
            severity="warning",
            title=f"Subscription {subscription.name} {_TITLES[trouble]}",
            evidence=tuple(_evidence(subscription, replication)),
            consequence="That table stays empty, and each attempt copies it again."
            if trouble == "copy_failing"
            else "No later change is applied. Meanwhile the publisher keeps WAL, and cannot clean its catalogs.",
            fix=_fix(subscription, trouble, replication),
            sql=enable if trouble == "disabled_by_error" else None,
            database=subscription.database,
            screen="replication",
            weight=subscription.errors,
        )
