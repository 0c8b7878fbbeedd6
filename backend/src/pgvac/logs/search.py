"""Finds the vacuums in a log's text as it arrives, in constant memory.

Few entries are about vacuums, so the search does not go line by line. It looks for the words of those few entries, and
parses only the entries around them.
"""

import heapq
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from pgvac.domain.problems import Reason
from pgvac.domain.runs.logged_runs import LoggedRun, LogProblem, LogReport
from pgvac.logs import problems
from pgvac.logs.entries import CSV_START, MAX_ENTRY_CHARACTERS, entry_at
from pgvac.logs.messages import ANCHORS, AT_ANCHOR, IncompleteSummary, parse_run
from pgvac.logs.stderr import LogEntry
from pgvac.logs.times import names_a_zone, parse_time
from pgvac.logs.unpacking import PIECE_BYTES

EXAMPLE_CHARACTERS = 300
_HELD_IN_A_STALL = 1 << 14
_IN_VACUUM = re.compile(r"while (?:scanning|vacuuming|cleaning up|truncating)[^\n]*\Z")
_ANY_ENTRY = re.compile(
    rf'(?:LOG|STATEMENT):\s|(?:NOTICE|WARNING|ERROR|FATAL|PANIC):  \S|"error_severity":|^{CSV_START.pattern}',
    re.MULTILINE,
)
_TRANSLATIONS = (
    *("Vacuum der Tabelle", "vacuum automátic", "VACUUM automatique", "vacuum automatico", "vacuum av tabell"),
    *("limpeza automática", "automatyczne odkurzanie", "otomatik vacuum", "очистка таблицы", "очищення таблиці"),
    *("自動VACUUM", "自动清理", "자동 청소"),
)


class Found(NamedTuple):
    run: LoggedRun
    entry: LogEntry


