"""Compares the settings that the server has loaded with what ALTER SYSTEM has written to postgresql.auto.conf.

The two differ until a reload, after a reload that failed, and until a restart for the settings that need one.
A role that may not read pg_file_settings sees only the loaded values.
"""

from dataclasses import dataclass

from pgvac.domain.changes.changes import Change
from pgvac.domain.settings.server_settings import Settings, value_once_loaded
from pgvac.domain.settings.values import Edits, display_text


@dataclass(frozen=True)
class LiveSettings:
    """In each method, a text of None means that ALTER SYSTEM has not set the value."""

    settings: Settings
    version_num: int

    @property
    def files_readable(self) -> bool:
        return any(setting.in_files for setting in self.settings.values())

    def existing(self, edits: Edits) -> Edits:
        """Leaves out the settings that the server has lost by an upgrade, or by reverting to stock PostgreSQL."""
        return {name: text for name, text in edits.items() if name in self.settings}

    def _is_loaded(self, name: str, text: str | None) -> bool:
        return self.settings[name].altered == value_once_loaded(name, text, self.version_num)

    def is_written(self, name: str, text: str | None) -> bool:
        if not self.files_readable:
            return self._is_loaded(name, text)
        return self.settings[name].written_by_alter_system == text

    def all_written(self, edits: Edits) -> bool:
        return all(self.is_written(name, text) for name, text in edits.items())

    def _is_accepted(self, name: str, text: str | None) -> bool:
        setting = self.settings[name]
        if not setting.needs_restart:
            return self._is_loaded(name, text)
        noticed = setting.pending_restart or not setting.pending_value
        return self.files_readable and self.is_written(name, text) and noticed

    def all_accepted(self, edits: Edits) -> bool:
        """Whether each value is in force, or the server has noted that it needs a restart."""
        return all(self._is_accepted(name, text) for name, text in edits.items())

    def edits_to_send(self, requested: Edits, undone: Change | None) -> Edits:
        """Returns the edits that are not both written and accepted already."""
        undoes_unconfirmed = undone is not None and undone.state == "unconfirmed"
        return {
            name: text
            for name, text in requested.items()
            if not (self.is_written(name, text) and self._is_accepted(name, text))
            # A file that cannot be read may hold a value that was never loaded.
            or (not self.files_readable and (text is None or undoes_unconfirmed))
        }

    def edited_since(self, undone: Change) -> list[str]:
        """Returns the settings that someone else has changed. An unconfirmed change may still have its old value."""
        expected = (undone.after, undone.before) if undone.state == "unconfirmed" else (undone.after,)
        names = self.existing(undone.old_values)
        return [name for name in names if not any(self.is_written(name, values[name]) for values in expected)]

    def describe_in_force(self, edits: Edits) -> str:
        values = ", ".join(f"{name} = {display_text(name, self.settings[name].text)}" for name in edits)
        if pending := [name for name in edits if self.settings[name].pending_value]:
            return f"Restart the server for {', '.join(pending)}. Until then: {values}."
        return f"In force: {values}."

    def has_for_expiry(self, change: Change, cluster: int, name: str, text: str | None) -> bool:
        """Whether the expiry of `change` should treat the setting as having `text`, its old or its temporary value."""
        old, temporary = change.before[name], change.after[name]
        if name not in self.settings or old == temporary:
            return text == old
        if self.is_written(name, old):
            may_be_in_file = change.state == "unconfirmed" and not self.files_readable
            awaits_reload = not (self.settings[name].needs_restart or self._is_loaded(name, old))
            still_temporary = may_be_in_file or (awaits_reload and self._is_loaded(name, temporary))
            return text == (temporary if still_temporary else old)
        # An unset value in a restored cluster does not show that a temporary reset was restored with it.
        return text == temporary and self.is_written(name, text) and (text is not None or cluster == change.cluster)

    def stays_until_restart(self, change: Change, name: str) -> bool:
        """Whether the server was started with the temporary value, and cannot drop it while it runs."""
        setting, old, temporary = self.settings.get(name), change.before[name], change.after[name]
        if not (setting and setting.needs_restart) or (self.is_written(name, old) and not setting.pending_value):
            return False
        return setting.text != old if temporary is None else setting.text == temporary
