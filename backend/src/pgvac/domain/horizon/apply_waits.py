"""What the apply workers of a subscription wait for, when they wait for a lock."""

from dataclasses import dataclass

from pgvac.domain.horizon.activity import ActivitySnapshot, Backend, WaitingLock
from pgvac.domain.replication.replication import Subscription


@dataclass(frozen=True)
class ApplyWait:
    lock: WaitingLock
    blocker_pid: int | None
    """The process at the head of the queue, which itself waits for no lock. None for a prepared transaction."""
    blocker: Backend | None


def _head_of_queue(wait: WaitingLock, waits: dict[int, WaitingLock]) -> int | None:
    """Returns None in a deadlock, which the server ends by itself."""
    seen, pending = {wait.pid}, list(wait.blockers)
    for pid in pending:
        if pid not in waits:
            return pid
        if pid not in seen:
            seen.add(pid)
            pending += waits[pid].blockers
    return None


def apply_waits(subscription: Subscription, snapshot: ActivitySnapshot) -> list[ApplyWait]:
    """Lists the longest wait first. Waits of the subscription's workers for each other are left out."""
    waits, backends = {wait.pid: wait for wait in snapshot.waits}, {each.pid: each for each in snapshot.backends}
    workers = {process.pid for process in subscription.processes}
    found = []
    for wait in sorted((waits[pid] for pid in workers if pid in waits), key=lambda wait: wait.since or snapshot.at):
        head = _head_of_queue(wait, waits)
        if head is not None and head not in workers and not workers.issuperset(wait.blockers):
            found.append(ApplyWait(wait, head or None, backends.get(head)))
    return found
