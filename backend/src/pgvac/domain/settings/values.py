"""Converts a parameter's value between its three forms.

- Typed text is what a person wrote, such as `1.5GB`. PostgreSQL stores a reloption in this form.
- Canonical text is what pg_settings shows, such as `1572864`. pgvac stores and compares server settings in this form.
- Display text is what a DBA would write, such as `1536MB`. Screens, messages and SQL use this form.
"""

import re
from collections.abc import Mapping
from decimal import Decimal

from pgvac.domain.settings.catalog import SERVER_SETTINGS, Parameter, Value
from pgvac.domain.settings.option_text import parse_bool, parse_int, parse_real

Edits = dict[str, str | None]
"""Maps the names of settings or reloptions to their text. None means that the value is unset."""

_CHOICES = (
    {"auto": "auto"}
    | dict.fromkeys(("on", "true", "yes", "1"), "on")
    | dict.fromkeys(("off", "false", "no", "0"), "off")
)
_MEMORY_UNITS = {"B": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30, "TB": 2**40}
_TIME_UNITS = {"us": 1, "ms": 10**3, "s": 10**6, "min": 60 * 10**6, "h": 3600 * 10**6, "d": 86_400 * 10**6}
_NUMBER_WITH_UNIT = re.compile(r"(?P<number>[0-9]{1,12}(?:\.[0-9]{1,6})?) ?(?P<unit>[A-Za-z]+)")


def parse_value(parameter: Parameter, text: str) -> Value | None:
    """Returns None if PostgreSQL would not accept the text, which must have no unit."""
    match parameter.kind:
        case "boolean":
            return parse_bool(text)
        case "integer":
            return parse_int(text)
        case "real":
            return parse_real(text)
        case "choice":
            return _CHOICES.get(text.lower())


def decimal_text(number: float) -> str:
    """Writes a number with no exponent and no trailing zeros: 0.00001, not 1e-05."""
    return f"{Decimal(str(number)).normalize():f}"


def unit_sizes(parameter: Parameter) -> dict[str, int]:
    """Returns the units that a server setting accepts, smallest first, with their relative sizes."""
    return next((sizes for sizes in (_MEMORY_UNITS, _TIME_UNITS) if parameter.unit in sizes), {})


def without_unit(parameter: Parameter, text: str) -> str:
    """Converts text such as `1MB` to a number in the setting's own unit. Any other text is returned as it is."""
    sizes, match = unit_sizes(parameter), _NUMBER_WITH_UNIT.fullmatch(text)
    if not (parameter.unit and match and match["unit"] in sizes):
        return text
    return f"{float(match['number']) * sizes[match['unit']] / sizes[parameter.unit]:.15g}"


def canonical_text(name: str, text: str) -> str | None:
    """Returns what pg_settings would show for this text of a server setting, or None if it is not valid."""
    parameter = SERVER_SETTINGS[name]
    match parse_value(parameter, without_unit(parameter, text)):
        case None:
            return None
        case bool(enabled):
            return "on" if enabled else "off"
        case float(real):
            return f"{real + 0.0:g}"  # Adding zero turns -0.0 into 0.0.
        case value:
            return str(value)


def display_text(name: str, canonical: str) -> str:
    """Writes a server setting's value in the largest unit that divides it evenly, and with no exponent."""
    parameter, number = SERVER_SETTINGS.get(name), parse_real(canonical)
    if parameter is None or number is None:
        return canonical
    # 0 and -1 have special meanings, and PostgreSQL rounds a value that has a unit to whole microseconds.
    if parameter.unit is None or number <= 0 or number != round(number, 3):
        return decimal_text(number)
    sizes, base = unit_sizes(parameter), parameter.unit
    larger = [unit for unit, size in sizes.items() if size > sizes[base] and number * sizes[base] % size == 0]
    unit = larger[-1] if larger else base
    return decimal_text(number * sizes[base] / sizes[unit] if larger else number) + unit


def display_texts(settings: Mapping[str, str | None]) -> Edits:
    return {name: text and display_text(name, text) for name, text in settings.items()}
