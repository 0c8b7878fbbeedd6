"""Turns pydantic's errors into plain sentences, each with the path of its field.

No sentence repeats the value that was sent, since it may be a password.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic_core import ErrorDetails

from pgvac.domain.problems import FieldPath
from pgvac.domain.words import printable

NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f\x7f]*$"
NO_NUL = r"^[^\x00]*$"
MAIL_ADDRESS = r"^[A-Za-z0-9._+'=-]+@[A-Za-z0-9.-]+$"
HOST_NAME = r"^[A-Za-z0-9._:-]+$"

_REQUIRED = "This field is required."
_PATTERN_MESSAGES = {
    NO_CONTROL_CHARACTERS: "Remove the line breaks, tabs and other control characters.",
    MAIL_ADDRESS: "Enter an email address, such as dba@example.com.",
    HOST_NAME: "Enter a host name or an IP address.",
}
# A key is a pydantic error type, or the first word of a family of them. The placeholders come from its context.
_MESSAGES = {
    "missing": _REQUIRED,
    "bool": "Choose true or false.",
    "int": "Enter a whole number.",
    "float": "Enter a number.",
    "finite_number": "Enter a number.",
    "greater_than": "Enter a value above {gt}.",
    "greater_than_equal": "Enter {ge} or more.",
    "less_than": "Enter a value below {lt}.",
    "less_than_equal": "Enter {le} or less.",
    "string": "Enter text.",
    "string_too_short": "Enter at least {min_length} characters.",
    "string_too_long": "Enter at most {max_length} characters.",
    "string_pattern_mismatch": "This has a character that is not allowed here.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "literal_error": "Choose {expected}.",
    "union_tag_invalid": "Set {discriminator} to one of {expected_tags}.",
    "union_tag_not_found": "The field {discriminator} is required.",
    "url": "Enter an address that begins with https:// or http://.",
    "url_too_long": "Enter at most {max_length} characters.",
    "datetime": "Enter a date and time, such as 2030-01-31T22:00:00Z.",
    "timezone_aware": "Add a time zone, such as Z or +01:00.",
    "list": "Give a list.",
    "tuple": "Give a list.",
    "dict": "Give names with their values.",
    "model": "Give names with their values.",
    "json_invalid": "This is not valid JSON.",
}


@dataclass(frozen=True)
class FieldError:
    path: FieldPath
    """The keys and list positions that lead to the field in the request's body. Empty for the body as a whole."""
    message: str
    """A sentence to show under that field."""


class InvalidField(ValueError):
    """A model's validator raises this to blame one of the model's fields."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def _format_limit(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,f}".rstrip("0").removesuffix(".")
    return str(value.date() if isinstance(value, datetime) else value)


def message_of(error: ErrorDetails) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":
        return printable(str(context["error"]))
    if kind == "string_too_short" and context["min_length"] == 1:
        return _REQUIRED
    if context.get("pattern") in _PATTERN_MESSAGES:
        return _PATTERN_MESSAGES[context["pattern"]]
    if template := _MESSAGES.get(kind) or _MESSAGES.get(kind.partition("_")[0]):
        return template.format_map({name: _format_limit(value) for name, value in context.items()})
    return printable(f"{error['msg']}.")


def _path_of(error: ErrorDetails, body: Any) -> FieldPath:
    """Pydantic's location also names the member of each union that it tried, and the body has no such keys."""
    path: list[str | int] = []
    for part in error["loc"]:
        in_object = isinstance(body, dict) and part in body
        in_list = isinstance(body, list) and isinstance(part, int) and part < len(body)
        if in_object or in_list:
            path.append(part)
            body = body[part]
    if error["type"] == "missing":
        path += error["loc"][-1:]
    elif isinstance(cause := error.get("ctx", {}).get("error"), InvalidField):
        path.append(cause.field)
    return tuple(printable(part) if isinstance(part, str) else part for part in path)


def field_errors(errors: Iterable[ErrorDetails], body: Any) -> list[FieldError]:
    """Returns the first error of each field. `body` is what was validated."""
    first_by_path: dict[FieldPath, FieldError] = {}
    for error in errors:
        path = _path_of(error, body)
        first_by_path.setdefault(path, FieldError(path, message_of(error)))
    # Pydantic also calls a list too short when it is only its items that are wrong.
    parents = {path[:-1] for path in first_by_path if path}
    return [error for path, error in first_by_path.items() if path not in parents]
