"""When each value of a temporary change ends, and what ends it early."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.changes.changes import Change
from pgvac.domain.problems import Reason
from pgvac.domain.settings.reloptions import Edits

_LATE_AFTER = timedelta(minutes=1)
RETURNED = Reason(
    "It had ended, and its value is back after a restore, a restart or a switchover.",
    "Undo it to put back the old value, or keep it if someone has set this one on purpose.",
)


@dataclass(frozen=True)
class Due:
    change: Change
    names: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """The due values of a change, set against the server's."""

    revert: Edits
    """The old values of those that are still as the change left them."""
    back: tuple[str, ...]
    edited: tuple[str, ...]

    @property
    def note(self) -> str | None:
        notes = [f"Already as before: {', '.join(self.back)}."] if self.back else []
        return " ".join([*notes, edited_since(self.edited).detail] if self.edited else notes) or None


def edited_since(names: Iterable[str]) -> Reason:
    return Reason(
        f"Someone has changed {', '.join(names)} since, so pgvac left that as it is.",
        "Keep the change to accept the present value, or set the value that you want.",
    )


def _places(change: Change) -> set[object]:
    """A restore gives a chunk another id than the one in its hypertable's row, so chunks go by name too."""
    named = {(change.database, chunk.table.schema, chunk.table.name) for chunk in change.chunks}
    return {change.table and change.table.id, *named, *(chunk.table.id for chunk in change.chunks)}


def due_values(expiring: Sequence[Change], now: datetime) -> list[Due]:
    """Takes them newest first, the order in which changes to one value are undone."""
    due, overwritten = [], set[tuple[object, str]]()
    for change in expiring:
        table = change.table
        own = (table.id, (change.database, table.schema, table.name)) if table else (None,)
        names = tuple(name for name in change.expiring if not any((place, name) in overwritten for place in own))
        if names and change.expires_at and change.expires_at <= now:
            due.append(Due(change, names))
        overwritten |= {(place, name) for place in _places(change) for name in change.expiring}
    return due


def late(expiring: Sequence[Change], now: datetime) -> list[Due]:
    """An attempt at each has failed, or none has been made for a minute."""
    return [
        due
        for due in due_values(expiring, now)
        if due.change.expiry_progress.error or now - (due.change.expires_at or now) > _LATE_AFTER
    ]


def compare(due: Due, holds: Callable[[str, str | None], bool]) -> Comparison:
    """`holds` tells whether the server has that value for that name."""
    change = due.change
    back = tuple(name for name in due.names if holds(name, change.before[name]))
    left_alone = due.names if change.expiry_progress.returned else change.expiry_progress.edited
    revert = {
        name: change.before[name]
        for name in due.names
        if name not in (*back, *left_alone) and holds(name, change.after[name])
    }
    return Comparison(revert, back, tuple(name for name in due.names if name not in (*back, *revert)))


def ended(change: Change, names: Collection[str]) -> Change:
    """The change, once the expiry of those values is over."""
    progress = change.expiry_progress
    over = (*progress.ended, *(name for name in change.expiring if name in names))
    change = replace(change, expiry_progress=replace(progress, ended=over))
    return change if change.expiring else without_expiry(change)


def without_expiry(change: Change) -> Change:
    return replace(change, expires_at=None, expiry_progress=replace(change.expiry_progress, error=None))


def made_permanent(others: Iterable[Change], names: Collection[str], undone: Change | None) -> list[Change]:
    """The temporary changes that a permanent write of these values ends, in whole or in part.

    Undoing a temporary change brings back the one under it, which still has to end.
    """
    since = undone.created_at if undone and (undone.expires_at or undone.expiry_progress.ended) else None
    return [
        ended(other, names)
        for other in others
        if (since is None or other.created_at > since) and any(name in names for name in other.expiring)
    ]


def prolonged(others: Iterable[Change], names: Collection[str]) -> list[Change]:
    """Of `others`, newest first, those all of whose values are asked for again. They take the new request's time."""
    found, free = [], set(names)
    for other in others:
        if free.issuperset(other.expiring) and not (other.expiry_progress.edited or other.expiry_progress.returned):
            found.append(other)
        free -= set(other.expiring)
    return found


def notes_on(expiring: Sequence[Change], names: Collection[str]) -> list[str]:
    """For the preview of a change to these values."""
    temporary = [name for name in names if any(name in change.expiring for change in expiring)]
    if not temporary:
        return []
    return [f"A temporary change is set to put back {', '.join(temporary)}. A change with no expiry cancels that."]


def arrival(change: Change, found: Mapping[str, str | None]) -> bool | None:
    """Whether a change took effect, from the values that were found after it. None if they do not tell."""
    if all(text == change.after[name] for name, text in found.items()):
        return True
    return False if all(text == change.before[name] for name, text in found.items()) else None
