"""A policy keeps reloptions in force on a set of tables."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Reason
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.selections import Selection
from pgvac.domain.tables.tables import Database, Table, TableRef

MOST_DRIFT_LISTED = 100
Claims = dict[tuple[str, str], Reason]
"""By table id and option: why a policy has to leave it alone."""


@dataclass(frozen=True)
class Drift:
    table: TableRef
    database: str
    found: Edits
    wanted: Edits
    why: Reason | None
    """Why it is left so. Null where the policy only reports, or has yet to get to it."""


@dataclass(frozen=True)
class Compliance:
    checked_at: datetime
    covered: int
    drifted: int
    drift: tuple[Drift, ...]
    """The first 100."""


@dataclass(frozen=True)
class Policy:
    id: str
    server_id: str
    name: str
    selection: Selection
    edits: Edits
    """Null keeps an option unset."""
    enforce: bool
    """Otherwise it only reports."""
    created_by: str
    created_at: datetime
    compliance: Compliance | None = None
    configured: bool = False
    """It comes from the configuration file."""


def drift_of(policy: Policy, covered: Iterable[tuple[Table, Database]], claims: Claims) -> list[Drift]:
    """A table with options that may be set and others that may not gives one of each."""
    found = []
    for table, database in covered:
        ref = table.ref
        edits = policy.edits if table.toast_oid else reloptions.without_toast(policy.edits)
        by_reason: dict[Reason | None, Edits] = {}
        for name, text in reloptions.only_differences(edits, table.reloptions).items():
            by_reason.setdefault(claims.get((ref.id, name)), {})[name] = text
        for why, wanted in by_reason.items():
            found.append(Drift(ref, database.name, {name: table.reloptions.get(name) for name in wanted}, wanted, why))
    return found


def claims_of(policy: Policy, table_ids: Collection[str]) -> Claims:
    """Of two that disagree the older wins, or they would set the value back and forth."""
    why = Reason(f'The older policy "{policy.name}" sets it too.', "Narrow one of them.")
    return {(table_id, name): why for table_id in table_ids for name in policy.edits} if policy.enforce else {}


def passing_claims(expiring: Iterable[Change], covered: Iterable[tuple[Table, Database]]) -> Claims:
    """Not once someone has set a third value. The old one may only mean that no sweep has seen the change yet."""
    found = {str(table.key): table.reloptions for table, _ in covered}
    return {
        (change.table.id, name): Reason(f"{change.actor} has changed it for a while.", "That change will expire.")
        for change in expiring
        if change.table and change.table.id in found
        for name in change.expiring
        if name not in change.expiry_progress.edited
        and found[change.table.id].get(name) in (change.after[name], change.before[name])
    }
