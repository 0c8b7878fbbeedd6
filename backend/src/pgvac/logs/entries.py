"""Cuts the entry that surrounds a byte offset out of stderr, syslog, csvlog or jsonlog text.

Nothing needs to be known of log_line_prefix: the prefix is whatever stands before the severity.
"""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_ENTRY_BYTES = 1 << 17
"""An entry may extend this far before and after the offset."""

_SEVERITY = re.compile(
    r"(LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC|DEBUG[1-5]?|CONTEXT|DETAIL|HINT|QUERY|STATEMENT|LOCATION):[ \t]+"
    r"(?:([0-9A-Z]{5}): )?"
)
_SECONDARY_LABELS = ("CONTEXT", "DETAIL", "HINT", "QUERY", "STATEMENT", "LOCATION")
_SYSLOG = re.compile(
    r"(?:<\d+>1 (\S+) \S+ \S+ (\d+) \S+ (?:-|\[.*?\]) "
    r"|(?:<\d+>)?((?:\w{3} +\d+ |[\d-]{10}T)?\d\d:\d\d:\d\d[\d:.+Z-]*) (?:\S+ )?[^\s\[]+\[(\d+)\]: )"
    r"(?:\[\d+(?:-\d+)?\] )?"
)
_CSV_START = re.compile(r'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} [^\s,]+,(?:"|,)')
_PID = re.compile(r"\[(\d{1,9})(?:-\d+)?\]")
_BLOCK = re.compile(rb"\t.*(?:\n\t.*)*|.*")
_CSV_FIELDS = 23


@dataclass(frozen=True)
class LogEntry:
    severity: str
    sqlstate: str | None
    message: str
    context: str
    time_text: str
    """The entry's time is somewhere in this text, if it has one."""
    pid: int | None
    start: int
    end: int


def _decoded(line: bytes) -> str:
    try:
        text = line.decode()
    except UnicodeDecodeError:
        # A log is in its databases' encodings and does not name them. After UTF-8, this one is the most common.
        text = line.decode("cp1252", errors="replace")
    return text.rstrip("\r").replace("\0", "")


def _lines_from(text: bytes, start: int) -> Iterator[tuple[int, str]]:
    """Yields each line with the offset at which it ends."""
    limit = min(start + MAX_ENTRY_BYTES, len(text))
    while start < limit:
        end = text.find(b"\n", start, limit)
        end = limit if end < 0 else end
        yield end, _decoded(text[start:end])
        start = end + 1


def _blocks_from(text: bytes, start: int) -> Iterator[tuple[int, str]]:
    """Like `_lines_from`, but yields consecutive lines that begin with a tab together, in a third of the time."""
    limit = min(start + MAX_ENTRY_BYTES, len(text))
    while start < limit and (block := _BLOCK.match(text, start, limit)):
        yield block.end(), _decoded(block[0]).replace("\r\n", "\n").replace("\n\t", "\n")
        start = block.end() + 1


def _lines_backwards(text: bytes, offset: int) -> Iterator[tuple[int, str]]:
    """Yields the line at the offset and those before it, each with the offset at which it starts."""
    limit = max(offset - MAX_ENTRY_BYTES, 0)
    end = text.find(b"\n", offset, offset + MAX_ENTRY_BYTES)
    end = min(offset + MAX_ENTRY_BYTES, len(text)) if end < 0 else end
    while end >= limit:
        start = max(text.rfind(b"\n", limit, end) + 1, limit)
        yield start, _decoded(text[start:end])
        end = start - 1


def _json_entry(line: str, start: int, end: int) -> LogEntry | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    names = "error_severity", "state_code", "message", "context", "timestamp"
    values = (str(fields.get(name) or "").encode(errors="replace").decode().replace("\0", "") for name in names)
    severity, sqlstate, message, context, time_text = values
    pid = fields.get("pid")
    return LogEntry(
        severity, sqlstate or None, message, context, time_text, pid if type(pid) is int else None, start, end
    )


def _csv_entry(text: bytes, start: int) -> LogEntry | None:
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for end, line in _lines_from(text, start):  # noqa: B007
            yield line + "\n"

    try:
        row = next(csv.reader(lines()))
    except csv.Error:
        return None
    if len(row) < _CSV_FIELDS:
        return None
    pid = int(row[3]) if re.fullmatch(r"[0-9]{1,9}", row[3]) else None
    return LogEntry(row[11], row[12], row[13], row[18], row[0], pid, start, end)


def _is_continuation(line: str) -> bool:
    """An editor may have turned the leading tab into spaces, but a padded prefix also starts with spaces."""
    return line.startswith(("\t", "#011")) or (line.startswith(" ") and not _SEVERITY.search(line)) or not line


def _text_entry(lines: Iterator[tuple[int, str]], start: int, time_text: str, pid: int | None) -> LogEntry | None:
    end, line = next(lines)
    if not (first := _SEVERITY.search(line)):
        return None
    prefix = line[: first.start()]
    parts = {first[1]: (current := [line[first.end() :]])}
    for line_end, line in lines:
        if _is_continuation(line):
            current.append(line.removeprefix("#011").lstrip(" \t"))
        elif (label := _SEVERITY.search(line)) and label[1] in _SECONDARY_LABELS and label[1] not in parts:
            parts[label[1]] = current = [line[label.end() :]]
        else:
            break
        end = line_end
    message, context = ("\n".join(parts.get(name, ())).replace("#012#011", "\n") for name in (first[1], "CONTEXT"))
    pid = pid or (int(match[1]) if (match := _PID.search(prefix)) else None)
    return LogEntry(first[1], first[2], message, context, f"{prefix}\n{time_text}", pid, start, end)


def _lines_of_process(lines: Iterator[tuple[int, str]], pid: str) -> Iterator[tuple[int, str]]:
    """In syslog, other processes' lines can come between the lines of one entry."""
    for offset, line in lines:
        if pid in line and (header := _SYSLOG.match(line)) and pid == (header[2] or header[4]):
            yield offset, line[header.end() :]
        elif line.startswith("\t"):
            yield offset, line


def _starts_entry(line: str) -> bool:
    label = _SEVERITY.search(line)
    return label is not None and label[1] not in _SECONDARY_LABELS and not _is_continuation(line)


def entry_at(text: bytes, offset: int) -> LogEntry | None:
    start, line = next(_lines_backwards(text, offset))
    if line.startswith("{"):
        return _json_entry(line, start, next(_lines_from(text, start))[0])
    if header := _SYSLOG.match(line):
        pid = header[2] or header[4]
        for start, line in _lines_of_process(_lines_backwards(text, offset), pid):
            if _starts_entry(line):
                return _text_entry(
                    _lines_of_process(_lines_from(text, start), pid), start, header[1] or header[3], int(pid)
                )
        return None
    # A quote is doubled within a CSV field, so no field can hold a line that starts like a row.
    in_csv = b'""' in text[offset : offset + 80]
    for start, line in _lines_backwards(text, offset):
        if _CSV_START.match(line) and ((row := _csv_entry(text, start)) or in_csv):
            return row
        if _starts_entry(line) and not (in_csv and b'""' in text[start:offset]):
            return _text_entry(_blocks_from(text, start), start, "", None)
    return None
