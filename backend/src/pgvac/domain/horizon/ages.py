"""XID and multixact ages, and the limits at which they start an anti-wraparound vacuum."""

from dataclasses import dataclass
from typing import Protocol

from pgvac.domain.horizon.activity import ActivitySnapshot


class Aged(Protocol):
    """A database, a relation or a pair of ages."""

    @property
    def xid_age(self) -> int: ...

    @property
    def multixact_age(self) -> int: ...


@dataclass(frozen=True)
class Ages:
    xid_age: int
    multixact_age: int


def is_older(aged: Aged, limits: Aged) -> bool:
    return aged.xid_age > limits.xid_age or aged.multixact_age > limits.multixact_age


def highest_ages(*aged: Aged) -> Ages:
    return Ages(max(item.xid_age for item in aged), max(item.multixact_age for item in aged))


def freeze_max_ages(snapshot: ActivitySnapshot) -> Ages:
    """Returns the ages that start an anti-wraparound vacuum. The multixact age is lower while member space is short."""
    ceiling, limit = snapshot.multixact_ceiling, snapshot.limits.multixact_freeze_max_age
    return Ages(snapshot.limits.freeze_max_age, limit if ceiling is None else min(ceiling, limit))
