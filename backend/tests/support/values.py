"""Domain values with plain defaults, for tests that need no server."""

from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

from pgvac.domain.progress import Counters, Process, Progress
from pgvac.domain.tables import TableKey

START = datetime(2026, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def progress(leader=None, *workers, scanned=0, **changes):
    leader = leader or Process(1, "scanning heap")
    counters = replace(Counters(*[None] * len(fields(Counters))), heap_blocks_scanned=scanned)
    plain = Progress(
        "vacuum", TableKey(1, 2), "d", START, START, None, None, "manual", None, leader.phase, counters, leader, workers
    )
    return replace(plain, **changes)
