"""The process that parses a large log for the console. It reads bytes, and writes pickled batches of runs."""

import pickle
import signal
import sys
from queue import Queue
from threading import Thread

from pgvac.domain.problems import Invalid
from pgvac.logs.reader import LogOptions, LogReader
from pgvac.logs.times import zone_named
from pgvac.logs.unpacking import PIECE_BYTES

_PIECES_AHEAD = 12
_BATCHES_AHEAD = 32


def _receive(inbox: Queue[bytes]) -> None:
    # This avoids sys.stdin, whose lock this thread might still hold when the process exits.
    with open(0, "rb", closefd=False) as source:
        while data := source.read(PIECE_BYTES):
            inbox.put(data)
    inbox.put(b"")


def _send(outbox: Queue[bytes]) -> None:
    while True:
        sys.stdout.buffer.write(outbox.get())
        sys.stdout.buffer.flush()
        outbox.task_done()


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    zone, encoding, from_start = sys.argv[1:]
    reader = LogReader(LogOptions(zone_named(zone) if zone else None, encoding, bool(from_start)))
    # A pipe holds little, so queues let the parsing go on while the console stores a batch.
    inbox: Queue[bytes] = Queue(_PIECES_AHEAD)
    Thread(target=_receive, args=[inbox], daemon=True).start()
    outbox: Queue[bytes] = Queue(_BATCHES_AHEAD)
    Thread(target=_send, args=[outbox], daemon=True).start()
    try:
        for batch in filter(None, reader.batches(iter(inbox.get, b""))):
            outbox.put(pickle.dumps([found.run for found in batch]))
        outbox.put(pickle.dumps(reader.report))
    except Invalid as problem:
        outbox.put(pickle.dumps(problem.reason))
    outbox.join()


if __name__ == "__main__":
    main()
