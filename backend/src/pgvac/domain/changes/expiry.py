"""Decides when each value of a temporary change ends, and which later changes end it early or extend it.

Temporary changes to one setting are undone newest first, and each value of a change ends separately.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from pgvac.domain.changes.changes import Change, for_display, summary_of
from pgvac.domain.problems import Reason
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.affected_tables import list_names
from pgvac.domain.tables.tables import TableRef

_LATE_AFTER = timedelta(minutes=1)
RETURNED = Reason(
    "The change had ended, and its value is back after a restore, a restart or a switchover.",
    "Undo the change to put back the old value, or keep it if someone has set this value on purpose.",
)

_Target = str | tuple[str | None, str, str] | None
"""A table's id, a table's database, schema and name, or None for the server's settings."""


@dataclass(frozen=True)
class DueChange:
    """A temporary change whose time has come."""

    change: Change
    names: tuple[str, ...]
    """The values to end now. The others have ended, or wait for a later temporary change to end."""


@dataclass(frozen=True)
class ExpiryPlan:
    """Sorts the due values of a change by what the server has now."""

    revert: Edits
    """The old values to write, for the settings that still have the temporary value."""
    already_back: tuple[str, ...]
    edited: tuple[str, ...]
    """The settings that have some third value, which the expiry leaves alone."""

    @property
    def ending(self) -> list[str]:
        return [*self.revert, *self.already_back]

    @property
    def note(self) -> str | None:
        notes = []
        if self.already_back:
            notes.append(f"The old value of {', '.join(self.already_back)} was already back.")
        if self.edited:
            notes.append(why_left_alone(self.edited).detail)
        return " ".join(notes) or None


def why_left_alone(edited_names: Iterable[str]) -> Reason:
    return Reason(
        f"Someone has changed {', '.join(edited_names)} since, so pgvac left that value as it is.",
        "Keep the change to accept the present value, or set the value that you want.",
    )


def _identities(table: TableRef, database: str | None) -> set[_Target]:
    """A chunk is also matched by name, since a restore leaves its old id in its hypertable's audit row."""
    return {table.id, (database, table.schema, table.name)}


def due_values(newest_first: Sequence[Change], now: datetime) -> list[DueChange]:
    """Returns the values whose time has come, except those that a later temporary change has overwritten."""
    due = []
    overwritten: set[tuple[_Target, str]] = set()
    for change in newest_first:
        identities = _identities(change.table, change.database) if change.table else {None}
        names = [name for name in change.expiring if overwritten.isdisjoint((key, name) for key in identities)]
        if names and change.expires_at and change.expires_at <= now:
            due.append(DueChange(change, tuple(names)))
        targets: set[_Target] = {change.table.id if change.table else None}
        for chunk in change.chunks:
            targets |= _identities(chunk.table, change.database)
        overwritten |= {(target, name) for target in targets for name in change.expiring}
    return due


def late_values(newest_first: Sequence[Change], now: datetime) -> list[DueChange]:
    """An expiry is late once an attempt has failed, or when it has been due for over a minute."""
    return [
        due
        for due in due_values(newest_first, now)
        if due.change.expiry_progress.error or now - (due.change.expires_at or now) > _LATE_AFTER
    ]


def plan_expiry(due: DueChange, server_has: Callable[[str, str | None], bool]) -> ExpiryPlan:
    """`server_has(name, text)` tells whether the setting has that value now."""
    change, progress = due.change, due.change.expiry_progress
    already_back = tuple(name for name in due.names if server_has(name, change.before[name]))
    never_written = due.names if progress.returned else progress.edited
    revert = {
        name: change.before[name]
        for name in due.names
        if name not in (*already_back, *never_written) and server_has(name, change.after[name])
    }
    return ExpiryPlan(revert, already_back, tuple(name for name in due.names if name not in (*already_back, *revert)))


def with_values_ended(change: Change, names: Collection[str]) -> Change:
    """Marks these values as ended. Once all of them have ended, the change no longer expires."""
    ended = (*change.expiry_progress.ended, *(name for name in change.expiring if name in names))
    change = replace(change, expiry_progress=replace(change.expiry_progress, ended=ended))
    return change if change.expiring else without_expiry(change)


def without_expiry(change: Change) -> Change:
    return replace(change, expires_at=None, expiry_progress=replace(change.expiry_progress, error=None))


def made_permanent(earlier: Iterable[Change], names: Collection[str], undone: Change | None) -> list[Change]:
    """Returns the earlier temporary changes that a permanent write of `names` affects, with those values ended.

    Undoing a temporary change is no permanent write for the changes before it: it brings back their values, which
    still have to expire.
    """
    was_temporary = undone and (undone.expires_at or undone.expiry_progress.ended)
    spared_until = undone.created_at if undone and was_temporary else None
    return [
        with_values_ended(change, names)
        for change in earlier
        if (spared_until is None or change.created_at > spared_until) and any(name in names for name in change.expiring)
    ]


def repeated_in_full(newest_first: Iterable[Change], names: Collection[str]) -> list[Change]:
    """Returns the temporary changes all of whose values a new request repeats. They take that request's expiry."""
    repeated, unclaimed = [], set(names)
    for change in newest_first:
        progress = change.expiry_progress
        if unclaimed.issuperset(change.expiring) and not (progress.edited or progress.returned):
            repeated.append(change)
        unclaimed -= set(change.expiring)
    return repeated


def preview_notes(expiring: Sequence[Change], names: Collection[str]) -> list[str]:
    temporary = [name for name in names if any(name in change.expiring for change in expiring)]
    if not temporary:
        return []
    return [f"An earlier temporary change will put back {', '.join(temporary)}. A change with no expiry cancels that."]


def summary_of_keeping(kept: Sequence[Change]) -> str:
    """Says who made a change or a batch, where and when, and which of its values had not ended and so are kept."""
    first = min(kept, key=lambda change: change.created_at)
    tables = sorted(f"{change.database} / {change.table.schema}.{change.table.name}" for change in kept if change.table)
    target = list_names(tables) or "the server's settings"
    values = {
        name: text for change in kept for name, text in change.after.items() if name not in change.expiry_progress.ended
    }
    return (
        f"Keep the temporary change that {first.actor} made at {first.created_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        f" to {target}: {summary_of(for_display(first.kind, values))}"
    )


def took_effect(change: Change, values_afterwards: Mapping[str, str | None]) -> bool | None:
    """Decides whether an unconfirmed change took effect. Returns None if the values do not tell."""
    if all(text == change.after[name] for name, text in values_afterwards.items()):
        return True
    if all(text == change.before[name] for name, text in values_afterwards.items()):
        return False
    return None
