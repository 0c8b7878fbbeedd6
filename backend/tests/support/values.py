"""Domain values with plain defaults, for tests that need no server."""

from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

from pgvac.domain.progress import Counters, Process, Progress
from pgvac.domain.records import Record, RecordedRun
from pgvac.domain.tables import Table, TableKey
from pgvac.domain.triggers import Trigger, Triggers

START = datetime(2026, 1, 1, tzinfo=UTC)
KEY = TableKey(1, 2)
BIG_OID = 4_000_000_000


def at(seconds):
    return START + timedelta(seconds=seconds)


def progress(leader=None, *workers, scanned=0, **changes):
    leader = leader or Process(1, "scanning heap")
    counters = replace(Counters(*[None] * len(fields(Counters))), heap_blocks_scanned=scanned)
    origin = "vacuum", KEY, "d", START, START, None, None, "manual", None
    plain = Progress(*origin, leader.phase, counters, leader, workers, None)
    return replace(plain, **changes)


def table(oid, name, **changes):
    quiet = Triggers(*[Trigger(0, 50.0)] * 3)
    unknown = [None] * 10
    plain = Table(
        TableKey(BIG_OID, oid),
        "public",
        name,
        "table",
        "permanent",
        False,
        *unknown,
        "counted",
        None,
        None,
        {},
        None,
        quiet,
        (),
    )
    return replace(plain, **changes)


def recorded(seq, **changes):
    """Began at START, and ended `seq` seconds later."""
    record = Record("succeeded", *[None] * (len(fields(Record)) - 1))
    plain = RecordedRun(
        seq,
        100 + seq,
        1,
        START,
        KEY,
        "d",
        "public",
        "t",
        None,
        "manual",
        "normal",
        START,
        at(seq),
        0,
        record,
    )
    return replace(plain, **changes)
