"""Holds a step back while the standbys catch up, and on a patched server steers its throttle as it runs."""

import asyncio
import contextlib
import time
from dataclasses import replace

from pgvac.domain.changes.throttle import Override
from pgvac.domain.jobs.jobs import why_too_late
from pgvac.domain.jobs.lag_limit import LagLimit, bytes_for_each_cost, throttle_for, without_slots
from pgvac.domain.problems import Conflict, Problem, Reason
from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.servers.servers import reached
from pgvac.domain.words import size
from pgvac.loops.jobs.job_context import JobContext
from pgvac.loops.supervision import patiently
from pgvac.monitored import commands, statements
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.jobs.lag_limit import read_lag, read_replicas
from pgvac.monitored.probes.servers.capabilities import require_extension
from pgvac.services.clock import now
from pgvac.services.jobs.jobs import throttle_home
from pgvac.store.tables import databases

_STEER_S, _WAIT_S, _REPORT_S, _LONGEST_RETRY_S = 0.1, 0.5, 5.0, 30.0
_BEHIND = Reason("Waiting for the standbys to catch up.", None)


class LagGuard:
    """For one step."""

    def __init__(self, desk: JobContext, limit: LagLimit) -> None:
        self._desk = desk
        self._limit = limit
        self._home: str | None = None
        self._own = Override(None, None)
        self._bytes_a_cost = 0.0
        self._retry_s = _WAIT_S
        self.most_bytes = 0

    async def _watching(self, stack: contextlib.AsyncExitStack) -> Session:
        dsn = self._desk.console.vault.open((await self._desk.server()).sealed_dsn)
        async with self._desk.unless_stopped():
            return await stack.enter_async_context(connect(dsn))

    async def _caught_up(self) -> None:
        desk = self._desk
        async with contextlib.AsyncExitStack() as stack:
            session = await self._watching(stack)
            if not self._limit.standbys and self._limit.at_start is None:
                self._limit = replace(self._limit, at_start=without_slots(await read_replicas(session)))
                await desk.set_lag_limit(self._limit)
            while not (desk.stopped or why_too_late(desk.job, desk.step, now())):
                await desk.permitted_server()
                try:
                    if self._limit.lets_start(await read_lag(session, self._limit)):
                        break
                    await desk.update(reason=_BEHIND)
                except Conflict as absent:
                    await desk.update(reason=absent.reason)
                await desk.pause(_WAIT_S)
        await desk.update(reason=None)

    async def before(self) -> VacuumOptions:
        """Gives the options to start with: a speed that is safe until the first look, for each TOAST and partition."""
        await self._caught_up()
        desk, options = self._desk, self._desk.job.options
        server = await desk.server()
        known = await patiently(lambda: desk.console.store.read(databases.of_server, server.id))
        self._home = await throttle_home(desk.console, server, desk.job.kind, options)
        if not self._home or not (reading := next((d.reading for d in known if d.reading), None)):
            self._home = None
            return options
        delay_ms, limit = (float(reading.settings[f"vacuum_cost_{name}"].text) for name in ("delay", "limit"))
        delay_ms = delay_ms if options.cost_delay_ms is None else options.cost_delay_ms
        self._own, self._bytes_a_cost = (
            Override(delay_ms, options.cost_limit or int(limit)),
            bytes_for_each_cost(reading),
        )
        first = self._throttle(self._limit.max_bytes // 2)
        return replace(options, cost_delay_ms=first.delay_ms, cost_limit=first.limit)

    def _throttle(self, lag_bytes: int) -> Override:
        return throttle_for(self._limit, lag_bytes, self._bytes_a_cost, self._own)

    async def _lag(self, session: Session) -> tuple[int, str]:
        """Also in words. One that is away counts as being at the limit."""
        try:
            lag_bytes = await read_lag(session, self._limit)
        except Conflict as absent:
            return self._limit.max_bytes, absent.reason.detail.removesuffix(".")
        self.most_bytes = max(self.most_bytes, lag_bytes)
        return lag_bytes, f"Lag {size(lag_bytes)}"

    async def _steer(self) -> None:
        desk, reported_at = self._desk, time.monotonic()
        async with contextlib.AsyncExitStack() as stack:
            watching, acting, server = await self._watching(stack), None, await desk.server()
            if self._home:
                acting = await stack.enter_async_context(
                    commands.connect_to_change(desk.console.action_dsn(server), self._home)
                )
                await require_extension(acting, reached(server).started_at)
            while True:
                lag_bytes, lag = await self._lag(watching)
                if acting and (attempt := desk.step.attempt):
                    speed = self._throttle(lag_bytes)
                    await acting.execute(statements.set_own_vacuum_cost(attempt.pid, attempt.backend_started_at, speed))
                    if time.monotonic() - reported_at >= _REPORT_S:
                        reported_at = time.monotonic()
                        desk.print("PGVAC", f"{lag}: cost limit {speed.limit}, delay {speed.delay_ms:g} ms.")
                self._retry_s = _WAIT_S
                await asyncio.sleep(_STEER_S if acting else _WAIT_S)

    async def during(self) -> None:
        while not self._desk.stopped:
            try:
                await self._steer()
            except Problem as problem:
                self._desk.print("WARNING", f"The lag guard is not steering, and will try again: {problem}")
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)
