"""Works out which value of a reloption is in force, where it comes from, and what changing it will do.

A table's reloptions include those of its TOAST relation, which have the prefix `toast.`.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Literal

from pgvac.domain.settings.catalog import RELOPTIONS, Parameter, Value
from pgvac.domain.settings.server_settings import OWN_SOURCES, Settings, large_scale_factor_note
from pgvac.domain.settings.values import Edits, parse_value

TOAST = "toast."
# PostgreSQL stores -1 for these reloptions, and then treats them as unset.
_UNSET_AT_MINUS_ONE = ("log_autovacuum_min_duration", "autovacuum_parallel_workers")

ValueSource = Literal["table", "main_table", "database", "server", "default", "unknown"]


@dataclass(frozen=True)
class EffectiveValue:
    """The value that autovacuum uses for a table."""

    value: Value | None
    """Null if the source is unknown, which means that pgvac's own role has a value that hides the server's."""
    source: ValueSource
    setting: str | None
    """The server setting that supplies the value, if one does."""


def available_reloptions(setting_names: Container[str]) -> list[Parameter]:
    return [
        option
        for option in RELOPTIONS.values()
        if option.default is not None or option.fallback_settings[0] in setting_names
    ]


def toast_options(options: Mapping[str, str]) -> dict[str, str]:
    return {name.removeprefix(TOAST): text for name, text in options.items() if name.startswith(TOAST)}


def _value_when_unset(option: Parameter, settings: Settings) -> EffectiveValue:
    for name in option.fallback_settings:
        if (setting := settings.get(name)) is None:
            continue
        if setting.source in OWN_SOURCES:
            return EffectiveValue(None, "unknown", name)
        value = parse_value(option, setting.text)
        if name != option.fallback_settings[-1] and isinstance(value, int | float) and value < 0:
            continue
        return EffectiveValue(value, "database" if setting.source == "database" else "server", name)
    return EffectiveValue(option.default, "default", None)


def _is_capped(option: Parameter, value: Value | None, cap: Value | None) -> bool:
    return option.capped_by_setting and isinstance(value, int) and isinstance(cap, int) and value > cap


def effective(
    name: str, own: Mapping[str, str], settings: Settings, main_table: Mapping[str, str] | None = None
) -> EffectiveValue:
    """Returns the value in force, given a relation's `own` reloptions. For TOAST, pass its table's as `main_table`."""
    option = RELOPTIONS[name]
    source: ValueSource = "table"
    # A TOAST relation inherits its table's autovacuum options only while it has no reloption of its own.
    if main_table and not own and "autovacuum" in name:
        own, source = main_table, "main_table"
    fallback = _value_when_unset(option, settings)
    value = parse_value(option, own[name]) if name in own else None
    if value is None or (value == -1 and name in _UNSET_AT_MINUS_ONE) or _is_capped(option, value, fallback.value):
        return fallback
    return EffectiveValue(value, source, None)


def effective_number(
    name: str, own: Mapping[str, str], settings: Settings, main_table: Mapping[str, str] | None = None
) -> float | None:
    value = effective(name, own, settings, main_table).value
    return None if isinstance(value, str) else value


def _parse(name: str, text: str | None) -> Value | None:
    return None if text is None else parse_value(RELOPTIONS[name.removeprefix(TOAST)], text)


def differing_in_text(edits: Edits, current: Mapping[str, str]) -> Edits:
    """Returns the edits whose text differs from the current text, so that 0.010 differs from 0.01."""
    return {name: text for name, text in edits.items() if current.get(name) != text}


def differing_in_value(edits: Edits, current: Mapping[str, str]) -> Edits:
    """Returns the edits whose value differs from the current value, so that 0.010 is the same as 0.01."""
    return {name: text for name, text in edits.items() if _parse(name, current.get(name)) != _parse(name, text)}


def without_toast(edits: Edits) -> Edits:
    return {name: text for name, text in edits.items() if not name.startswith(TOAST)}


def with_edits(edits: Edits, current: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in {**current, **edits}.items() if text is not None}


def side_effects(edits: Edits, current: Mapping[str, str], settings: Settings) -> list[str]:
    """Describes what the change does that its author may not expect."""
    notes = []
    for name, text in edits.items():
        option, value = RELOPTIONS[name.removeprefix(TOAST)], _parse(name, text)
        if option.name == "autovacuum_enabled" and value is False:
            notes.append(f"With {name} off, dead rows stay until a manual or an anti-wraparound vacuum removes them.")
        if name.endswith("scale_factor") and isinstance(value, float) and value > 1:
            notes.append(large_scale_factor_note(name, value))
        if _is_capped(option, value, cap := _value_when_unset(option, settings).value):
            notes.append(f"{name} is above the server's {cap:,}, so the server's value stays in force.")
    after = with_edits(edits, current)
    inheritable = [name for name in after if "autovacuum" in name and name in RELOPTIONS and RELOPTIONS[name].for_toast]
    lost = [name for name in inheritable if TOAST + name not in after]
    if lost and toast_options(after) and not toast_options(current):
        notes.append(f"Once TOAST has a reloption of its own, it stops inheriting {', '.join(lost)} from the table.")
    return notes
