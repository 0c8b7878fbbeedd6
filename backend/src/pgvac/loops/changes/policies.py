"""Checks a server's policies after its sweeps, and puts right what has drifted."""

import asyncio
import time
from dataclasses import replace
from itertools import groupby

from pgvac.domain.changes.policies import (
    MOST_DRIFT_LISTED,
    Claims,
    Compliance,
    Drift,
    Policy,
    claims_of,
    drift_of,
    passing_claims,
)
from pgvac.domain.problems import Problem, Reason
from pgvac.domain.servers.servers import Server, state_of, why_read_only
from pgvac.loops.supervision import Backoff
from pgvac.services.changes import batches
from pgvac.services.changes.batches import BatchEntry
from pgvac.services.changes.reloptions import ChangeRequest, LockWait
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.store.changes import changes, policies
from pgvac.store.servers import servers
from pgvac.store.tables import selections

_TABLES_A_ROUND = 200
_IDLE_S = 30
_SHORTEST_REST_S = 1
_REST_FOR_EACH_SECOND = 20


class PolicyEnforcer:
    def __init__(self, console: Console, server_id: str) -> None:
        self._console = console
        self._store = console.store
        self._server_id = server_id
        self._backoff = Backoff()
        self._errors: dict[tuple[str, str], Reason] = {}
        self._reading_s = 0.0

    async def run(self) -> None:
        with self._console.hub.listen("tables", "plans", server_id=self._server_id) as listener:
            while True:
                self._reading_s = 0
                if found := await self._store.read(policies.of_server, self._server_id):
                    await self._round(found)
                await asyncio.sleep(max(_SHORTEST_REST_S, self._reading_s * _REST_FOR_EACH_SECOND))
                await listener.wait(_IDLE_S)

    async def _round(self, found: list[Policy]) -> None:
        server = await self._store.read(servers.get, self._server_id)
        claims: Claims = {}
        drifting = set()
        for policy in found:
            began = time.monotonic()
            covered = await self._store.read(selections.resolve, server.id, policy.selection)
            # Read after the tables, so that every change which they show is among these.
            passing = passing_claims(await self._store.read(changes.expiring, server.id), covered)
            drift = await asyncio.to_thread(drift_of, policy, covered, claims | passing)
            self._reading_s += time.monotonic() - began
            claims = claims_of(policy, [str(table.key) for table, _ in covered]) | claims
            drift = await self._correct(server, policy, drift) if policy.enforce else drift
            drifting |= {(policy.id, one.table.id) for one in drift}
            drifted = len({one.table.id for one in drift})
            compliance = Compliance(now(), len(covered), drifted, tuple(drift[:MOST_DRIFT_LISTED]))
            await self._store.write(policies.set_compliance, policy.id, compliance)
            if not policy.compliance or replace(policy.compliance, checked_at=compliance.checked_at) != compliance:
                self._console.hub.announce("jobs", server.id)
        self._backoff.keep_only(drifting)
        self._errors = {key: error for key, error in self._errors.items() if key in drifting}

    async def _obstacles(self, server: Server, parts: list[BatchEntry]) -> dict[str, Reason]:
        """Looking first keeps what will never work from filling the audit trail."""
        found: dict[str, Reason] = {}
        for _, group in groupby(parts, key=lambda part: part.database):
            own = list(group)
            try:
                plan = await batches.preview_parts(self._console, server, own, LockWait())
                found |= {one.table.id: one.obstacle for one in plan.tables if one.obstacle}
            except Problem as problem:
                found |= {part.table.id: problem.reason for part in own}
        return found

    async def _correct(self, server: Server, policy: Policy, drift: list[Drift]) -> list[Drift]:
        """Gives what is left."""
        barred = why_read_only(server) or (server.status.error if server.status else None)
        free = [one for one in drift if not one.why and self._backoff.ready((policy.id, one.table.id))]
        parts = [BatchEntry(one.table, one.database, one.wanted) for one in free[:_TABLES_A_ROUND]]
        corrected = set()
        if parts and not barred and state_of(server.status, now()) == "up":
            obstacles = await self._obstacles(server, parts)
            allowed = [part for part in parts if part.table.id not in obstacles]
            order = ChangeRequest(f"(policy {policy.name})")
            for row in await batches.carry_out(self._console, server, allowed, order) if allowed else []:
                assert row.table
                if not row.error:
                    corrected.add(row.table.id)
                elif row.error != batches.GAVE_UP:
                    obstacles[row.table.id] = row.error
            for table_id, reason in obstacles.items():
                self._errors[policy.id, table_id] = reason
                self._backoff.failed((policy.id, table_id))
        return [
            replace(one, why=one.why or barred or self._errors.get((policy.id, one.table.id)))
            for one in drift
            if one.why or one.table.id not in corrected
        ]
