"""Reads a log off the event loop, in a thread or in a child process."""

import asyncio
import contextlib
import fcntl
import pickle
import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

from pgvac.domain.problems import Invalid, Reason, Unavailable
from pgvac.domain.runs.logged_runs import LoggedRun, LogReport
from pgvac.logs.reader import LogOptions, LogReader
from pgvac.logs.unpacking import PIECE_BYTES

LogBatches = AsyncGenerator[list[LoggedRun] | LogReport]
"""It yields batches of runs, and the report last."""


async def in_thread(pieces: Iterable[bytes], options: LogOptions) -> LogBatches:
    """This suits an amount so small that starting a process would cost more."""
    reader = LogReader(options)
    batches = reader.batches(pieces)
    while (batch := await asyncio.to_thread(next, batches, None)) is not None:
        yield [found.run for found in batch]
    yield reader.report


def _start_child(options: LogOptions) -> subprocess.Popen[bytes]:
    arguments = options.zone.key if options.zone else "", options.encoding, "start" if options.from_start else ""
    command = [sys.executable, "-P", "-m", "pgvac.logs.child", *arguments]
    child = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True)
    # A larger pipe saves the child many waits for its interpreter lock. Only Linux offers one, and may refuse.
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(child.stdin or -1, fcntl.F_SETPIPE_SZ, PIECE_BYTES)
    return child


async def in_process(pieces: AsyncIterator[bytes], options: LogOptions) -> LogBatches:
    """The parsing gets a core of its own, and does not hold up the console's interpreter."""
    child = _start_child(options)
    assert child.stdin
    assert child.stdout
    source, results = child.stdin, child.stdout
    # A thread moves a whole piece at once, whereas the event loop would wake each time that the pipe fills.
    threads = ThreadPoolExecutor(2, "log-pipe")

    async def feed() -> None:
        try:
            with contextlib.suppress(BrokenPipeError):
                async for piece in pieces:
                    await asyncio.wrap_future(threads.submit(source.write, piece))
                await asyncio.wrap_future(threads.submit(source.close))
        except Exception:
            # If the child saw an end of file, it would take an entry that was cut off for a whole one.
            child.kill()
            raise

    feeding = asyncio.create_task(feed())
    try:
        while isinstance(result := await asyncio.wrap_future(threads.submit(pickle.load, results)), list):
            yield result
        if isinstance(result, Reason):
            raise Invalid(result.detail, result.hint)
        yield result
    except (EOFError, pickle.UnpicklingError):
        if feeding.done():
            feeding.result()
        raise Unavailable(
            "The process that read the log has died.", "Check whether the console's machine ran out of memory."
        ) from None
    finally:
        feeding.cancel()
        child.kill()
        threads.shutdown()
        with contextlib.suppress(BrokenPipeError):
            source.close()
        results.close()
        child.wait()
        await asyncio.gather(feeding, return_exceptions=True)
