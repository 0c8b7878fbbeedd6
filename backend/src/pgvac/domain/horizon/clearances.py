"""A clearance removes something that blocks vacuum: a statement, session, prepared transaction or replication slot.

No clearance can be undone.
"""

from dataclasses import dataclass
from typing import Literal

from pgvac.domain import statements
from pgvac.domain.horizon.activity import Backend

ClearanceAction = Literal["cancel", "terminate", "disconnect", "commit_prepared", "rollback_prepared", "drop_slot"]
"""`terminate` ends a session for the sake of its transaction. `disconnect` also ends one that has none."""

END_IDLE_SESSION = "Ask the session's owner to commit or roll back. Or end the session, which rolls back."
END_STATEMENT = "Let the statement finish, or cancel it."
END_PREPARED = (
    "Ask the transaction manager whether this transaction committed elsewhere. Then commit it or roll it back."
)


@dataclass(frozen=True)
class Clearance:
    action: ClearanceAction
    pid: int | None = None
    name: str | None = None
    """The name of the prepared transaction or replication slot."""
    server_id: str | None = None
    """The standby that has the target. Preview and apply the clearance under that server's path. Null otherwise."""
    server_name: str | None = None

    @property
    def signals_backend(self) -> bool:
        return self.action in ("cancel", "terminate", "disconnect")

    @property
    def summary(self) -> str:
        return {
            "cancel": f"Cancel the statement of pid {self.pid}",
            "terminate": f"End the session of pid {self.pid}",
            "disconnect": f"End the session of pid {self.pid}",
            "commit_prepared": f"Commit prepared transaction {self.name}",
            "rollback_prepared": f"Roll back prepared transaction {self.name}",
            "drop_slot": f"Drop replication slot {self.name}",
        }[self.action]


def signal_sql(backend: Backend | None, cancel: bool) -> str | None:
    """Returns None if the backend's start times are hidden, since the SQL could then hit later work under its pid."""
    if backend and backend.started_at and (began_at := backend.query_at if cancel else backend.transaction_at):
        return statements.script([statements.signal(backend.pid, cancel, backend.started_at, began_at)])
    return None


def prepared_clearances(name: str) -> tuple[Clearance, ...]:
    return Clearance("commit_prepared", name=name), Clearance("rollback_prepared", name=name)


def prepared_sql(name: str) -> str:
    # Both statements are commented out, so that pasting the whole text does not choose an outcome.
    choices = (f"-- {statements.finish_prepared(name, commit)};" for commit in (True, False))
    return "\n".join(["-- Run one of these, as the role that prepared the transaction:", *choices])
