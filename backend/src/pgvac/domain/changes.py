"""The audit row of a change to a server. It is stored before the change is sent."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pgvac.domain.problems import Reason
from pgvac.domain.reloptions import Edits
from pgvac.domain.tables import TableRef

ChangeKind = Literal["reloptions", "settings", "throttle", "extension"]
ChangeState = Literal["unconfirmed", "applied", "unchanged", "failed"]
"""It stays `unconfirmed` if the console or the connection died before the server answered."""


@dataclass(frozen=True, kw_only=True)
class Change:
    id: str
    server_id: str
    kind: ChangeKind
    database: str | None
    table: TableRef | None
    run_id: str | None
    actor: str
    created_at: datetime
    state: ChangeState
    sql: str | None
    before: Edits
    after: Edits
    error: Reason | None
    may_cancel_autovacuum: bool
    undoes: str | None
