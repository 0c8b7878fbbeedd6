"""Turns a file's bytes, as they arrive, into pieces of text of bounded size."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import webencodings

from pgvac.domain.encodings import CODECS
from pgvac.domain.problems import Invalid

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PIECE_BYTES = 1 << 20
MAX_ZIP_BYTES = 4 << 30
_HEAD_BYTES = 10
_ZIP = re.compile(rb"PK\x03\x04")
_COMPRESSIONS: dict[str, tuple[re.Pattern[bytes], Callable[[Any], Any]]] = {
    "gzip": (re.compile(rb"\x1f\x8b"), gzip.open),
    "bzip2": (re.compile(rb"BZh[1-9]1AY&SY"), bz2.open),
    "xz": (re.compile(rb"\xfd7zXZ"), lzma.open),
    "zstd": (re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), zstd.open),
}
_DAMAGE = OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile


class EndsTooSoon(Exception):
    """The file was cut off. Whatever came before that has been passed on."""


class _PieceFile(io.RawIOBase):
    """Lets a library read the pieces as a file."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._unread = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size


def is_packed(head: bytes) -> bool:
    return bool(_ZIP.match(head) or any(magic.match(head) for magic, _ in _COMPRESSIONS.values()))


def _with_head(pieces: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head, rest = b"", iter(pieces)
    for piece in rest:
        if len(head := head + piece) >= _HEAD_BYTES:
            break
    return head, chain([head], rest)


def _unpacked(kind: str, file: Any) -> Iterator[bytes]:
    try:
        with file:
            yield from iter(lambda: file.read1(PIECE_BYTES), b"")
    except EOFError:
        raise EndsTooSoon from None
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise  # It is the disk that has failed.
        raise Invalid(f"The {kind} data is damaged: {error}.", "Copy the file again.") from None


def _decompressed(source: Iterable[bytes]) -> Iterator[bytes]:
    head, pieces = _with_head(source)
    for kind, (magic, open_packed) in _COMPRESSIONS.items():
        if magic.match(head):
            return _unpacked(kind, open_packed(io.BufferedReader(_PieceFile(pieces))))
    return pieces


def _zipped_files(pieces: Iterable[bytes]) -> Iterator[Iterator[bytes]]:
    """A zip file lists its members at its end, so it waits in a temporary file that has no name."""
    with tempfile.TemporaryFile() as copy:
        for piece in pieces:
            if copy.tell() + len(piece) > MAX_ZIP_BYTES:
                raise Invalid(f"The zip file is larger than {MAX_ZIP_BYTES >> 30} GB.", "Unpack it, or use gzip.")
            copy.write(piece)
        try:
            with zipfile.ZipFile(copy) as archive:
                for member in archive.infolist():
                    if not (member.is_dir() or member.filename.startswith("__MACOSX/")):
                        yield _decompressed(_unpacked("zip", archive.open(member)))
        except (*_DAMAGE, RuntimeError, ValueError) as error:
            raise Invalid(f"The zip file cannot be read: {error}.", "Unpack it, and give the logs in it.") from None


def files_in(source: Iterable[bytes]) -> Iterator[Iterator[bytes]]:
    """Yields the content of the file, or of each file in it. Read each to its end before asking for the next."""
    head, pieces = _with_head(source)
    yield from _zipped_files(pieces) if _ZIP.match(head) else [_decompressed(pieces)]


def decoded(pieces: Iterable[bytes], encoding: str) -> Iterator[str]:
    """A byte order mark overrides the encoding. A byte that does not fit becomes U+FFFD."""
    decoder = webencodings.IncrementalDecoder(webencodings.Encoding(encoding, codecs.lookup(CODECS[encoding])))
    for piece in pieces:
        if (text := decoder.decode(piece)) or not piece:
            yield text
    if text := decoder.decode(b"", final=True):
        yield text
