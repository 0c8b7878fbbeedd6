"""A change request: who asks for a change, how long it may wait for its lock, and when it expires."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Invalid

# An autovacuum that has been cancelled needs a moment to release its lock.
_CANCEL_GRACE_MS = 4000
_MAX_EXPIRY = timedelta(days=366)


@dataclass(frozen=True)
class LockWait:
    cancel_autovacuum: bool = False
    lock_timeout_ms: int | None = None

    def timeout_ms(self, deadlock_timeout_ms: int) -> int:
        """Returns the lock_timeout to use. A wait that reaches deadlock_timeout cancels the autovacuum in its way."""
        if self.cancel_autovacuum:
            return self.lock_timeout_ms or deadlock_timeout_ms + _CANCEL_GRACE_MS
        if self.lock_timeout_ms and self.lock_timeout_ms >= deadlock_timeout_ms:
            raise Invalid(
                f"Waiting {self.lock_timeout_ms} ms for the lock would cancel an autovacuum that holds it.",
                f"Stay under deadlock_timeout ({deadlock_timeout_ms} ms), or allow the change to cancel autovacuum.",
                field="lock_timeout_ms",
            )
        return self.lock_timeout_ms or max(deadlock_timeout_ms // 2, 1)


@dataclass(frozen=True)
class ChangeRequest:
    actor: str
    lock_wait: LockWait = LockWait()
    expires_at: datetime | None = None
    batch_id: str | None = None
    undoes: Change | None = None
    change_id: str | None = None
    """The id to give a change of the server's settings, if the caller must know it before the change is sent."""

    def require_valid_expiry(self, now: datetime) -> None:
        if self.expires_at and not now < self.expires_at <= now + _MAX_EXPIRY:
            raise Invalid(
                "A change must expire in the future, and within a year.", "Choose another time.", field="expires_at"
            )
