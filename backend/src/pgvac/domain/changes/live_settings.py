"""The server's settings as it has loaded them, set against what its configuration files hold."""

from dataclasses import dataclass

from pgvac.domain.changes.changes import Change
from pgvac.domain.settings.reloptions import Edits, Settings
from pgvac.domain.settings.server_settings import after_restart, as_loaded
from pgvac.domain.settings.setting_catalog import TUNABLES


@dataclass(frozen=True)
class LiveSettings:
    settings: Settings
    version_num: int

    @property
    def files_known(self) -> bool:
        return any(setting.in_files for setting in self.settings.values())

    def present(self, edits: Edits) -> Edits:
        """A server that has gone to another version, or back to stock, may have lost a setting."""
        return {name: text for name, text in edits.items() if name in self.settings}

    def altered(self, name: str) -> str | None:
        """What ALTER SYSTEM has set. Without the files, that is as of the last reload."""
        setting = self.settings[name]
        return setting.in_files.altered if setting.in_files else setting.altered

    def _loaded(self, name: str, text: str | None) -> bool:
        return self.settings[name].altered == as_loaded(name, text, self.version_num)

    def has(self, name: str, text: str | None) -> bool:
        return self.altered(name) == text if self.files_known else self._loaded(name, text)

    def has_all(self, edits: Edits) -> bool:
        return all(self.has(name, text) for name, text in edits.items())

    def _took_in(self, name: str, text: str | None) -> bool:
        setting = self.settings[name]
        if not setting.needs_restart:
            return self._loaded(name, text)
        return self.files_known and self.has(name, text) and (setting.pending_restart or not after_restart(setting))

    def took_in(self, edits: Edits) -> bool:
        """Each is in force, or the server has noted that it needs a restart."""
        return all(self._took_in(name, text) for name, text in edits.items())

    def to_write(self, asked: Edits, undone: Change | None) -> Edits:
        """Those that are not both written and loaded. Files that cannot be read may hold more than was loaded."""
        doubted = undone is not None and undone.state == "unconfirmed"
        return {
            name: text
            for name, text in asked.items()
            if not (self.has(name, text) and self._took_in(name, text))
            or (not self.files_known and (text is None or doubted))
        }

    def in_force(self, edits: Edits) -> str:
        late = [name for name in edits if after_restart(self.settings[name])]
        values = ", ".join(f"{name} = {self.settings[name].text}{TUNABLES[name].unit or ''}" for name in edits)
        return (f"Restart the server for {', '.join(late)}. Until then: " if late else "In force: ") + f"{values}."

    def holds(self, change: Change, cluster: int, name: str, text: str | None) -> bool:
        """For the expiry of `change`: whether the setting counts as having `text`, its old or its temporary value."""
        old, temporary = change.before[name], change.after[name]
        if name not in self.settings or old == temporary:
            return text == old
        if self.has(name, old):
            unloaded = not self.settings[name].needs_restart and not self._loaded(name, old)
            may_lie_in_file = change.state == "unconfirmed" and not self.files_known
            return text == (temporary if may_lie_in_file or (unloaded and self._loaded(name, temporary)) else old)
        # That another cluster lacks a value does not show that the change came along with it.
        return text == temporary and self.has(name, temporary) and (text is not None or cluster == change.cluster)

    def stays_until_restart(self, change: Change, name: str) -> bool:
        """The server was started with the temporary value, and cannot drop it while it runs."""
        setting, old, temporary = self.settings.get(name), change.before[name], change.after[name]
        if not (setting and setting.needs_restart) or (self.has(name, old) and not after_restart(setting)):
            return False
        return setting.text != old if temporary is None else setting.text == temporary
