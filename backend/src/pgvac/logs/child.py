"""The process that parses a large log for the console. It reads bytes, and writes pickled batches of runs."""

import pickle
import signal
import sys
from itertools import chain
from queue import Queue
from threading import Thread

from pgvac.domain.problems import Invalid
from pgvac.logs.reader import LogReader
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
    reader = LogReader(zone_named(sys.argv[1]) if sys.argv[1:] else None)
    # A pipe holds little, so queues let the parsing go on while the console stores a batch.
    inbox: Queue[bytes] = Queue(_PIECES_AHEAD)
    Thread(target=_receive, args=[inbox], daemon=True).start()
    outbox: Queue[bytes] = Queue(_BATCHES_AHEAD)
    Thread(target=_send, args=[outbox], daemon=True).start()
    try:
        for data in chain(iter(inbox.get, b""), [b""]):
            for batch in reader.batches(data):
                outbox.put(pickle.dumps(batch))
        outbox.put(pickle.dumps(reader.report))
    except Invalid as problem:
        outbox.put(pickle.dumps(problem.reason))
    outbox.join()


if __name__ == "__main__":
    main()
