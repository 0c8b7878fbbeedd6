"""Parses the server's messages about vacuums. Each line is parsed alone, since every version has added some."""

import contextlib
import math
import re
from datetime import datetime
from typing import Any

from pgvac.domain.runs.logged_runs import LoggedIndex, LoggedRun
from pgvac.domain.runs.records import RunOutcome, partial_record
from pgvac.logs.stderr import LogEntry

ANCHORS = ("vacuum", " relation ")
"""Every entry about a vacuum contains one of these. Each costs a pass over the whole log."""
AT_ANCHOR = re.compile(
    r"vacuum (?:to prevent wraparound )?of table |(?<=finished )vacuuming |(?<=skipping )vacuum of | relation "
)

_INTEGER = r"-?[0-9]{1,18}"
_REAL = r"[0-9]{1,15}(?:\.[0-9]{1,6})?"
_SUMMARY = re.compile(
    r"(?:(automatic) (aggressive )?vacuum (to prevent wraparound )?of table|finished vacuuming)"
    rf' "(.{{1,200}}?)": index scans: ({_INTEGER})',
    re.DOTALL,
)
_SUMMARY_START = re.compile(r"automatic (aggressive )?vacuum |finished vacuuming ")
_SKIPPED = re.compile(r'skipping vacuum of "(.{1,64})" --- (.+)', re.DOTALL)
_IN_AUTOVACUUM = re.compile(r'^automatic vacuum of table "(.{1,200})"\s*\Z', re.DOTALL | re.MULTILINE)
_IN_RELATION = re.compile(
    r'^while (?:scanning|vacuuming|cleaning up|truncating) [^\n]*?relation "(.{1,130})"(?: to \d+ blocks)?$',
    re.MULTILINE,
)
_CANCELS = ("canceling ", "terminating ")
_INDEX = re.compile(rf'index "(.*)": pages: ({_INTEGER}) in total')
_WORKERS = re.compile(rf"({_INTEGER}) planned, ({_INTEGER}) launched")
# In these patterns, # stands for an integer and % for a real number.
_PATTERN_BY_LABEL = {
    label: re.compile(pattern.replace("#", _INTEGER).replace("%", _REAL))
    for label, pattern in {
        "pages": r"(?P<pages_removed>#) removed, (?P<pages_total>#) remain(?:, (?P<pages_scanned>#) scanned)?",
        "tuples": r"(?P<tuples_removed>#) removed, (?P<tuples_remaining>#) remain, (?P<tuples_recently_dead>#) are dead"
        r"(?:.*oldest xmin: (?P<oldest_xmin>#))?",
        "tuples missed": r"(?P<tuples_missed_dead>#) dead",
        "removable cutoff": r"(?P<oldest_xmin>#),",
        "frozen": r"(?P<pages_frozen>#) pages .* had (?P<tuples_frozen>#) tuples",
        "delay time": r"(?P<delay_ms>%) ms",
        "I/O timings": r"read: (?P<read_ms>%) ms, write: (?P<write_ms>%) ms",
        "buffer usage": r"(?P<buffer_hits>#) hits, (?P<buffer_reads>#) (?:misses|reads), (?P<buffer_dirtied>#) dirtied",
        "WAL usage": r"(?P<wal_records>#) records, (?P<wal_fpi>#) full page images, (?P<wal_bytes>#) bytes",
        "system usage": r".*elapsed: (?P<elapsed_s>%) s",
    }.items()
}
_TYPES = {
    name: str if name == "oldest_xmin" else float if name.endswith(("_ms", "_s")) else int
    for pattern in _PATTERN_BY_LABEL.values()
    for name in pattern.groupindex
}
_IGNORED_LABELS = (
    "new relfrozenxid",
    "new relminmxid",
    "visibility map",
    "index scan",
    "avg read rate",
    "heap pages of",
    "memory usage",
)
_FORMER_LINE_BREAK = re.compile(
    rf'(?:(?<!:)[,;]?\s+|\\n(?:\\t)?)(?=index "|parallel workers: |(?:{"|".join(_PATTERN_BY_LABEL)}): '
    rf"|(?:{'|'.join(_IGNORED_LABELS)})[^,:]*: )"
)
"""Some services put a whole entry on one line."""


class IncompleteSummary(Exception):
    """The entry begins like a vacuum's summary, but lacks its essential lines."""


