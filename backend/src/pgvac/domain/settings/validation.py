"""Checks a request to change reloptions or server settings, before anything is sent to the server."""

from collections.abc import Callable, Collection, Container, Mapping

from pgvac.domain.problems import Invalid, in_field
from pgvac.domain.settings.catalog import RELOPTIONS, SERVER_SETTINGS, Parameter, Value
from pgvac.domain.settings.option_text import parse_real
from pgvac.domain.settings.reloptions import TOAST, available_reloptions
from pgvac.domain.settings.values import Edits, canonical_text, decimal_text, parse_value, unit_sizes, without_unit


def validate_reloptions(values: Mapping[str, Value], reset: Collection[str], setting_names: Container[str]) -> Edits:
    """Returns the values as typed, which is how PostgreSQL stores them. `setting_names` are those the server has."""
    return _validate(values, reset, lambda name: _find_reloption(name, setting_names), _reloption_text)


def validate_server_settings(
    values: Mapping[str, Value], reset: Collection[str], setting_names: Container[str]
) -> Edits:
    """Returns the values as pg_settings will show them. `setting_names` are those the server has."""
    return _validate(values, reset, lambda name: _find_server_setting(name, setting_names), _server_setting_text)


def _validate(
    values: Mapping[str, Value],
    reset: Collection[str],
    find: Callable[[str], Parameter],
    checked_text: Callable[[str, Parameter, str], str | None],
) -> Edits:
    if not values and not reset:
        raise Invalid("The change is empty.", "Name at least one setting to set or to reset.")
    edits: Edits = {}
    for name, value in values.items():
        with in_field("set", name):
            edits[name] = checked_text(name, find(name), _as_text(value))
    for name in reset:
        with in_field("reset"):
            find(name)
            if name in values:
                raise Invalid(f"{name} is both set and reset.", "Name it only once.")
        edits[name] = None
    return edits


def _as_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return decimal_text(value) if isinstance(value, float) and "e-" in str(value) else str(value)


def _find_reloption(name: str, setting_names: Container[str]) -> Parameter:
    option = RELOPTIONS.get(name.removeprefix(TOAST))
    if option is None:
        raise Invalid(f'"{name}" is not a vacuum-related reloption.', "A table's Settings tab lists the valid names.")
    if option not in available_reloptions(setting_names):
        raise Invalid(f'This server has no reloption "{option.name}".', f"It needs {option.requires}.")
    if name.startswith(TOAST) and not option.for_toast:
        raise Invalid(f'"{option.name}" does not apply to TOAST.', f'Set "{option.name}" on the table itself.')
    return option


def _find_server_setting(name: str, setting_names: Container[str]) -> Parameter:
    setting = SERVER_SETTINGS.get(name)
    if setting is None:
        raise Invalid(f'pgvac does not change "{name}".', f"It changes only {', '.join(SERVER_SETTINGS)}.")
    if name not in setting_names:
        raise Invalid(f'This server has no setting "{name}".', f"It needs {setting.requires}.")
    return setting


def _reloption_text(name: str, option: Parameter, typed: str) -> str:
    _require_valid(name, option, typed, parse_value(option, typed), units=())
    return typed


def _server_setting_text(name: str, setting: Parameter, typed: str) -> str | None:
    number = without_unit(setting, typed)
    value = parse_value(setting, number)
    # PostgreSQL would read 010 as 8 and round 1.5 to 2, which is seldom what was meant.
    if setting.kind == "integer" and value != parse_real(number):
        value = None
    _require_valid(name, setting, typed, value, unit_sizes(setting))
    return canonical_text(name, typed)


def _require_valid(name: str, parameter: Parameter, typed: str, value: Value | None, units: Collection[str]) -> None:
    if value is None:
        raise Invalid(f'"{typed}" is not a valid value for {name}.', f"Give {_expected_form(parameter, units)}.")
    if parameter.bounds is None or isinstance(value, str):
        return
    minimum, maximum = parameter.bounds
    # The only negative value that means anything is -1.
    if not minimum <= value <= maximum or -1 < value < 0:
        limits = f"from {minimum:,} to {maximum:,} {parameter.unit or ''}".rstrip()
        raise Invalid(f"{typed} is out of range for {name}.", f"Give a value {limits}.")


def _expected_form(parameter: Parameter, units: Collection[str]) -> str:
    if parameter.kind == "boolean":
        return "on or off (true or false)"
    if parameter.kind == "choice":
        return "auto, on or off"
    number = "a whole number" if parameter.kind == "integer" else "a number"
    if parameter.unit:
        number += f" of {parameter.unit}"
    return f"{number}, or add one of the units {', '.join(units)}" if units else f"{number}, with no unit"
