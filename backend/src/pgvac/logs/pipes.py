"""Reads a file or a pipe. A pipe may stay open for days, and bring a line now and then."""

import contextlib
import os
import select
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from pgvac.domain.problems import Invalid
from pgvac.logs.unpacking import PIECE_BYTES

_PAUSE_S = 1.0


def _pieces(descriptor: int) -> Iterator[bytes]:
    """Only time spent waiting counts towards a pause, so a slow reader does not take a backlog for a quiet pipe."""
    waited_s = 0.0
    while True:
        began = time.monotonic()
        is_ready = select.select([descriptor], [], [], _PAUSE_S - waited_s)[0]
        waited_s += time.monotonic() - began
        if is_ready:
            if not (piece := os.read(descriptor, PIECE_BYTES)):
                return
            yield piece
        if waited_s >= _PAUSE_S:
            waited_s = 0.0
            yield b""


def pieces_of(path: Path) -> Iterator[bytes]:
    """`-` is standard input."""
    try:
        with contextlib.nullcontext(sys.stdin) if str(path) == "-" else path.open("rb") as source:
            yield from _pieces(source.fileno())
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.", "Name a log file.") from None
