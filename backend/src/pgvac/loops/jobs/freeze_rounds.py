"""Keeps the emergency plan's job going until the server's age has fallen, or nothing more can be done."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pgvac.domain.diagnosis.emergency import rounds
from pgvac.domain.diagnosis.emergency.age_holds import OldRelations, age_holds
from pgvac.domain.diagnosis.emergency.plan import AgedRelation, has_age_fallen, oldest_ages
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.jobs.freeze_goal import FreezeGoal
from pgvac.domain.jobs.jobs import Step
from pgvac.domain.problems import Problem
from pgvac.domain.servers.connection_errors import TRANSIENT_RETRY_S
from pgvac.domain.servers.servers import Server, why_read_only
from pgvac.loops.jobs.job_context import JobContext
from pgvac.loops.jobs.takeover import speed_up
from pgvac.loops.supervision import retry_on_store_failure
from pgvac.services.diagnosis import emergency
from pgvac.services.diagnosis.old_relations import read_current_ages, read_old_relations, running_vacuums
from pgvac.store.db.leases import Lease
from pgvac.store.jobs import jobs, steps

_MIN_PAUSE_S, _MAX_PAUSE_S = 0.5, 5.0
# Reading the old relations scans pg_class, so the job pauses for this many times as long as that took.
_PAUSE_PER_READ = 5


class FreezeRounds:
    def __init__(self, context: JobContext, lease: Lease, goal: FreezeGoal) -> None:
        self._context = context
        self._console = context.console
        self._lease = lease
        self._goal = goal
        self._repeats = Counter[str]()
        self._first_old = set[str]()
        self._vacuums_seen = set[rounds.VacuumStart]()
        self._fewest_old = math.inf
        self._pause_s = 0.0
        self._waited_s = 0.0
        """How long the job has paused since anything was last frozen."""

    async def speed_up_autovacuums(self) -> None:
        """They then run beside the job's first steps. If this fails, each is dealt with when its step comes."""
        server = await self._context.read_server()
        with contextlib.suppress(Problem):
            if await running_vacuums(self._console, server):
                old = await read_old_relations(self._console, server, await read_current_ages(self._console, server))
                await self._speed_up(old)

    async def queue_more_steps(self) -> bool:
        """Waits until there is more to vacuum. Returns False when the job is to end, with the outcome in its goal."""
        context = self._context
        job_steps = await retry_on_store_failure(lambda: self._console.store.read(steps.by_table, context.job.id))
        while True:
            await context.pause(self._pause_s)
            self._waited_s += self._pause_s
            server, began = await context.read_server(), time.monotonic()
            if context.stop_reason:
                return False
            try:
                has_more = await self._check(server, job_steps)
            except Problem as problem:
                await self._save(replace(self._goal, holds=(problem.reason,)))
                has_more = None if self._waited_s < TRANSIENT_RETRY_S else False
            self._pause_s = min(max(2 * self._pause_s, _MIN_PAUSE_S), _MAX_PAUSE_S)
            self._pause_s = max(self._pause_s, _PAUSE_PER_READ * min(time.monotonic() - began, _MAX_PAUSE_S))
            if has_more is not None:
                return has_more

    async def _check(self, server: Server, job_steps: dict[str, Step]) -> bool | None:
        """Returns whether it has queued steps, or None if the job should wait."""
        state = await read_current_ages(self._console, server)
        goal = FreezeGoal(self._goal.ages_before, oldest_ages(state.snapshot))
        if has_age_fallen(goal.ages_before, state.snapshot):
            await self._save(replace(goal, reached=True))
            return False
        if read_only := why_read_only(server):
            await self._save(replace(goal, holds=(read_only,)))
            return False
        old = await read_old_relations(self._console, server, state)
        await self._speed_up(old)
        self._note_progress(old, state)
        gives_up = self._waited_s >= rounds.max_wait_s(old, job_steps, state)
        if not gives_up and (relations := rounds.next_round(old, job_steps, self._repeats, state)):
            await self._save(goal, await self._steps_for(server, relations, job_steps))
            return True
        holds = age_holds(old, job_steps, state, rounds.restarted_tables(self._vacuums_seen))
        await self._save(replace(goal, holds=tuple(holds)))
        return False if gives_up else None

    def _note_progress(self, old: OldRelations, state: ActivityState) -> None:
        # The step that updates a database's age must not hide that the last old relation there has been frozen.
        old_count = sum(not relation.updates_database for relation in old.relations)
        old_count += len(old.temporary_tables) + len(old.unreachable)
        # A busy server always has a vacuum of some table that has only just become old, which is no reason to wait.
        self._first_old = self._first_old or {relation.table.id for relation in old.relations}
        vacuums = [vacuum for vacuum in old.vacuums if vacuum.table.id in self._first_old]
        at_work = rounds.vacuums_at_work(replace(old, vacuums=vacuums), state)
        self._vacuums_seen |= at_work
        worth_waiting_for = {start.table_id for start in at_work} - rounds.restarted_tables(self._vacuums_seen)
        if old_count < self._fewest_old or worth_waiting_for:
            self._fewest_old, self._waited_s = min(old_count, self._fewest_old), 0

    async def _speed_up(self, old: OldRelations) -> None:
        for vacuum in old.vacuums:
            if vacuum.action == "speed_up":
                await speed_up(self._context, vacuum)

    async def _steps_for(
        self, server: Server, relations: Sequence[AgedRelation], job_steps: dict[str, Step]
    ) -> list[Step]:
        """A relation keeps its one step, however often that is repeated."""
        positions = {table_id: step.position for table_id, step in job_steps.items()}
        self._repeats.update(relation.table.id for relation in relations if relation.table.id in positions)
        return [
            replace(step, position=positions.setdefault(step.table.id, len(positions)))
            for step in await emergency.plan_steps(self._console, server, self._context.job.options, relations)
        ]

    async def _save(self, goal: FreezeGoal, queued: Sequence[Step] = ()) -> None:
        job, store = self._context.job, self._console.store
        await retry_on_store_failure(lambda: store.write(jobs.set_freeze_goal, self._lease, job.id, goal, queued))
        self._goal = goal
        self._console.hub.announce("jobs", job.server_id)
