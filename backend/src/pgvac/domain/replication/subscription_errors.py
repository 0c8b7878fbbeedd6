"""Follows a subscription's error counts and its apply worker from sample to sample, to tell whether it is failing."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pgvac.domain.replication.replication import ReplicationSample, Subscription

SubscriptionTrouble = Literal["failing", "copy_failing", "disabled_by_error", "stopped"]
# The server restarts a failed worker after wal_retrieve_retry_interval. Three intervals cover a late restart.
_RETRIES, _MIN_QUIET_S = 3, 15.0
_MIN_ERRORS, _MIN_STOPPED_S = 2, 2.0


@dataclass(frozen=True)
class SubscriptionHistory:
    stopped_since: datetime | None = None
    """Since this time the subscription has been enabled, and no apply worker has survived two samples."""
    recent_errors: int = 0
    """The errors that have followed each other without a long pause, up to `last_error_at`."""
    last_error_at: datetime | None = None
    last_error_in_copy: bool = False


def quiet_after_s(sample: ReplicationSample) -> float:
    """A worker that keeps failing fails again within this time."""
    return max(_RETRIES * sample.retry_interval_s, _MIN_QUIET_S)


def next_history(
    history: SubscriptionHistory, before: Subscription, after: Subscription, sample: ReplicationSample
) -> SubscriptionHistory:
    survived = after.leader_pid is not None and after.leader_pid == before.leader_pid
    stopped_since = (history.stopped_since or sample.at) if after.enabled and not survived else None
    if after.errors > before.errors:
        in_copy = after.apply_errors == before.apply_errors
        return SubscriptionHistory(
            stopped_since, history.recent_errors + after.errors - before.errors, sample.at, in_copy
        )
    if history.last_error_at and (sample.at - history.last_error_at).total_seconds() < quiet_after_s(sample):
        return replace(history, stopped_since=stopped_since)
    return SubscriptionHistory(stopped_since)


def trouble_of(subscription: Subscription, history: SubscriptionHistory, at: datetime) -> SubscriptionTrouble | None:
    """A failure to connect counts as no error on most versions, and before 15 nothing does. That is `stopped`."""
    if not subscription.enabled:
        return "disabled_by_error" if subscription.disables_on_error and subscription.errors else None
    if history.recent_errors >= _MIN_ERRORS:
        return "copy_failing" if history.last_error_in_copy else "failing"
    if history.stopped_since and (at - history.stopped_since).total_seconds() >= _MIN_STOPPED_S:
        return "stopped"
    return None
