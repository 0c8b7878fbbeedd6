"""Cuts the entry around a place in a log out of stderr, syslog, csvlog or jsonlog text.

Nothing needs to be known of log_line_prefix: it is whatever stands before the severity.
"""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

REACH_BYTES = 1 << 17
"""How far before and after that place an entry may extend."""

_SEVERITY = re.compile(
    r"(LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC|DEBUG[1-5]?|CONTEXT|DETAIL|HINT|QUERY|STATEMENT|LOCATION):[ \t]+"
    r"(?:([0-9A-Z]{5}): )?"
)
_ATTACHED = ("CONTEXT", "DETAIL", "HINT", "QUERY", "STATEMENT", "LOCATION")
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
class Entry:
    severity: str
    sqlstate: str | None
    message: str
    context: str
    stamp: str
    """Text that holds the entry's time, if it has one."""
    pid: int | None
    start: int
    end: int


def _decoded(line: bytes) -> str:
    try:
        text = line.decode()
    except UnicodeDecodeError:
        # A log is in its databases' encodings, and does not name them. This is the commonest of the others.
        text = line.decode("cp1252", errors="replace")
    return text.rstrip("\r").replace("\0", "")


def _lines_from(text: bytes, start: int) -> Iterator[tuple[int, str]]:
    """Each with the place where it ends."""
    limit = min(start + REACH_BYTES, len(text))
    while start < limit:
        end = text.find(b"\n", start, limit)
        end = limit if end < 0 else end
        yield end, _decoded(text[start:end])
        start = end + 1


def _blocks_from(text: bytes, start: int) -> Iterator[tuple[int, str]]:
    """Like its lines, but those that begin with a tab come together, which takes a third of the time."""
    limit = min(start + REACH_BYTES, len(text))
    while start < limit and (block := _BLOCK.match(text, start, limit)):
        yield block.end(), _decoded(block[0]).replace("\r\n", "\n").replace("\n\t", "\n")
        start = block.end() + 1


def _lines_back(text: bytes, place: int) -> Iterator[tuple[int, str]]:
    """The line around the place and those before it, each with the place where it starts."""
    limit = max(place - REACH_BYTES, 0)
    end = text.find(b"\n", place, place + REACH_BYTES)
    end = min(place + REACH_BYTES, len(text)) if end < 0 else end
    while end >= limit:
        start = max(text.rfind(b"\n", limit, end) + 1, limit)
        yield start, _decoded(text[start:end])
        end = start - 1


def _json(line: str, start: int, end: int) -> Entry | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    names = "error_severity", "state_code", "message", "context", "timestamp"
    values = (str(fields.get(name) or "").encode(errors="replace").decode().replace("\0", "") for name in names)
    severity, sqlstate, message, context, stamp = values
    pid = fields.get("pid")
    return Entry(severity, sqlstate or None, message, context, stamp, pid if type(pid) is int else None, start, end)


def _csv(text: bytes, start: int) -> Entry | None:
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
    return Entry(row[11], row[12], row[13], row[18], row[0], pid, start, end)


def _continues(line: str) -> bool:
    """An editor may have turned the tab into spaces; a padded prefix starts with them too."""
    return line.startswith(("\t", "#011")) or (line.startswith(" ") and not _SEVERITY.search(line)) or not line


def _assemble(lines: Iterator[tuple[int, str]], start: int, stamp: str, pid: int | None) -> Entry | None:
    end, line = next(lines)
    if not (first := _SEVERITY.search(line)):
        return None
    prefix = line[: first.start()]
    parts = {first[1]: (current := [line[first.end() :]])}
    for line_end, line in lines:
        if _continues(line):
            current.append(line.removeprefix("#011").lstrip(" \t"))
        elif (label := _SEVERITY.search(line)) and label[1] in _ATTACHED and label[1] not in parts:
            parts[label[1]] = current = [line[label.end() :]]
        else:
            break
        end = line_end
    message, context = ("\n".join(parts.get(name, ())).replace("#012#011", "\n") for name in (first[1], "CONTEXT"))
    pid = pid or (int(found[1]) if (found := _PID.search(prefix)) else None)
    return Entry(first[1], first[2], message, context, f"{prefix}\n{stamp}", pid, start, end)


def _of_process(lines: Iterator[tuple[int, str]], pid: str) -> Iterator[tuple[int, str]]:
    """Other processes' lines come between those of one syslog entry."""
    for place, line in lines:
        if pid in line and (header := _SYSLOG.match(line)) and pid == (header[2] or header[4]):
            yield place, line[header.end() :]
        elif line.startswith("\t"):
            yield place, line


def _opens(line: str) -> bool:
    return not _continues(line) and bool(label := _SEVERITY.search(line)) and bool(label and label[1] not in _ATTACHED)


def entry_at(text: bytes, place: int) -> Entry | None:
    start, line = next(_lines_back(text, place))
    if line.startswith("{"):
        return _json(line, start, next(_lines_from(text, start))[0])
    if header := _SYSLOG.match(line):
        pid = header[2] or header[4]
        for start, line in _of_process(_lines_back(text, place), pid):
            if _opens(line):
                return _assemble(_of_process(_lines_from(text, start), pid), start, header[1] or header[3], int(pid))
        return None
    # A quote is doubled within a CSV field, so no field can hold a line that starts like a row.
    in_csv = b'""' in text[place : place + 80]
    for start, line in _lines_back(text, place):
        if _CSV_START.match(line) and ((row := _csv(text, start)) or in_csv):
            return row
        if _opens(line) and not (in_csv and b'""' in text[start:place]):
            return _assemble(_blocks_from(text, start), start, "", None)
    return None
