"""The subscription or standby that a replication slot belongs to, and why it might not be reading the slot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgvac.domain.replication.replication import Subscription
from pgvac.domain.replication.replication_state import SubscriptionFailure
from pgvac.domain.words import plural

_UNREACHABLE_FIX = "Bring that server back. If it is gone for good, remove it from pgvac and drop the slot."


@dataclass(frozen=True)
class SlotConsumer:
    server_id: str
    label: str
    """For example, "subscription orders on reports"."""
    problem: str
    """Completes `sentence`. It applies only while the slot is inactive."""
    fix: str
    certain: bool = True
    """False if another monitored server fits as well, as the slot's consumer or as the consumer's upstream."""

    @property
    def sentence(self) -> str:
        return f"The slot {'belongs' if self.certain else 'may belong'} to {self.label}, which {self.problem}."


def any_of(consumers: Sequence[SlotConsumer]) -> SlotConsumer:
    """Names every consumer that one slot may belong to."""
    first, *others = consumers
    if not others:
        return first
    label = " or ".join(consumer.label for consumer in consumers)
    fix = "Find out which of them needs the slot, and repair that one. Drop the slot only if none does."
    return replace(first, label=label, problem="use the same slot name", fix=fix, certain=False)


def subscription_consumer(
    server_id: str, server_name: str, reachable: bool, subscription: Subscription, failure: SubscriptionFailure | None
) -> SlotConsumer:
    cause = f" on a key conflict ({', '.join(failure.conflicts)})" if failure and failure.conflicts else ""
    errors = f", and has had {plural(subscription.errors, 'error')}" if subscription.errors else ""
    if not reachable:
        problem, fix = "is on a server that does not answer", _UNREACHABLE_FIX
    elif not subscription.enabled:
        problem = f"is disabled after failing{cause}{errors}" if failure else f"is disabled{errors}"
        fix = "Enable the subscription. If you no longer need it, drop the subscription, which also drops the slot."
    elif failure:
        problem = f"keeps failing{cause}{errors}"
        fix = f"Find the error in the log of {server_name}. Once you fix its cause, the subscription resumes by itself."
    else:
        problem = f"is enabled but not connected{errors}"
        fix = f"Look in the log of {server_name} for why the apply worker stops or cannot connect."
    return SlotConsumer(server_id, f"subscription {subscription.name} on {server_name}", problem, fix)


def standby_consumer(server_id: str, server_name: str, reachable: bool) -> SlotConsumer:
    label = f"standby {server_name}"
    if not reachable:
        return SlotConsumer(server_id, label, "does not answer", _UNREACHABLE_FIX)
    fix = f"Look in the log of {server_name} for why it cannot connect."
    return SlotConsumer(server_id, label, "is running but not connected", fix)
