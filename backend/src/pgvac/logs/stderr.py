"""PostgreSQL's stderr format. Nothing needs to be known of log_line_prefix: it is whatever stands before the label."""

import re
from dataclasses import dataclass

LABEL = re.compile(
    r"(LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC|DEBUG[1-5]?|CONTEXT|DETAIL|HINT|QUERY|STATEMENT|LOCATION):[ \t]+"
    r"(?:([0-9A-Z]{5}): )?"
)
"""It matches a severity or the name of a later part of the entry, and any SQLSTATE after it."""
SECONDARY_LABELS = ("CONTEXT", "DETAIL", "HINT", "QUERY", "STATEMENT", "LOCATION")
_PID = re.compile(r"\[(\d{1,9})(?:-\d+)?\]", re.ASCII)


@dataclass(frozen=True)
class LogEntry:
    """An entry of a log in any format."""

    severity: str
    sqlstate: str | None
    message: str
    context: str
    time_text: str
    """The entry's time is somewhere in this text, if it has one."""
    pid: int | None


def is_continuation(line: str) -> bool:
    """An editor may have turned the leading tab into spaces, but a padded prefix also starts with spaces."""
    return line.startswith(("\t", "#011")) or (line.startswith(" ") and not LABEL.search(line)) or not line


def starts_entry(line: str) -> bool:
    label = None if line.startswith(("\t", "#011")) else LABEL.search(line)
    return label is not None and label[1] not in SECONDARY_LABELS


def pid_in(prefix: str) -> int | None:
    return int(match[1]) if (match := _PID.search(prefix)) else None