class VacuumSearch:
    """Searches one file, and adds what it meets to the report."""

    def __init__(self, zone: tzinfo | None, report: LogReport) -> None:
        self._zone = zone
        self._report = report
        self._pieces: list[str] = []
        self._waiting_size = 0
        self._text = ""
        self._searched_to = 0
        self._size_at_last_pause = 0
        self._parsed: list[tuple[int, int]] = []
        """A heap of the lines that belong to entries which have been parsed."""
        self._second: int | None = None
        self._unfinished_in_second: Counter[tuple[str, str | None]] = Counter()
        self.has_entries = False

    def feed(self, piece: str) -> list[Found] | None:
        """Returns None while it waits for more text."""
        if not piece:
            return self._pause()
        self._pieces.append(piece)
        self._waiting_size += len(piece)
        if self._waiting_size < PIECE_BYTES:
            return None
        self._take_pieces()
        return list(self._search(len(self._text) - MAX_ENTRY_CHARACTERS))

    def finish(self) -> list[Found]:
        self._take_pieces()
        found = list(self._search(len(self._text)))
        self._report.lines += self._text.count("\n") + (1 if self._text and not self._text.endswith("\n") else 0)
        self._text = ""
        return found

    def _pause(self) -> list[Found]:
        """Searches the lines that had arrived by the previous pause, whose entries should be whole by now."""
        self._take_pieces()
        text = self._text
        until = text.rfind("\n", 0, max(self._size_at_last_pause, 0)) + 1
        # A download can stall anywhere, unlike a server, which writes whole entries.
        if not text.endswith("\n") or text.rfind("index scans: ") > text.rfind("system usage: "):
            until = min(until, len(text) - _HELD_IN_A_STALL)
        self._size_at_last_pause = len(text)
        return list(self._search(until))

    def _take_pieces(self) -> None:
        discarded = max(self._searched_to - MAX_ENTRY_CHARACTERS, 0)
        self._report.lines += self._text.count("\n", 0, discarded)
        self._text = "".join([self._text[discarded:], *self._pieces])
        self._pieces, self._waiting_size = [], 0
        self._searched_to -= discarded
        self._size_at_last_pause -= discarded
        self._parsed = [(start - discarded, end - discarded) for start, end in self._parsed]

    def _note(self, reason: Reason, offset: int, example: str | None = None) -> None:
        if self._report.count_again(reason):
            return
        if example is None:
            start = max(self._text.rfind("\n", 0, offset) + 1, offset - EXAMPLE_CHARACTERS // 2)
            example = self._text[start : start + EXAMPLE_CHARACTERS].partition("\n")[0]
        line = self._report.lines + self._text.count("\n", 0, offset) + 1
        self._report.troubles.append(
            LogProblem(reason, 1, line, example[:EXAMPLE_CHARACTERS].replace("\0", "").strip())
        )

    def _offsets_of(self, words: tuple[str, ...], until: int) -> list[int]:
        offsets = []
        for word in words:
            offset = self._text.find(word, self._searched_to)
            while 0 <= offset < until:
                offsets.append(offset)
                offset = self._text.find(word, offset + 1)
        return sorted(offsets)

    def _search(self, until: int) -> Iterator[Found]:
        until = max(until, self._searched_to)
        self.has_entries = self.has_entries or bool(_ANY_ENTRY.search(self._text))
        for offset in self._offsets_of(ANCHORS, until):
            if AT_ANCHOR.match(self._text, offset) and not self._is_parsed(offset) and (found := self._run_at(offset)):
                self._report.vacuums += 1
                self.has_entries = True
                yield found
        if not self._report.vacuums:
            for offset in self._offsets_of(_TRANSLATIONS, until):
                self.has_entries = True
                self._note(problems.TRANSLATED, offset)
        self._searched_to = until

    def _is_parsed(self, offset: int) -> bool:
        while self._parsed and self._parsed[0][1] < offset:
            heapq.heappop(self._parsed)
        return bool(self._parsed) and self._parsed[0][0] <= offset

    def _numbered(self, run: LoggedRun) -> LoggedRun:
        """Entries without figures can be alike in everything that all log formats have, down to the second."""
        if (second := int(run.ended_at.timestamp()) if run.ended_at else None) != self._second:
            self._second = second
            self._unfinished_in_second.clear()
        if not run.ended_at or run.elapsed_seconds is not None:
            return run
        alike = run.relation, run.record.outcome
        self._unfinished_in_second[alike] += 1
        return replace(run, earlier_alike=self._unfinished_in_second[alike] - 1)

    def _run_at(self, offset: int) -> Found | None:
        if self._text.startswith(" relation ", offset) and not _IN_VACUUM.search(self._text, offset - 130, offset):
            return None
        if (cut := entry_at(self._text, offset)) is None or cut.spans[-1][1] < offset:
            self._note(problems.NO_ENTRY, offset)
            line_end = self._text.find("\n", offset)
            heapq.heappush(self._parsed, (offset, len(self._text) if line_end < 0 else line_end))
            return None
        for span in cut.spans:
            heapq.heappush(self._parsed, span)
        if not (entry := cut.entry):
            return None
        try:
            run = parse_run(entry, *(parse_time(entry.time_text, self._zone) or (None, 1.0)))
        except IncompleteSummary:
            self._note(problems.INCOMPLETE, offset)
            return None
        if not run:
            return None
        has_doubled_quotes = run.relation.startswith('"') and run.relation.endswith('"')
        if has_doubled_quotes and (run.name_parts > 1 or '"' in entry.time_text):
            self._note(problems.NO_CSV_HEADER, offset)
            return None
        if run.ended_at is None:
            self._note(problems.NO_ZONE if names_a_zone(entry.time_text) else problems.NO_TIME, offset)
        if run.undecodable:
            self._note(problems.UNDECODABLE, offset, run.relation)
        for line in run.unknown_lines:
            self._note(problems.UNKNOWN_LINE, offset, line)
        return Found(self._numbered(run), entry)
