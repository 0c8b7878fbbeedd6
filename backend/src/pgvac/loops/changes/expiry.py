"""Undoes a server's temporary changes when they expire, and settles the changes whose answer was lost."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pgvac.domain.changes.changes import MAX_SEND_TIME, Change
from pgvac.domain.changes.expiry import DueChange, due_values
from pgvac.domain.problems import Problem
from pgvac.domain.servers.servers import Server, state_of
from pgvac.loops.supervision import Backoff, log
from pgvac.services.changes import unconfirmed
from pgvac.services.changes.expiry import end_due_changes
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.horizon import clearances
from pgvac.store.changes import changes
from pgvac.store.servers import servers

_BUSY_PAUSE_S = 1.0
_IDLE_PAUSE_S = 10.0
_COMMIT_GRACE = timedelta(seconds=2)
"""A commit may still be on its way to the server for this long after its sender has died."""
_MAX_UNCONFIRMED_AGE = timedelta(days=7)
# Checking an obstacle again is cheap. A statement that fails leaves an audit row and a line in the server's log.
_MAX_RECHECK_PAUSE_S = 10.0
_EXTRA_PAUSE_PER_CHANGE_S = 0.02
_MAX_RESEND_PAUSE_S = 300.0


@dataclass
class _Retry:
    attempts: int = 0
    failed_statements: int = 0
    next_at: float = 0
    """The time of the next attempt, on the monotonic clock."""

    def schedule_next(self, statement_failed: bool, changes_tried: int) -> None:
        if statement_failed:
            self.failed_statements += 1
            pause_s = min(2 ** min(self.failed_statements, 16), _MAX_RESEND_PAUSE_S)
        else:
            pause_s = min(2 ** min(self.attempts, 16), _MAX_RECHECK_PAUSE_S + _EXTRA_PAUSE_PER_CHANGE_S * changes_tried)
        self.attempts += 1
        self.next_at = time.monotonic() + pause_s


class ChangeExpiry:
    def __init__(self, console: Console, server_id: str) -> None:
        self._console = console
        self._store = console.store
        self._server_id = server_id
        self._settle_backoff = Backoff()
        self._retries: dict[str, _Retry] = {}

    async def run(self) -> None:
        with self._console.hub.listen("changes", "databases", server_id=self._server_id) as listener:
            while True:
                unsettled = await self._store.read(changes.unconfirmed, self._server_id, now() - _MAX_UNCONFIRMED_AGE)
                await self._settle_lost_answers(unsettled)
                pause_s = await self._expire([change for change in unsettled if not self._answer_is_lost(change)])
                any_recent = any(now() - change.created_at < MAX_SEND_TIME for change in unsettled)
                announcements = await listener.wait(min(pause_s, _BUSY_PAUSE_S if any_recent else _IDLE_PAUSE_S))
                if any(announcement.topic == "databases" for announcement in announcements):
                    self._settle_backoff = Backoff()

    async def _expire(self, being_sent: Sequence[Change]) -> float:
        """Ends the changes that are due, and returns the seconds until there may be more to do."""
        checked_at, soonest = now(), await self._store.read(changes.next_expiry, self._server_id)
        any_due = soonest and soonest <= checked_at
        expiring = await self._store.read(changes.expiring, self._server_id) if any_due else []
        busy_ids = {change_id for change in being_sent for change_id in (change.id, change.undoes)}
        dues = [due for due in due_values(expiring, checked_at) if due.change.id not in busy_ids]
        self._retries = {due.change.id: self._retries.get(due.change.id) or _Retry() for due in dues}
        if ready := [due for due in dues if self._retries[due.change.id].next_at <= time.monotonic()]:
            await self._end(ready)
        expiry_times = [soonest, *(change.expires_at for change in expiring)]
        until_expiries = [(at - now()).total_seconds() for at in expiry_times if at and at > checked_at]
        until_retries = [retry.next_at - time.monotonic() for retry in self._retries.values()]
        return min([_IDLE_PAUSE_S, *until_expiries, *until_retries])

    async def _end(self, dues: Sequence[DueChange]) -> None:
        problems = await end_due_changes(self._console, await self._store.read(servers.get, self._server_id), dues)
        for due in dues:
            problem = problems.get(due.change.id)
            if problem and problem.reason != due.change.expiry_progress.error:
                log.warning("change %s has not expired, and will be tried again: %s", due.change.id, problem)
            self._retries[due.change.id].schedule_next(bool(problem and problem.audited), len(dues))

    def _answer_is_lost(self, change: Change) -> bool:
        # With a shared store, another console may still be waiting for the change's lock.
        grace = _COMMIT_GRACE if self._store.file or change.error else MAX_SEND_TIME
        return change.id not in self._console.changes_in_flight and abs(now() - change.created_at) > grace

    async def _settle_lost_answers(self, newest_first: Sequence[Change]) -> None:
        # The table is part of the key so that a restore, which gives it a new id, resets the backoff.
        lost = {(change.id, change.table): change for change in reversed(newest_first) if self._answer_is_lost(change)}
        self._settle_backoff.keep_only(lost)
        if not (ready := [key for key in lost if self._settle_backoff.ready(key)]):
            return
        server = await self._store.read(servers.get, self._server_id)
        if state_of(server.status, now()) != "up":
            return
        for key in ready:
            self._settle_backoff.failed(key)
            try:
                await self._settle(server, lost[key].id)
            except Problem as problem:
                log.warning("the outcome of change %s will be checked again: %s", lost[key].id, problem)

    async def _settle(self, server: Server, change_id: str) -> None:
        # The answer may have arrived since the list was read.
        change = await self._store.read(changes.get, change_id)
        if change.state != "unconfirmed":
            return
        if change.kind == "clearance":
            applied = await clearances.took_effect(self._console, server, change)
        else:
            applied = await unconfirmed.took_effect(self._console, server, change)
        if applied is not None:
            await unconfirmed.record_outcome(self._console, server, change, applied)
