"""Which monitored servers replicate from which."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ServerRef:
    id: str
    name: str
