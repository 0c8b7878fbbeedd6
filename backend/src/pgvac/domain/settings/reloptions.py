"""Which value of a reloption is in force, where it comes from, and whether a change is valid.

A table's options include those of its TOAST relation, under `toast.`.
"""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.problems import Invalid
from pgvac.domain.settings.option_text import parse_bool, parse_int, parse_real
from pgvac.domain.settings.reloption_catalog import CATALOG, Reloption, Value

TOAST = "toast."
CHOICES = (
    {"auto": "auto"}
    | dict.fromkeys(("on", "true", "yes", "1"), "on")
    | dict.fromkeys(("off", "false", "no", "0"), "off")
)
# The server stores these as set, but reads -1 as "unset".
_UNSET_AT_MINUS_ONE = ("log_autovacuum_min_duration", "autovacuum_parallel_workers")

OWN_SOURCES = ("user", "database user", "client", "session")
"""A setting from one of these is the console's own, and hides the value that autovacuum gets."""

Source = Literal["table", "main_table", "database", "server", "default", "unknown"]
Edits = dict[str, str | None]
"""Option names with their text; None means unset."""


@dataclass(frozen=True)
class FileValues:
    """What the configuration files hold for a setting, whether or not the server has loaded it."""

    altered: str | None
    """In postgresql.auto.conf."""
    after_restart: str


@dataclass(frozen=True)
class Setting:
    text: str
    source: str
    """As in pg_settings.source."""
    file: str | None
    """Hidden from a role without pg_read_all_settings."""
    needs_restart: bool = False
    pending_restart: bool = False
    in_files: FileValues | None = None
    """None where pg_file_settings was not read."""

    @property
    def altered(self) -> str | None:
        """What ALTER SYSTEM had set when the server loaded it."""
        return self.text if (self.file or "").endswith("postgresql.auto.conf") else None


Settings = Mapping[str, Setting]


@dataclass(frozen=True)
class Effective:
    value: Value | None
    source: Source
    setting: str | None


def parse(option: Reloption, text: str) -> Value | None:
    match option.kind:
        case "boolean":
            return parse_bool(text)
        case "integer":
            return parse_int(text)
        case "real":
            return parse_real(text)
        case "choice":
            return CHOICES.get(text.lower())


def available(settings: Container[str]) -> list[Reloption]:
    return [option for option in CATALOG.values() if option.default is not None or option.settings[0] in settings]


def of_toast(options: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(TOAST): text for name, text in options.items() if name.startswith(TOAST)}


def _from_settings(option: Reloption, settings: Settings) -> Effective:
    for name in option.settings:
        if (setting := settings.get(name)) is None:
            continue
        if setting.source in OWN_SOURCES:
            return Effective(None, "unknown", name)
        value = parse(option, setting.text)
        if name != option.settings[-1] and isinstance(value, int | float) and value < 0:
            continue
        return Effective(value, "database" if setting.source == "database" else "server", name)
    return Effective(option.default, "default", None)


def effective(
    name: str, own: Mapping[str, str], settings: Settings, main_table: Mapping[str, str] | None = None
) -> Effective:
    """The value in force. For a TOAST relation, give its table's options as `main_table`."""
    option = CATALOG[name]
    source: Source = "table"
    # A TOAST relation takes its table's autovacuum options only while it has no option at all.
    if main_table and not own and "autovacuum" in name:
        own, source = main_table, "main_table"
    fallback = _from_settings(option, settings)
    value = parse(option, own[name]) if name in own else None
    if value is None or (value == -1 and name in _UNSET_AT_MINUS_ONE):
        return fallback
    if option.capped and isinstance(value, int) and isinstance(fallback.value, int) and value > fallback.value:
        return fallback
    return Effective(value, source, None)


def number(
    name: str, own: Mapping[str, str], settings: Settings, main_table: Mapping[str, str] | None = None
) -> float | None:
    value = effective(name, own, settings, main_table).value
    return None if isinstance(value, str) else value


