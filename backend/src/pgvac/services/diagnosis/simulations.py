"""Loads a table's recorded churn from the store, and runs the simulator on it."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.changes.changes import Change
from pgvac.domain.diagnosis import advice, simulator
from pgvac.domain.diagnosis.simulator import Replay, ReplayInput, longest_replay, replay
from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.values import Edits
from pgvac.domain.tables.churn import Churn, churn_of
from pgvac.domain.tables.history import Period
from pgvac.domain.tables.tables import TableKey
from pgvac.services.runs.estimates import precedent_for
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import table_facts
from pgvac.store.horizon import activity
from pgvac.store.tables import history

_DEFAULT_PERIOD = timedelta(days=7)
_MAX_CHANGES_SEARCHED = 20


@dataclass(frozen=True)
class RecordedActivity:
    """What really happened to the table in a period."""

    seconds: float
    vacuums: int
    """It includes manual vacuums."""
    most_dead_rows: int
    """The highest count that a sweep read."""
    inserts: int
    dead_rows_made: int


@dataclass(frozen=True)
class ChangeOutcome:
    """Compares what followed the last change that pgvac made to the table's settings with what a replay predicts."""

    change: Change
    predicted_vacuums: float
    """The vacuums expected since the change, from a replay of the churn before it."""
    predicted_most_dead_rows: int
    actual: RecordedActivity
    churn_ratio: float | None
    """The rate of row changes since the change, divided by the rate before it."""


@dataclass(frozen=True)
class Simulation:
    since: datetime
    until: datetime
    actual: RecordedActivity
    current: Replay
    tried: Replay | None
    """The replay under the requested settings. It is null if they change nothing."""
    other_formula: Replay | None
    """`tried`, or else `current`, with 18's insert threshold on an earlier server, and the earlier one on 18."""
    scales_by_unfrozen: bool
    """Whether this server's insert threshold counts only unfrozen rows, as it does from PostgreSQL 18 on."""
    suggestion: Edits
    outcome: ChangeOutcome | None


def _recorded_activity(churn: Churn) -> RecordedActivity:
    totals = churn.totals[-1]
    return RecordedActivity(
        churn.seconds, churn.vacuums, churn.most_dead_rows, round(totals.inserts), round(totals.dead)
    )


async def load_churn(store: Store, server_id: str, key: TableKey, period: Period) -> Churn | None:
    return churn_of(*await store.read(history.of_table, server_id, key, period), period)


async def _last_change_outcome(
    store: Store, server_id: str, inputs: ReplayInput, swept_at: datetime
) -> ChangeOutcome | None:
    table = inputs.facts.table
    applied = changes.Filter(server_id, table.ref.id, kinds=["reloptions"], states=["applied"])
    recent_changes, _total = await store.read(changes.page, applied, _MAX_CHANGES_SEARCHED, 0)
    change = next((change for change in recent_changes if change.after.keys() & simulator.MODELLED_OPTIONS), None)
    # A change that has been overwritten since says nothing about the current settings.
    if change is None or reloptions.differing_in_text(change.after, table.reloptions):
        return None
    length = min(_DEFAULT_PERIOD, longest_replay(inputs.naptime_s))
    before = await load_churn(store, server_id, table.key, Period(change.created_at - length, change.created_at))
    after = await load_churn(store, server_id, table.key, Period(change.created_at, swept_at))
    if not before or not after:
        return None
    predicted = await asyncio.to_thread(replay, replace(inputs, churn=before), {})
    rate_before, rate_after = (churn.totals[-1].changes / churn.seconds for churn in (before, after))
    return ChangeOutcome(
        change=change,
        predicted_vacuums=simulator.vacuums_per_second(predicted, before) * after.seconds,
        predicted_most_dead_rows=predicted.most_dead_rows,
        actual=_recorded_activity(after),
        churn_ratio=rate_after / rate_before if rate_before else None,
    )


async def simulate(
    store: Store, server: Server, table_id: str, edits: Edits, since: datetime | None, until: datetime | None
) -> Simulation:
    facts = await store.read(table_facts.get, server.id, table_id)
    if not facts.autovacuum_can_reach:
        raise Invalid(
            "Autovacuum does not process partitioned or temporary tables, so there is nothing to simulate.",
            "Simulate a partition, or a permanent table.",
        )
    table, swept_at = facts.table, history.as_stored(facts.reading.at)
    naptime_s = (await store.read(activity.get, server.id)).snapshot.limits.naptime_s
    until = min(until or swept_at, swept_at)
    since = max(since or until - _DEFAULT_PERIOD, until - longest_replay(naptime_s))
    if (churn := await load_churn(store, server.id, table.key, Period(since, until))) is None:
        raise Conflict(
            "pgvac has no record of this table's inserts, updates and deletes in that period.",
            "It must have read the table's statistics at least twice. Choose a longer period, or try again later.",
        )
    precedent = await precedent_for(store, server.id, table.key)
    inputs = ReplayInput(facts, churn, require_capabilities(server), precedent, naptime_s)
    inputs = await asyncio.to_thread(simulator.calibrated, inputs)
    outcome = await _last_change_outcome(store, server.id, inputs, swept_at)

    def run_replays() -> Simulation:
        return Simulation(
            since=churn.period.started_at,
            until=churn.period.ended_at,
            actual=_recorded_activity(churn),
            current=replay(inputs, {}),
            tried=replay(inputs, edits) if reloptions.differing_in_text(edits, table.reloptions) else None,
            other_formula=replay(inputs, edits, other_insert_formula=True) if churn.totals[-1].inserts else None,
            scales_by_unfrozen=advice.scales_by_unfrozen(facts),
            suggestion=simulator.suggest_options(inputs),
            outcome=outcome,
        )

    return await asyncio.to_thread(run_replays)
