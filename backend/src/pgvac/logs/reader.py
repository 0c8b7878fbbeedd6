"""Reads a log as it arrives, in constant memory.

Few entries are about vacuums, so the reader does not go line by line. It searches the bytes for the words of those few
entries, and parses only the entries around them.
"""

import re
from collections.abc import Iterator
from datetime import tzinfo

from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.runs.logged_runs import LoggedRun, LogProblem, LogReport
from pgvac.logs.entries import MAX_ENTRY_BYTES, entry_at
from pgvac.logs.messages import ANCHORS, AT_ANCHOR, IncompleteSummary, parse_run
from pgvac.logs.times import names_a_zone, parse_time
from pgvac.logs.unpacking import PIECE_BYTES, Unpacker

MAX_TEXT_BYTES = 256 << 30
RUNS_PER_BATCH = 500
_EXAMPLE_CHARACTERS = 300
_HEAD_BYTES = 1 << 16
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_IN_VACUUM = re.compile(rb"while (?:scanning|vacuuming|cleaning up|truncating)[^\n]*\Z")
_TRANSLATIONS = tuple(
    words.encode()
    for words in (
        *("Vacuum der Tabelle", "vacuum automátic", "VACUUM automatique", "vacuum automatico", "vacuum av tabell"),
        *("limpeza automática", "automatyczne odkurzanie", "otomatik vacuum", "очистка таблицы", "очищення таблиці"),
        *("自動VACUUM", "自动清理", "자동 청소"),
    )
)
NO_ENTRY = Reason(
    "A line mentions a vacuum, but is not part of a log entry.", "Use the log as PostgreSQL or syslog wrote it."
)
INCOMPLETE = Reason("A vacuum's entry is cut off or altered.", "That vacuum was left out.")
UNKNOWN_LINE = Reason("A vacuum's entry has a line that pgvac does not know.", "The rest of the entry was read.")
NO_TIME = Reason("A vacuum's entry has no date.", "A run without one cannot be imported. Put %m in log_line_prefix.")
NO_ZONE = Reason(
    "A vacuum's time is in an unknown zone.",
    "Import the log again, and give the log_timezone that the server had.",
)
TRANSLATED = Reason("The messages are translated, and pgvac reads only English ones.", "Set lc_messages to C.")
TRUNCATED = Reason("The gzip file ends too soon.", "It was read as far as it goes.")


def _require_text(head: bytes) -> None:
    """NUL bytes are ignored, since a log that was truncated while it was open begins with them."""
    if len(_CONTROLS.findall(head)) > max(len(head.replace(b"\0", b"")) / 25, 4):
        raise Invalid("This is not a text file.", "Give a log as PostgreSQL or syslog wrote it, plain or gzipped.")


class LogReader:
    """Call `feed` with the file's bytes, in pieces of any size, and then `finish`."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._unpacker = Unpacker()
        self._pieces: list[bytes] = []
        self._waiting_bytes = 0
        self._text = b""
        self._searched_to = 0
        self._last_entry_start = -1
        self._lines_before = 0
        self.report = LogReport()

    def feed(self, data: bytes, last: bool = False) -> Iterator[LoggedRun]:
        for piece in self._unpacker.feed(data, last):
            self._pieces.append(piece)
            self._waiting_bytes += len(piece)
            self.report.bytes += len(piece)
            if self.report.bytes > MAX_TEXT_BYTES:
                raise Invalid(
                    f"The log has more than {MAX_TEXT_BYTES >> 30} GB of text.", "Split it into smaller files."
                )
            if self._waiting_bytes >= PIECE_BYTES:
                yield from self._search(last=False)

    def finish(self) -> Iterator[LoggedRun]:
        yield from self.feed(b"", last=True)
        yield from self._search(last=True)
        unterminated_lines = 1 if self._text and not self._text.endswith(b"\n") else 0
        self.report.lines = self._lines_before + self._text.count(b"\n") + unterminated_lines
        if self._unpacker.truncated:
            self._note_problem(TRUNCATED, len(self._text) - 1, "")

    def batches(self, data: bytes) -> Iterator[list[LoggedRun]]:
        """Calls `feed`, or `finish` if `data` is empty. Runs found before a fault are yielded before it is raised."""
        batch: list[LoggedRun] = []
        try:
            for run in self.feed(data) if data else self.finish():
                batch.append(run)
                if len(batch) == RUNS_PER_BATCH:
                    yield batch
                    batch = []
        except Invalid:
            if batch:
                yield batch
            raise
        if batch:
            yield batch

    def _note_problem(self, reason: Reason, offset: int, example: str | None = None) -> None:
        if trouble := next((trouble for trouble in self.report.troubles if trouble.reason is reason), None):
            trouble.count += 1
            return
        if example is None:
            start = max(self._text.rfind(b"\n", 0, offset) + 1, offset - _EXAMPLE_CHARACTERS // 2)
            example = self._text[start : start + _EXAMPLE_CHARACTERS].decode(errors="replace").partition("\n")[0]
        line = self._lines_before + self._text.count(b"\n", 0, offset) + 1
        self.report.troubles.append(
            LogProblem(reason, 1, line, example[:_EXAMPLE_CHARACTERS].replace("\0", "").strip())
        )

    def _offsets_of(self, words: tuple[bytes, ...], until: int) -> list[int]:
        offsets = []
        for word in words:
            offset = self._text.find(word, self._searched_to)
            while 0 <= offset < until:
                offsets.append(offset)
                offset = self._text.find(word, offset + 1)
        return sorted(offsets)

    def _search(self, last: bool) -> Iterator[LoggedRun]:
        discarded = max(self._searched_to - MAX_ENTRY_BYTES, 0)
        self._lines_before += self._text.count(b"\n", 0, discarded)
        self._text = b"".join([self._text[discarded:], *self._pieces])
        self._pieces, self._waiting_bytes = [], 0
        if not self._searched_to:
            _require_text(self._text[:_HEAD_BYTES])
        self._searched_to -= discarded
        self._last_entry_start -= discarded
        until = len(self._text) if last else max(len(self._text) - MAX_ENTRY_BYTES, self._searched_to)
        for offset in self._offsets_of(ANCHORS, until):
            if AT_ANCHOR.match(self._text, offset) and (run := self._run_at(offset)):
                self.report.vacuums += 1
                yield run
        if not self.report.vacuums:
            for offset in self._offsets_of(_TRANSLATIONS, until):
                self._note_problem(TRANSLATED, offset)
        self._searched_to = until

    def _run_at(self, offset: int) -> LoggedRun | None:
        if self._text.startswith(b" relation ", offset) and not _IN_VACUUM.search(self._text, offset - 130, offset):
            return None
        if (entry := entry_at(self._text, offset)) is None or entry.end < offset:
            self._note_problem(NO_ENTRY, offset)
            return None
        if entry.start == self._last_entry_start:
            return None
        self._last_entry_start = entry.start
        try:
            run = parse_run(entry, *(parse_time(entry.time_text, self._zone) or (None, 1.0)))
        except IncompleteSummary:
            self._note_problem(INCOMPLETE, offset)
            return None
        if run and run.ended_at is None:
            self._note_problem(NO_ZONE if names_a_zone(entry.time_text) else NO_TIME, offset)
        for line in run.unknown_lines if run else ():
            self._note_problem(UNKNOWN_LINE, offset, line)
        return run