def _require_known(name: str, settings: Container[str]) -> Reloption:
    option = CATALOG.get(name.removeprefix(TOAST))
    if option is None:
        raise Invalid(f'"{name}" is not a vacuum-related reloption.', "The table's settings list the valid names.")
    if option not in available(settings):
        raise Invalid(f'This server has no reloption "{option.name}".', "It needs a later PostgreSQL version.")
    if name.startswith(TOAST) and not option.toast:
        raise Invalid(f'"{option.name}" does not apply to TOAST.', f'Set "{option.name}" on the table itself.')
    return option


def _require_valid(name: str, option: Reloption, text: str) -> None:
    value = parse(option, text)
    if value is None:
        expected = {
            "boolean": "true or false",
            "choice": "auto, on or off",
            "integer": "a whole number with no unit",
            "real": "a number with no unit",
        }[option.kind]
        raise Invalid(f'"{text}" is not a valid value for {name}.', f"Give {expected}.")
    if isinstance(value, str) or option.minimum is None or option.maximum is None:
        return
    if not option.minimum <= value <= option.maximum:
        raise Invalid(
            f"{text} is out of range for {name}.", f"Give a value from {option.minimum:,.0f} to {option.maximum:,.0f}."
        )


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def validate(values: Mapping[str, Value], reset: Collection[str], settings: Container[str]) -> Edits:
    if not values and not reset:
        raise Invalid("The change is empty.", 'Name at least one option under "set" or "reset".')
    edits: Edits = {}
    for name, value in values.items():
        edits[name] = text = as_text(value)
        _require_valid(name, _require_known(name, settings), text)
    for name in reset:
        _require_known(name, settings)
        if name in values:
            raise Invalid(f"{name} is both set and reset.", "Name it once.")
        edits[name] = None
    return edits


def only_changes(edits: Edits, current: Mapping[str, str]) -> Edits:
    return {name: text for name, text in edits.items() if current.get(name) != text}


def only_differences(edits: Edits, current: Mapping[str, str]) -> Edits:
    """Like only_changes(), but 0.010 is 0.01."""

    def value(name: str, text: str | None) -> Value | None:
        return None if text is None else parse(CATALOG[name.removeprefix(TOAST)], text)

    return {name: text for name, text in edits.items() if value(name, current.get(name)) != value(name, text)}


def without_toast(edits: Edits) -> Edits:
    return {name: text for name, text in edits.items() if not name.startswith(TOAST)}


def applied(edits: Edits, current: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in {**current, **edits}.items() if text is not None}


def large_share(name: str, value: float) -> str:
    return f"{name} is a share, so {value:g} means {value:,.0%} of the table's rows."


def side_effects(edits: Edits, current: Mapping[str, str], settings: Settings) -> list[str]:
    """What the change does that its author may not expect."""
    after = applied(edits, current)
    notes = []
    for name, text in edits.items():
        option = CATALOG[name.removeprefix(TOAST)]
        value = None if text is None else parse(option, text)
        if option.name == "autovacuum_enabled" and value is False:
            notes.append(f"With {name} off, dead rows stay until someone vacuums by hand or wraparound forces it.")
        if name.endswith("scale_factor") and isinstance(value, float) and value > 1:
            notes.append(large_share(name, value))
        limit = _from_settings(option, settings).value
        if option.capped and isinstance(value, int) and isinstance(limit, int) and value > limit:
            notes.append(f"{name} is above the server's {limit:,}, which stays in force.")
    inherited = [name for name in after if "autovacuum" in name and name in CATALOG and CATALOG[name].toast]
    if of_toast(after) and not of_toast(current) and (lost := [n for n in inherited if TOAST + n not in after]):
        notes.append(f"Once TOAST has an option of its own, it stops inheriting {', '.join(lost)} from the table.")
    return notes
