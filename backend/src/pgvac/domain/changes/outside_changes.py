"""Finds the changes to a table's reloptions that were not made through pgvac."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from pgvac.domain.changes.changes import Change
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.history import Figures

SKEW = timedelta(minutes=1)
"""A change has the console's time, and a point the server's."""


@dataclass(frozen=True)
class OutsideChange:
    """To a table's reloptions, by something other than pgvac."""

    seen_at: datetime
    before: Edits
    after: Edits


def outside_changes(
    own: Sequence[tuple[datetime, Figures]], made: Sequence[Change], skew: timedelta = SKEW
) -> list[OutsideChange]:
    """Newest first. They are the differences between two points that no change `made` by pgvac accounts for."""
    edits = [(change.created_at, edit) for change in made if change.table for edit in change.after.items()]
    found = []
    for (was_at, was), (at, now) in pairwise(own):
        before, after = was.reloptions or {}, now.reloptions or {}
        differing = {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}
        ours = {edit for made_at, edit in edits if was_at - skew <= made_at <= at + skew} if differing else set()
        if theirs := {name: text for name, text in differing.items() if (name, text) not in ours}:
            found.append(OutsideChange(at, {name: before.get(name) for name in theirs}, theirs))
    return found[::-1]
