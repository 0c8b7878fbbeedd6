"""Reads a log from its bytes to its vacuums."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pgvac.domain.problems import Invalid
from pgvac.domain.runs.logged_runs import LogProblem, LogReport
from pgvac.logs import problems
from pgvac.logs.envelopes import unwrapped, with_head
from pgvac.logs.search import EXAMPLE_CHARACTERS, Found, VacuumSearch
from pgvac.logs.unpacking import EndsTooSoon, decoded, files_in

MAX_TEXT_BYTES = 256 << 30
_CHECKED_CHARACTERS = 1 << 16
_PAUSES_BEFORE_DOUBT = 10
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class LogOptions:
    zone: ZoneInfo | None = None
    encoding: str = "UTF8"
    from_start: bool = True
    """False if the bytes begin in the middle of a file."""


def _require_text(head: str) -> None:
    """NUL bytes are ignored, since a log that was truncated while it was open begins with them."""
    if len(_CONTROLS.findall(head)) > max(len(head.replace("\0", "")) / 25, 4):
        raise Invalid("This is not a text file.", "Give a log as PostgreSQL or its service wrote it.")


def _beginning(head: str) -> str:
    """Returns the first line. Indented JSON has only a bracket there, so a short line is joined with the next."""
    first_line, *others = head.replace("\0", "").strip()[:EXAMPLE_CHARACTERS].split("\n")
    return " ".join(" ".join([first_line, *others] if len(first_line.strip()) < 3 else [first_line]).split())


class LogReader:
    def __init__(self, options: LogOptions) -> None:
        self._options = options
        self._is_cut_off = False
        self.report = LogReport()

    def batches(self, pieces: Iterable[bytes]) -> Iterator[list[Found]]:
        """Yields a list for each megabyte or pause, even an empty one. What precedes a fault is still yielded."""
        for content in files_in(pieces):
            yield from self._read_file(content)

    def _counted(self, content: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for piece in content:
                self.report.bytes += len(piece)
                if self.report.bytes > MAX_TEXT_BYTES:
                    raise Invalid(f"The log has more than {MAX_TEXT_BYTES >> 30} GB of text.", "Split it into parts.")
                yield piece
        except EndsTooSoon:
            self._is_cut_off = True

    def _read_file(self, content: Iterable[bytes]) -> Iterator[list[Found]]:
        search, self._is_cut_off = VacuumSearch(self._options.zone, self.report), False
        head, pieces = with_head(decoded(self._counted(content), self._options.encoding))
        _require_text(head[:_CHECKED_CHARACTERS])
        beginning, pauses = _beginning(head) if self._options.from_start else "", 0
        not_a_log = LogProblem(problems.NOT_A_LOG, 1, 1, beginning)
        try:
            for piece in unwrapped(head, pieces, self._options.from_start):
                found, pauses = search.feed(piece), pauses + (not piece)
                # A pipe may never end, and must not look as if it were being read.
                if not piece and pauses == _PAUSES_BEFORE_DOUBT and not search.has_entries:
                    self._note(not_a_log)
                if found is not None:
                    yield found
        except EndsTooSoon:
            self._is_cut_off = True
        except Invalid:
            yield search.finish()
            raise
        yield search.finish()
        if self._is_cut_off:
            self._note(LogProblem(problems.TRUNCATED, 1, max(self.report.lines, 1), ""))
        self.report.troubles = [trouble for trouble in self.report.troubles if trouble is not not_a_log]
        if beginning and not search.has_entries:
            self._note(not_a_log)

    def _note(self, problem: LogProblem) -> None:
        if not self.report.count_again(problem.reason):
            self.report.troubles.append(problem)
