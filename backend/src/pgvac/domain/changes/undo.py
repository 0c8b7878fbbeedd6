"""Decides which changes can be undone, and by whom."""

from collections.abc import Collection, Mapping

from pgvac.domain.access.access import Role
from pgvac.domain.changes.changes import SETTING_KINDS, Change
from pgvac.domain.problems import ChangedSince, Reason
from pgvac.domain.settings.reloptions import differing_in_text


def required_role(change: Change) -> Role:
    """Returns the role that may undo or keep the change, which is the role that may make it."""
    return "admin" if change.kind == "settings" else "operator"


def why_not_undoable(change: Change) -> Reason | None:
    """Looks only at the audit row. The server may still refuse, for instance if the value has changed since."""
    if change.state in ("failed", "refused"):
        return Reason("That change failed, so there is nothing to undo.", "The server was left as it was.")
    if change.kind == "throttle":
        return Reason("A change of speed ends with its vacuum.", "While the vacuum runs, set its speed again.")
    if change.kind == "extension":
        return Reason("pgvac does not drop its extension.", "The steps for reverting to stock PostgreSQL have the SQL.")
    if change.kind not in SETTING_KINDS:
        return Reason("Only changes to settings can be undone.", None)
    if change.state == "unchanged":
        return Reason("That request changed nothing, so there is nothing to undo.", None)
    if change.undone_by:
        return Reason("That change has been undone already.", "To bring it back, undo the change that undid it.")
    return None


def why_changed_since(names: Collection[str]) -> Reason | None:
    """`names` are the values that are no longer as the change left them."""
    if not names:
        return None
    return Reason(f"Someone has changed {', '.join(names)} since.", "Set the value that you want instead.")


def why_reloptions_changed_since(undone: Change | None, options: Mapping[str, str]) -> Reason | None:
    if undone is None:
        return None
    return why_changed_since(differing_in_text({name: undone.after[name] for name in undone.old_values}, options))


def refuse_if_changed(reason: Reason | None) -> None:
    if reason:
        raise ChangedSince(f"{reason.detail} Nothing was undone.", reason.hint)
