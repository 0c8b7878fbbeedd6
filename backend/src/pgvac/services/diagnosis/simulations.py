"""Gives the simulator a table's recorded churn."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.changes.changes import Change
from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.simulator import OPTIONS, Replay, Setup, calibrated, longest_replay, replay, suggestion
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.problems import Conflict, Invalid
from pgvac.domain.servers.servers import Server, reached
from pgvac.domain.settings import reloptions
from pgvac.domain.settings.reloptions import Edits
from pgvac.domain.tables.churn import Churn, churn_of
from pgvac.domain.tables.history import Period
from pgvac.services.runs.estimates import precedent_for
from pgvac.store.changes import changes
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import table_facts
from pgvac.store.horizon import activity
from pgvac.store.tables import history

_BY_DEFAULT = timedelta(days=7)
_LAST_CHANGES = 20


@dataclass(frozen=True)
class Actual:
    seconds: float
    vacuums: int
    """Manual ones too."""
    most_dead_rows: int
    """That a sweep saw."""
    inserts: int
    dead_rows_made: int


@dataclass(frozen=True)
class ChangeOutcome:
    """Of the last change to the table's settings that was made through pgvac."""

    change: Change
    predicted_vacuums: float
    """In the time since, by a replay of the churn before the change."""
    predicted_most_dead_rows: int
    actual: Actual
    churn_ratio: float | None
    """The pace of changes since, over the pace before."""


@dataclass(frozen=True)
class Simulation:
    since: datetime
    until: datetime
    actual: Actual
    current: Replay
    tried: Replay | None
    other_formula: Replay | None
    """`tried`, or else `current`, by the insert threshold of the versions that this server is not."""
    scales_by_unfrozen: bool
    """This server's insert threshold does, as from PostgreSQL 18."""
    suggestion: Edits
    outcome: ChangeOutcome | None


def _actual(churn: Churn) -> Actual:
    totals = churn.totals[-1]
    return Actual(churn.seconds, churn.vacuums, churn.most_dead_rows, round(totals.inserts), round(totals.dead))


async def _churn(store: Store, server_id: str, subject: TableFacts, shown: Period) -> Churn | None:
    return churn_of(*await store.read(history.of_table, server_id, subject.table.key, shown), shown)


async def _outcome(store: Store, server_id: str, setup: Setup, swept_at: datetime) -> ChangeOutcome | None:
    subject = setup.subject
    wanted = changes.Filter(server_id, subject.ref.id, kinds=["reloptions"], states=["applied"])
    made, _ = await store.read(changes.page, wanted, _LAST_CHANGES, 0)
    change = next((c for c in made if c.after.keys() & OPTIONS), None)
    if change is None or reloptions.only_changes(change.after, subject.table.reloptions):
        return None
    replayed = min(_BY_DEFAULT, longest_replay(setup.naptime_s))
    before = await _churn(store, server_id, subject, Period(change.created_at - replayed, change.created_at))
    since = await _churn(store, server_id, subject, Period(change.created_at, swept_at))
    if not before or not since:
        return None
    predicted = await asyncio.to_thread(
        replay, replace(setup, churn=before), subject.table.reloptions, advice.scales_by_unfrozen(subject)
    )
    paces = [churn.totals[-1].changes / churn.seconds for churn in (before, since)]
    vacuums = predicted.vacuums * since.seconds / before.seconds
    return ChangeOutcome(
        change, vacuums, predicted.most_dead_rows, _actual(since), paces[1] / paces[0] if paces[0] else None
    )


async def simulate(
    store: Store, server: Server, table_id: str, edits: Edits, since: datetime | None, until: datetime | None
) -> Simulation:
    subject, watch = await store.read(table_facts.get, server.id, table_id), await store.read(activity.get, server.id)
    table, swept_at = subject.table, history.as_stored(subject.reading.at)
    if table.kind == "partitioned" or table.persistence == "temporary":
        raise Invalid("Autovacuum does not work on this table.", "Simulate a partition, or a permanent table.")
    until = min(until or swept_at, swept_at)
    naptime_s = watch.vitals.limits.naptime_s
    since = max(since or until - _BY_DEFAULT, until - longest_replay(naptime_s))
    if (churn := await _churn(store, server.id, subject, Period(since, until))) is None:
        raise Conflict(
            "pgvac has recorded no churn of this table in that time.", "It needs two sweeps of a counted table."
        )
    precedent = await precedent_for(store, server.id, table.key)
    setup = await asyncio.to_thread(calibrated, Setup(subject, churn, reached(server), precedent, naptime_s))
    scales, options = advice.scales_by_unfrozen(subject), reloptions.applied(edits, table.reloptions)
    outcome = await _outcome(store, server.id, setup, swept_at)

    def run() -> Simulation:
        return Simulation(
            since=churn.period.started_at,
            until=churn.period.ended_at,
            actual=_actual(churn),
            current=replay(setup, table.reloptions, scales),
            tried=replay(setup, options, scales) if options != table.reloptions else None,
            other_formula=replay(setup, options, not scales) if churn.totals[-1].inserts else None,
            scales_by_unfrozen=scales,
            suggestion=suggestion(setup),
            outcome=outcome,
        )

    return await asyncio.to_thread(run)
