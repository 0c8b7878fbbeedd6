"""Copies the patched server's record of runs into the store, a batch at a time, between the collector's samples."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from pgvac.domain.extension import home_of
from pgvac.domain.problems import Problem, Reason
from pgvac.domain.records import RecordedSpan
from pgvac.domain.ring import Cursor, Ring, read_past, resume
from pgvac.domain.runs import Run
from pgvac.domain.servers import Capabilities
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.records import read_records, read_ring, read_spans
from pgvac.services.console import Console
from pgvac.store import databases, records
from pgvac.store.leases import Lease

_RUNS_A_BATCH = 500
_SPANS_A_BATCH = 5000
_SPANS_A_RUN = 5000
# A standing connection to another database would block DROP DATABASE, so each visit there opens a new one.
_VISIT_PERIOD_S = 4.0
_RETRY_S = 15.0
# With nothing to store, the cursor's time only decides how wide a later gap is drawn.
_IDLE_SAVE_PERIOD = timedelta(seconds=30)
_ORPHAN_AGE = timedelta(minutes=10)
_SWITCHED_OFF = Reason("The server records nothing, because pgvac.max_runs is 0.", "Reset it, and restart the server.")


class Drainer:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._lease = lease
        self._cursor: Cursor | None = None
        self._saved: Cursor | None = None
        # Read as they come, since a long run's first spans may be overwritten before it ends.
        self._spans: dict[int, deque[RecordedSpan]] = defaultdict(lambda: deque(maxlen=_SPANS_A_RUN))
        self._home: str | None = None
        self._dsn: str | None = None
        self._not_before = -math.inf
        self.error: Reason | None = None
        self.behind = False

    async def survey(self, found: Capabilities, dsn: str) -> None:
        """Decides where to read. Without pg_read_all_stats it waits, so that a grant finds all still unread."""
        home = None
        if found.run_history and found.sees_all_activity:
            home = home_of(found, await self._console.store.read(databases.of_server, self._lease.server_id))
        if home != self._home:
            self._not_before, self.error = -math.inf, None
        self._home, self._dsn = home, None if found.has_extension else dsn

    async def step(self, standing: Session, running: Collection[Run]) -> list[Run]:
        """Gives the runs that it has stored."""
        self.behind = False
        if self._home is None or time.monotonic() < self._not_before:
            return []
        try:
            if self._dsn is None:
                return await self._drain(standing, running)
            async with connect(self._dsn, database=self._home) as visit:
                stored = await self._drain(visit, running)
            self._not_before = time.monotonic() + (0 if self.behind else _VISIT_PERIOD_S)
        except Problem as problem:
            if self._dsn is None and not isinstance(problem, Refused):
                raise
            self.error = Reason(f"The server's record cannot be read: {problem}", problem.reason.hint)
            self._not_before = time.monotonic() + _RETRY_S
            return []
        return stored

    async def _drain(self, session: Session, running: Collection[Run]) -> list[Run]:
        store, server_id = self._console.store, self._lease.server_id
        ring = await read_ring(session)
        self.error = None if ring.max_runs else _SWITCHED_OFF
        if self._cursor is None:
            self._cursor = self._saved = await store.read(records.cursor, server_id)
        cursor, gaps = resume(self._cursor, ring)
        if cursor is not self._cursor:
            self._spans.clear()
            await store.write(records.save, self._lease, [], gaps, cursor)
            self._cursor = self._saved = cursor
            self._console.hub.announce("runs", server_id)
        self._cursor = cursor = await self._take_spans(session, cursor, ring)

        # A run's spans precede it, so any run in `ring` is whole once its spans are read that far.
        found = []
        if cursor.span_seq >= ring.last_span_seq and cursor.seq < ring.last_seq:
            found = await read_records(session, cursor.seq, _RUNS_A_BATCH)
            found = [run for run in found if run.seq <= ring.last_seq]
        cursor, gaps = read_past(cursor, found)
        self.behind = cursor.seq < ring.last_seq or cursor.span_seq < ring.last_span_seq
        if ring.max_runs and not self.behind:
            cursor = replace(cursor, complete_until=ring.at)

        ended = await store.read(records.joined, server_id, found, self._spans) if found else []
        done = {run.server_run_id for run in found}
        if found or not self._saved or cursor.complete_until - self._saved.complete_until > _IDLE_SAVE_PERIOD:
            # Whoever reads next must go back for the spans that are only held here.
            held = (spans[0].seq - 1 for run_id, spans in self._spans.items() if run_id not in done)
            saved = replace(cursor, span_seq=min(held, default=cursor.span_seq))
            await store.write(records.save, self._lease, ended, gaps, saved)
            self._saved = saved
        self._cursor = cursor
        for run_id in done | self._orphans(ring, running):
            self._spans.pop(run_id, None)
        if found:
            self._console.hub.announce("runs", server_id)
        return ended

    async def _take_spans(self, session: Session, cursor: Cursor, ring: Ring) -> Cursor:
        if cursor.span_seq >= ring.last_span_seq:
            return cursor
        found = await read_spans(session, cursor.span_seq, _SPANS_A_BATCH)
        for span in found:
            self._spans[span.server_run_id].append(span)
        return replace(cursor, span_seq=found[-1].seq if found else ring.last_span_seq)

    def _orphans(self, ring: Ring, running: Collection[Run]) -> set[int]:
        """Runs whose row will not come: it was overwritten, or stored before this console started."""
        if self.behind:
            return set()
        old = {run_id for run_id, spans in self._spans.items() if ring.at - spans[-1].span.ended_at > _ORPHAN_AGE}
        return old - {run.progress.server_run_id for run in running}
