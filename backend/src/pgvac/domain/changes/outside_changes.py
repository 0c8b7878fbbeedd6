"""Finds the changes to a table's reloptions that were not made through pgvac."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from pgvac.domain.changes.changes import Change
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.history import Figures

CLOCK_SKEW = timedelta(minutes=1)
"""The allowance for clock skew. A change is timed by the console's clock, and a table's history by the server's."""


@dataclass(frozen=True)
class OutsideChange:
    seen_at: datetime
    """When pgvac first read the new values."""
    before: Edits
    after: Edits


def outside_changes(
    history: Sequence[tuple[datetime, Figures]], pgvac_changes: Sequence[Change], skew: timedelta = CLOCK_SKEW
) -> list[OutsideChange]:
    """Returns the differences between neighbouring readings that none of `pgvac_changes` explains, newest first."""
    edits = [(change.created_at, edit) for change in pgvac_changes if change.table for edit in change.after.items()]
    outside = []
    for (earlier_at, earlier), (later_at, later) in pairwise(history):
        before, after = earlier.reloptions or {}, later.reloptions or {}
        if before == after:
            continue
        explained = {edit for made_at, edit in edits if earlier_at - skew <= made_at <= later_at + skew}
        differing = {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
        if unexplained := {name: text for name, text in differing.items() if (name, text) not in explained}:
            outside.append(OutsideChange(later_at, {name: before.get(name) for name in unexplained}, unexplained))
    return outside[::-1]
