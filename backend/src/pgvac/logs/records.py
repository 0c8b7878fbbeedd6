"""Finds PostgreSQL's part in a record of a log service: an object in JSON, or a row in CSV.

A record either has PostgreSQL's own fields, as jsonlog does, or has one field with the text that PostgreSQL wrote.
That field is known by its content, so a service needs no entry here unless it renames PostgreSQL's fields.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pgvac.logs.stderr import LABEL, LogEntry

Fields = dict[str, str]
"""A record's values at any depth, by their own names in lower case."""

_SEVERITIES = "error_severity", "errorlevel", "errorlevel_s"
_MESSAGES = "message", "event_message"
_SQLSTATES = "state_code", "sql_state_code", "sqlerrcode", "sqlerrcode_s"
_PIDS = "pid", "process_id", "processid", "processid_d"
_TIME_NAMES = re.compile(r"time(?!zone)|^ts$|^date$")
_EPOCH = re.compile(r"(\d{10})\.?(\d{0,9})", re.ASCII)
_PID = re.compile(r"\d{1,9}", re.ASCII)
_MAX_DEPTH = 20


def _first(fields: Fields, names: tuple[str, ...]) -> str:
    return next((fields[name] for name in names if fields.get(name)), "")


def _storable(text: str) -> str:
    """JSON can escape a NUL or half of a surrogate pair, which the store would refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


def time_of(fields: Fields) -> str:
    """A count of seconds, or of their fractions, is written as `%n` in log_line_prefix writes it."""
    text = _first(fields, ("log_time", "timestamp", *filter(_TIME_NAMES.search, fields)))
    return f"{epoch[1]}.{epoch[2][:3]:0<3}" if (epoch := _EPOCH.fullmatch(text)) else text


def entry_of(fields: Fields) -> LogEntry | None:
    """Returns None unless the record has PostgreSQL's own fields."""
    severity, message, pid = (_first(fields, names) for names in (_SEVERITIES, _MESSAGES, _PIDS))
    if not (severity and message) or f"{severity}:  " in message.partition("\n")[0]:
        return None
    return LogEntry(
        severity=severity,
        sqlstate=_storable(_first(fields, _SQLSTATES)) or None,
        message=_storable(message).replace("\n\t", "\n"),
        context=_storable(fields.get("context", "")).replace("\n\t", "\n"),
        time_text=time_of(fields),
        pid=int(pid) if _PID.fullmatch(pid) else None,
    )


def as_jsonlog(entry: LogEntry) -> str:
    names = "timestamp", "pid", "error_severity", "state_code", "message", "context"
    values = entry.time_text, entry.pid, entry.severity, entry.sqlstate, entry.message, entry.context
    return json.dumps(dict(zip(names, values, strict=True))) + "\n"


def text_field(fields: Fields) -> str | None:
    """Returns the name of the field that holds a line of stderr or of jsonlog, if one does."""
    return next((name for name, text in fields.items() if LABEL.search(text) or '"error_severity"' in text), None)


def _gather(value: Any, name: str, fields: Fields, depth: int) -> Iterator[Fields]:
    """Adds a value to `fields`, except for the elements of arrays that are records themselves. It yields those."""
    if depth > _MAX_DEPTH or value is None:
        return
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _gather(inner, str(key).lower(), fields, depth + 1)
    elif isinstance(value, list):
        has_records = False
        for element in value:
            own: Fields = {}
            yield from _gather(element, name, own, depth + 1)
            if has_records := has_records or bool(text_field(own) or entry_of(own)):
                yield own
            else:
                fields |= own | fields
    else:
        fields.setdefault(name, str(value))


def records_in(value: Any) -> Iterator[Fields]:
    fields: Fields = {}
    yield from _gather(value, "", fields, 0)
    yield fields
