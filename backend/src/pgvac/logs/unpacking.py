"""Turns a file's bytes, as they arrive, into pieces of UTF-8 of bounded size."""

import codecs
import zlib
from collections.abc import Iterator

from pgvac.domain.problems import Invalid

PIECE_BYTES = 1 << 20
_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2"}
_HEAD_BYTES = 6


class Unpacker:
    def __init__(self) -> None:
        self._head: bytes | None = b""
        self._text_head: bytes | None = b""
        self._gzip: zlib._Decompress | None = None
        self._utf16: codecs.IncrementalDecoder | None = None

    @property
    def truncated(self) -> bool:
        return self._gzip is not None and not self._gzip.eof

    def feed(self, data: bytes, last: bool = False) -> Iterator[bytes]:
        if self._head is not None:
            self._head = data = self._head + data
            if len(data) < _HEAD_BYTES and not last:
                return
            self._head = None
            if kind := next((kind for magic, kind in _OTHER_ARCHIVES.items() if data.startswith(magic)), None):
                raise Invalid(
                    f"This is an archive of type {kind}, which pgvac cannot read.",
                    "Unpack it, or compress the log with gzip.",
                )
            self._gzip = zlib.decompressobj(31) if data.startswith(_GZIP) else None
        pieces = (data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))
        for piece in self._decompressed(data) if self._gzip else pieces:
            yield self._as_utf8(piece)

    def _decompressed(self, data: bytes) -> Iterator[bytes]:
        assert self._gzip
        while True:
            if self._gzip.eof:
                # Another gzip file may follow, or the zeros with which an archive is padded.
                if not (data := data.lstrip(b"\0")):
                    return
                self._gzip = zlib.decompressobj(31)
            try:
                piece = self._gzip.decompress(data, PIECE_BYTES)
            except zlib.error as error:
                raise Invalid(f"The gzip data is damaged: {error}.", "Copy the file again.") from None
            data = self._gzip.unused_data if self._gzip.eof else self._gzip.unconsumed_tail
            yield piece
            if not data and len(piece) < PIECE_BYTES:
                return

    def _as_utf8(self, piece: bytes) -> bytes:
        if self._text_head is not None:
            self._text_head = piece = self._text_head + piece
            if len(piece) < len(codecs.BOM_UTF8):
                return b""
            self._text_head = None
            if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                self._utf16 = codecs.getincrementaldecoder("utf-16")("replace")
            piece = piece.removeprefix(codecs.BOM_UTF8)
        return self._utf16.decode(piece).encode() if self._utf16 else piece
