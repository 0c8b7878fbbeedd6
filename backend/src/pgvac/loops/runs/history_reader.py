"""Copies the patched server's record of runs into the store, a batch at a time."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.problems import Problem, Reason
from pgvac.domain.runs.history_buffer import HistoryBuffer, HistoryCursor, read_past, resume
from pgvac.domain.runs.records import RecordedSpan
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.extension import home_of
from pgvac.domain.servers.servers import Capabilities
from pgvac.monitored.connection import Refused, Session, connect
from pgvac.monitored.probes.runs.records import read_records, read_ring, read_spans
from pgvac.monitored.probes.servers.capabilities import require_extension
from pgvac.services.console import Console
from pgvac.store.db.leases import Lease
from pgvac.store.runs import records
from pgvac.store.tables import databases

_RUNS_A_BATCH = 500
_SPANS_A_BATCH = 5000
_SPANS_A_RUN = 5000
# A standing connection to another database would block DROP DATABASE, so each visit there opens a new one.
_VISIT_PERIOD_S = 4.0
_RETRY_S = 15.0
_NAMES_PERIOD_S = 60.0
# With nothing to store, the cursor's time only decides how wide a later gap is drawn.
_IDLE_SAVE_PERIOD = timedelta(seconds=30)
_ORPHAN_AGE = timedelta(minutes=10)
_SWITCHED_OFF = Reason("The server records nothing, because pgvac.max_runs is 0.", "Reset it, and restart the server.")


@dataclass(frozen=True)
class _Route:
    database: str
    dsn: str | None
    """None where the collector's connection is already in that database."""
    server_started_at: datetime
    cluster: int


class HistoryReader:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._lease = lease
        self._cursor: HistoryCursor | None = None
        self._saved: HistoryCursor | None = None
        # Read as they come, since a long run's first spans may be overwritten before it ends.
        self._spans: dict[int, deque[RecordedSpan]] = defaultdict(lambda: deque(maxlen=_SPANS_A_RUN))
        self._running: set[int | None] = set()
        self._route: _Route | None = None
        self._not_before = -math.inf
        self._asked_for_names_at: dict[int, float] = {}
        self._draining = asyncio.Lock()
        self._behind = False
        self.error: Reason | None = None

    async def survey(self, found: Capabilities, dsn: str) -> None:
        """Decides where to read. Without pg_read_all_stats it waits, so that a grant finds all still unread."""
        route = None
        if found.run_history and found.sees_all_activity:
            home = home_of(found, await self._console.store.read(databases.of_server, self._lease.server_id))
            route = (
                _Route(home, None if found.has_extension else dsn, found.started_at, found.cluster) if home else None
            )
        if route != self._route:
            self._route, self._not_before, self.error = route, -math.inf, None

    def _due(self, visiting: bool) -> _Route | None:
        route = self._route
        return route if route and (route.dsn is not None) == visiting and time.monotonic() >= self._not_before else None

    def _failed(self, problem: Problem) -> None:
        self.error = Reason(f"The server's record cannot be read: {problem}", problem.reason.hint)
        self._not_before = time.monotonic() + _RETRY_S

    async def step(self, standing: Session, running: Collection[Run]) -> bool:
        """Reads a batch on the collector's connection, if the extension is there. True if more is waiting."""
        self._running = {run.progress.server_run_id for run in running}
        if not (route := self._due(visiting=False)):
            return False
        try:
            async with self._draining:
                await self._drain(standing, route)
        except Refused as problem:
            self._failed(problem)
            return False
        return self._behind

    async def visit(self) -> None:
        """For an extension in another database. A loop of its own, so that a slow connection holds up no sample."""
        while True:
            if (route := self._due(visiting=True)) and route.dsn:
                try:
                    visit = self._console.visits[self._lease.server_id]
                    async with visit, connect(route.dsn, database=route.database) as session, self._draining:
                        await require_extension(session, route.server_started_at)
                        await self._drain(session, route)
                        while self._behind:
                            await self._drain(session, route)
                except Problem as problem:
                    self._failed(problem)
            await asyncio.sleep(_VISIT_PERIOD_S)

    async def _drain(self, session: Session, route: _Route) -> None:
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
            found = await read_records(session, route.cluster, cursor.seq, _RUNS_A_BATCH)
            found = [run for run in found if run.seq <= ring.last_seq]
        cursor, gaps = read_past(cursor, found)
        self._behind = cursor.seq < ring.last_seq or cursor.span_seq < ring.last_span_seq
        if ring.max_runs and not self._behind:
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
        for run_id in done | self._orphans(cursor):
            self._spans.pop(run_id, None)
        if found:
            self._console.hub.announce("runs", server_id)
            self._ask_for_names(ended)

    async def _take_spans(self, session: Session, cursor: HistoryCursor, ring: HistoryBuffer) -> HistoryCursor:
        if cursor.span_seq >= ring.last_span_seq:
            return cursor
        found = await read_spans(session, cursor.span_seq, _SPANS_A_BATCH)
        for span in found:
            self._spans[span.server_run_id].append(span)
        return replace(cursor, span_seq=found[-1].seq if found else ring.last_span_seq)

    def _orphans(self, cursor: HistoryCursor) -> set[int]:
        """Runs whose row will not come: it was overwritten, or stored before this console started."""
        ages = {run_id: cursor.complete_until - spans[-1].span.ended_at for run_id, spans in self._spans.items()}
        return {run_id for run_id, age in ages.items() if age > _ORPHAN_AGE and run_id not in self._running}

    def _ask_for_names(self, ended: Collection[Run]) -> None:
        """Seldom, since a table that has come and gone will never be found."""
        since = time.monotonic() - _NAMES_PERIOD_S
        self._asked_for_names_at = {oid: at for oid, at in self._asked_for_names_at.items() if at >= since}
        for oid in {run.progress.table.database_oid for run in ended if run.needs_names and run.progress.table.oid}:
            if oid not in self._asked_for_names_at:
                self._asked_for_names_at[oid] = time.monotonic()
                self._console.hub.announce("sweep_wanted", self._lease.server_id, oid)
