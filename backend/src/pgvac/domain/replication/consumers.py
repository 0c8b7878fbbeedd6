"""Who a replication slot belongs to, where pgvac watches that server too."""

from dataclasses import dataclass

from pgvac.domain.replication.replication import Subscription
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.words import plural


@dataclass(frozen=True)
class Consumer:
    server_id: str
    label: str
    """Such as "subscription orders on reports"."""
    trouble: str
    """What to say of it while it does not read the slot."""
    fix: str

    @property
    def sentence(self) -> str:
        return f"It belongs to {self.label}, which {self.trouble}."


_AWAY = "Bring that server back. If it is gone for good, remove it from pgvac, and drop the slot."


def of_subscription(
    server_id: str, server_name: str, answers: bool, subscription: Subscription, watch: ReplicationState
) -> Consumer:
    failure, errors = watch.failures.get(subscription.oid), subscription.errors
    cause = f" on a key conflict ({', '.join(failure.conflicts)})" if failure and failure.conflicts else ""
    counted = f", and has had {plural(errors, 'error')}" if errors else ""
    fix = f"The log of {server_name} has the error's message. Mend what it names, and the subscription goes on."
    if not answers:
        trouble, fix = "is on a server that does not answer", _AWAY
    elif not subscription.enabled:
        trouble = f"is disabled{f' after failing{cause}' if failure else ''}{counted}"
        fix = "Enable the subscription. If it is no longer wanted, drop it, which drops the slot too."
    elif failure:
        trouble = f"keeps failing{cause}{counted}"
    else:
        trouble = f"is enabled but not connected{counted}"
        fix = f"The log of {server_name} says why its apply worker stops or cannot connect."
    return Consumer(server_id, f"subscription {subscription.name} on {server_name}", trouble, fix)


def of_standby(server_id: str, server_name: str, answers: bool) -> Consumer:
    label = f"standby {server_name}"
    if not answers:
        return Consumer(server_id, label, "does not answer", _AWAY)
    return Consumer(server_id, label, "is running but not connected", f"The log of {server_name} says why.")
