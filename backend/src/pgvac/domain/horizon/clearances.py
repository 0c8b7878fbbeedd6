"""Getting something out of vacuum's way. None of it can be undone."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["cancel", "terminate", "commit_prepared", "rollback_prepared", "drop_slot"]
OF_BACKENDS = ("cancel", "terminate")


@dataclass(frozen=True)
class Clearance:
    action: Action
    pid: int | None = None
    name: str | None = None
    """Of the prepared transaction or the slot."""

    @property
    def summary(self) -> str:
        return {
            "cancel": f"Cancel the statement of pid {self.pid}",
            "terminate": f"End the session of pid {self.pid}",
            "commit_prepared": f"Commit prepared transaction {self.name}",
            "rollback_prepared": f"Roll back prepared transaction {self.name}",
            "drop_slot": f"Drop replication slot {self.name}",
        }[self.action]
