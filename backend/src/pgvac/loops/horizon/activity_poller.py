"""Reads a server's vitals on the collector's connection."""

import math
import time
from collections.abc import Collection
from dataclasses import replace

from pgvac.domain.horizon.activity import ActivitySnapshot, Members
from pgvac.domain.horizon.activity_state import ActivityState, advance
from pgvac.domain.problems import Reason
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.monitored.connection import Refused, Session
from pgvac.monitored.probes.horizon.activity import read_activity, read_checkpoint, read_members
from pgvac.services.console import Console
from pgvac.services.replication import consumers
from pgvac.store.db.leases import Lease
from pgvac.store.horizon import activity

_PERIOD_S, _TURN_S = 3.0, 0.1
# After a much longer pause, a holder would count as a new one.
_LONGEST_S = 20.0
# A vacuum holds its exclusive lock for moments only.
_PERIOD_IN_TRUNCATION_S = 0.2
_MEMBERS_PERIOD_S = 30.0


class ActivityPoller:
    def __init__(self, console: Console, lease: Lease) -> None:
        self._console = console
        self._lease = lease
        self._watch: ActivityState | None = None
        self._members = Members(None, None)
        self._looked_at = self._members_at = -math.inf
        self.error: Reason | None = None

    async def _with_consumers(self, vitals: ActivitySnapshot) -> ActivitySnapshot:
        if not vitals.slots:
            return vitals
        known = await consumers.of_slots(self._console.store, self._lease.server_id)
        slots = (replace(slot, consumer=known.get(slot.name)) for slot in vitals.slots)
        return replace(vitals, slots=tuple(slots))

    async def step(self, session: Session, found: Capabilities, running: Collection[Run]) -> None:
        truncating = any(run.progress.phase == "truncating heap" for run in running)
        turn_s = self._console.owned.in_turn(_TURN_S)
        period_s = _PERIOD_IN_TRUNCATION_S if truncating else min(max(_PERIOD_S, turn_s), _LONGEST_S)
        if (began := time.monotonic()) - self._looked_at < period_s:
            return
        self._looked_at = began
        before = self._watch or await self._console.store.read(activity.find, self._lease.server_id)
        try:
            if began - self._members_at >= _MEMBERS_PERIOD_S:
                self._members, self._members_at = await read_members(session, found), began
            checkpoint = None if before else await read_checkpoint(session)
            vitals = await read_activity(session, found.cluster, self._members)
            self._watch, self.error = advance(before, await self._with_consumers(vitals), checkpoint), None
        except Refused as refusal:
            self.error = Reason(f"The horizon and the locks cannot be read: {refusal}", refusal.reason.hint)
            return
        await self._console.store.write(activity.save, self._lease, self._watch)
        self._console.hub.announce("vitals", self._lease.server_id)