def _parse_summary(entry: LogEntry, head: re.Match[str], at: datetime | None, resolution_s: float) -> LoggedRun:
    figures: dict[str, Any] = {"outcome": "succeeded", "index_passes": int(head[5])}
    indexes, workers, unknown, failsafe = [], [], [], False
    body = entry.message[head.end() :].strip()
    if body.count("system usage: CPU") > 1:
        raise IncompleteSummary  # The lines of two vacuums have been mixed.
    for line in body.split("\n") if "\n" in body else _FORMER_LINE_BREAK.split(f" {body.removeprefix(',')}"):
        label, _, rest = line.partition(": ")
        if (pattern := _PATTERN_BY_LABEL.get(label)) and (match := pattern.match(rest)):
            for name, text in match.groupdict().items():
                if text:
                    figures[name] = _TYPES[name](text)
        elif match := _INDEX.match(line):
            indexes.append(LoggedIndex(match[1], int(match[2])))
        elif label == "parallel workers" and (match := _WORKERS.search(rest)):
            # The server adds up the workers over all passes, except for the cleanup.
            passes = 1 if "cleanup" in rest else max(figures["index_passes"], 1)
            workers.append([math.ceil(int(total) / passes) for total in match.groups()])
        elif label.startswith(_IGNORED_LABELS):
            failsafe |= label.endswith("by failsafe")
        elif line.strip():
            unknown.append(line)
    if "elapsed_s" not in figures or "tuples_removed" not in figures:
        raise IncompleteSummary
    if "pages_total" in figures:
        figures["pages_total"] += figures["pages_removed"]
    if "read_ms" in figures:
        figures["io_ms"] = figures.pop("read_ms") + figures.pop("write_ms")
    if workers:
        figures["workers_planned"], figures["workers_launched"] = map(max, zip(*workers, strict=True))
    automatic, aggressive, anti_wraparound, relation = head.group(1, 2, 3, 4)
    started_by, mode = "manual", None
    if automatic:
        started_by = "autovacuum_wraparound" if anti_wraparound else "autovacuum"
        mode = "aggressive" if aggressive else "normal"
    return LoggedRun(
        relation=relation,
        name_parts=3,
        ended_at=at,
        resolution_s=resolution_s,
        elapsed_seconds=figures.pop("elapsed_s"),
        pid=entry.pid,
        started_by=started_by,
        mode="failsafe" if failsafe else mode,
        record=partial_record(**figures),
        indexes=tuple(indexes),
        unknown_lines=tuple(unknown),
    )


def parse_verbose_summary(message: str) -> LoggedRun | None:
    """Parses the message with which VACUUM VERBOSE ends a relation from PostgreSQL 15, as a client receives it."""
    if head := _SUMMARY.match(message):
        with contextlib.suppress(IncompleteSummary):
            return _parse_summary(LogEntry("INFO", None, message, "", "", None), head, None, 0)
    return None


def parse_run(entry: LogEntry, at: datetime | None, resolution_s: float) -> LoggedRun | None:
    """Returns None for an entry about something else, such as a statement that quotes one of these messages."""

    def unfinished(
        relation: str, name_parts: int, started_by: str | None, outcome: RunOutcome, reason: str
    ) -> LoggedRun:
        sqlstate = entry.sqlstate if entry.sqlstate and len(entry.sqlstate) == 5 else None
        record = partial_record(outcome, reason=reason.strip()[:500], sqlstate=sqlstate)
        return LoggedRun(relation, name_parts, at, resolution_s, None, entry.pid, started_by, None, record)

    if entry.severity in ("LOG", "INFO") and _SUMMARY_START.match(entry.message):
        if head := _SUMMARY.match(entry.message):
            return _parse_summary(entry, head, at, resolution_s)
        raise IncompleteSummary
    if entry.severity in ("LOG", "WARNING") and (match := _SKIPPED.match(entry.message)):
        return unfinished(match[1], 1, "autovacuum" if entry.severity == "LOG" else "manual", "skipped", match[2])
    if entry.severity not in ("ERROR", "FATAL") or "parallel worker" in entry.context:
        return None
    outcome: RunOutcome = "cancelled" if entry.message.startswith(_CANCELS) else "failed"
    if match := _IN_AUTOVACUUM.search(entry.context):
        return unfinished(match[1], 3, "autovacuum", outcome, entry.message)
    # A parallel worker logs its own end too, but only the leader's entry is a run.
    if (match := _IN_RELATION.search(entry.context)) and "background worker" not in entry.message:
        started_by = "autovacuum" if "autovacuum" in entry.message else "manual"
        return unfinished(match[1], 2, started_by, outcome, entry.message)
    return None
