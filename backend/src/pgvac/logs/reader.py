"""Reads a log as it arrives, in constant memory.

Few entries are about vacuums, so it does not go line by line. It searches the bytes for the words
of those few, and cuts out only the entries around them.
"""

import re
from collections.abc import Iterator
from datetime import tzinfo

from pgvac.domain.problems import Invalid, Reason
from pgvac.domain.runs.logged_runs import LoggedRun, LogReport, Trouble
from pgvac.logs.entries import REACH_BYTES, entry_at
from pgvac.logs.messages import ANCHORS, AT_ANCHOR, Incomplete, run_in
from pgvac.logs.times import names_a_zone, time_in
from pgvac.logs.unpacking import PIECE_BYTES, Unpacker

MAX_TEXT_BYTES = 256 << 30
RUNS_A_BATCH = 500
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
    "A line names a vacuum, but is no part of a log entry.", "Give the log as PostgreSQL or syslog wrote it."
)
INCOMPLETE = Reason("A vacuum's entry is cut off or altered.", "That vacuum was left out.")
UNKNOWN_LINE = Reason("A vacuum's entry has a line that pgvac does not know.", "The rest of the entry was read.")
NO_TIME = Reason("A vacuum's entry has no date.", "Put %m in log_line_prefix. Without it, a run cannot be imported.")
NO_ZONE = Reason(
    "A vacuum's time is in an unknown zone.",
    "Give the log_timezone that the server had. Until then it cannot be imported.",
)
TRANSLATED = Reason("The messages are translated, and pgvac reads only English ones.", "Set lc_messages to C.")
CUT_SHORT = Reason("The gzip file ends too soon.", "It was read as far as it goes.")


def _require_text(head: bytes) -> None:
    """Zeros do not count: a log that was truncated while open begins with them."""
    if len(_CONTROLS.findall(head)) > max(len(head.replace(b"\0", b"")) / 25, 4):
        raise Invalid("This is not a text file.", "Give a log as PostgreSQL or syslog wrote it, plain or gzipped.")


class LogReader:
    """Feed it the file's bytes in pieces of any size, then finish it."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._unpacker = Unpacker()
        self._pieces: list[bytes] = []
        self._waiting_bytes = 0
        self._text = b""
        self._searched = 0
        self._last_start = -1
        self._lines_before = 0
        self.report = LogReport()

    def feed(self, data: bytes, last: bool = False) -> Iterator[LoggedRun]:
        for piece in self._unpacker.feed(data, last):
            self._pieces.append(piece)
            self._waiting_bytes += len(piece)
            self.report.bytes += len(piece)
            if self.report.bytes > MAX_TEXT_BYTES:
                raise Invalid(f"The log has more than {MAX_TEXT_BYTES >> 30} GB of text.", "Split it.")
            if self._waiting_bytes >= PIECE_BYTES:
                yield from self._search(last=False)

    def finish(self) -> Iterator[LoggedRun]:
        yield from self.feed(b"", last=True)
        yield from self._search(last=True)
        self.report.lines = self._lines_before + self._text.count(b"\n") + (self._text[-1:] not in b"\n")
        if self._unpacker.cut_short:
            self._note(CUT_SHORT, len(self._text) - 1, "")

    def batches(self, data: bytes) -> Iterator[list[LoggedRun]]:
        """Feeds it, or with no data finishes it. What was found before a fault in the file is given first."""
        batch = []
        try:
            for run in self.feed(data) if data else self.finish():
                batch.append(run)
                if len(batch) == RUNS_A_BATCH:
                    yield batch
                    batch = []
        except Invalid:
            yield from filter(None, [batch])
            raise
        yield from filter(None, [batch])

    def _note(self, reason: Reason, place: int, example: str | None = None) -> None:
        if trouble := next((trouble for trouble in self.report.troubles if trouble.reason is reason), None):
            trouble.count += 1
            return
        if example is None:
            start = max(self._text.rfind(b"\n", 0, place) + 1, place - _EXAMPLE_CHARACTERS // 2)
            example = self._text[start : start + _EXAMPLE_CHARACTERS].decode(errors="replace").partition("\n")[0]
        line = self._lines_before + self._text.count(b"\n", 0, place) + 1
        self.report.troubles.append(Trouble(reason, 1, line, example[:_EXAMPLE_CHARACTERS].replace("\0", "").strip()))

    def _places(self, words: tuple[bytes, ...], until: int) -> list[int]:
        places = []
        for word in words:
            place = self._text.find(word, self._searched)
            while 0 <= place < until:
                places.append(place)
                place = self._text.find(word, place + 1)
        return sorted(places)

    def _search(self, last: bool) -> Iterator[LoggedRun]:
        done_with = max(self._searched - REACH_BYTES, 0)
        self._lines_before += self._text.count(b"\n", 0, done_with)
        self._text = b"".join([self._text[done_with:], *self._pieces])
        self._pieces, self._waiting_bytes = [], 0
        if not self._searched:
            _require_text(self._text[:_HEAD_BYTES])
        self._searched -= done_with
        self._last_start -= done_with
        until = len(self._text) if last else max(len(self._text) - REACH_BYTES, self._searched)
        for place in self._places(ANCHORS, until):
            if AT_ANCHOR.match(self._text, place) and (run := self._read(place)):
                self.report.vacuums += 1
                yield run
        if not self.report.vacuums:
            for place in self._places(_TRANSLATIONS, until):
                self._note(TRANSLATED, place)
        self._searched = until

    def _read(self, place: int) -> LoggedRun | None:
        if self._text.startswith(b" relation ", place) and not _IN_VACUUM.search(self._text, place - 130, place):
            return None
        if (entry := entry_at(self._text, place)) is None or entry.end < place:
            self._note(NO_ENTRY, place)
            return None
        if entry.start == self._last_start:
            return None
        self._last_start = entry.start
        try:
            run = run_in(entry, *(time_in(entry.stamp, self._zone) or (None, 1.0)))
        except Incomplete:
            self._note(INCOMPLETE, place)
            return None
        if run and run.ended_at is None:
            self._note(NO_ZONE if names_a_zone(entry.stamp) else NO_TIME, place)
        for line in run.unknown_lines if run else ():
            self._note(UNKNOWN_LINE, place, line)
        return run
