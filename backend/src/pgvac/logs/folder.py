"""Finds what is new in a folder of logs that are being written, renamed, compressed and overwritten."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgvac.domain.problems import Unavailable
from pgvac.logs.entries import MAX_ENTRY_CHARACTERS
from pgvac.logs.envelopes import needs_its_start
from pgvac.logs.unpacking import PIECE_BYTES, is_packed

_HEAD_BYTES = 1024


@dataclass(frozen=True)
class LogFile:
    path: Path
    fingerprint: str
    """A hash of its first line, which identifies the file whatever it is renamed to."""
    size: int
    plain: bool
    """It can be read from the middle: it is not compressed, UTF-16, one JSON document or CSV with a header."""

    def continues_at(self, bytes_read: int) -> bool:
        return self.plain and MAX_ENTRY_CHARACTERS < bytes_read < self.size


def unreadable(path: Path, error: OSError) -> Unavailable:
    return Unavailable(
        f"Cannot read {path}: {error.strerror}.", "Let pgvac's user read it, for example with log_file_mode = 0640."
    )


def _identify(path: Path, size: int) -> LogFile | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    first_line, newline, _ = head.partition(b"\n")
    plain = not (is_packed(head) or head.startswith((b"\xff\xfe", b"\xfe\xff")))
    if plain and not newline and len(head) < _HEAD_BYTES:
        return None
    plain = plain and not (newline and needs_its_start(head.decode("utf-8-sig", "replace")))
    return LogFile(path, hashlib.blake2b(first_line if plain else head, digest_size=12).hexdigest(), size, plain)


def list_files(folder: Path) -> tuple[list[LogFile], Unavailable | None]:
    """Returns the files, oldest first, and the reason if one could not be read."""
    try:
        paths = list(folder.iterdir())
    except OSError as error:
        raise unreadable(folder, error) from None
    by_mtime, failure = [], None
    for path in paths:
        try:
            if path.is_file() and (file := _identify(path, (stat := path.stat()).st_size)):
                by_mtime.append((stat.st_mtime, file))
        except FileNotFoundError:
            continue
        except OSError as error:
            failure = unreadable(path, error)
    return [file for _, file in sorted(by_mtime, key=lambda pair: pair[0])], failure


def read_pieces(file: LogFile, bytes_read: int) -> Iterator[bytes]:
    """Starts a little before `bytes_read`, since the last entry may have been only half written then."""
    with file.path.open("rb") as source:
        if file.continues_at(bytes_read):
            source.seek(bytes_read - MAX_ENTRY_CHARACTERS)
            # Skip to the start of an entry, since a partial one would be reported as a problem.
            give_up_at = bytes_read - MAX_ENTRY_CHARACTERS // 2
            while (line := source.readline(MAX_ENTRY_CHARACTERS)) and source.tell() < give_up_at:
                if line[:1].isdigit() or line.startswith(b"{"):
                    source.seek(-len(line), 1)
                    break
        while (left := file.size - source.tell()) > 0 and (piece := source.read(min(PIECE_BYTES, left))):
            yield piece
