"""Gives the estimator what it needs from the store: the table, its job's options and its earlier runs."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgvac.domain.runs.estimate import rough
from pgvac.domain.runs.estimate.forecast import Remaining, predict
from pgvac.domain.runs.estimate.pace import Precedent, precedent_of, with_unpriced
from pgvac.domain.runs.estimate.shape import shape_of
from pgvac.domain.runs.runs import Run, with_forecast
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.domain.tables.tables import Database, Table, TableKey
from pgvac.store.db.engine import Store
from pgvac.store.jobs import jobs, steps
from pgvac.store.runs import runs
from pgvac.store.tables import tables

_RUNS_OF_TABLE = 5
_RUNS_OF_SERVER = 20
_REREAD_S = 2.0
_log = logging.getLogger(__name__)


async def precedent_for(store: Store, server_id: str, key: TableKey | None) -> Precedent:
    own = await store.read(runs.estimated, server_id, str(key), _RUNS_OF_TABLE) if key else []
    earlier = own or await store.read(runs.estimated, server_id, None, _RUNS_OF_SERVER)
    precedent = precedent_of([run.forecast.lesson for run in earlier if run.forecast], same_table=bool(own))
    return with_unpriced(precedent, [run.forecast.evidence for run in own if run.forecast and not run.forecast.priced])


@dataclass(frozen=True)
class _Basis:
    precedent: Precedent
    job: VacuumOptions | None
    stored: tuple[Table, Database] | None = None
    main_table: dict[str, str] | None = None
    """The reloptions of a TOAST relation's table."""
    read_at: float = 0.0
    given_up: bool = False


class Estimator:
    """For one server's running vacuums, sample by sample."""

    def __init__(self, store: Store, server_id: str) -> None:
        self._store = store
        self._server_id = server_id
        self._bases: dict[str, _Basis] = {}

    async def _basis(self, run: Run) -> _Basis:
        if (basis := self._bases.get(run.id)) is None:
            job = (await self._store.read(jobs.get, run.job_id)).options if run.job_id else None
            basis = _Basis(await precedent_for(self._store, self._server_id, run.progress.table), job)
        if basis.stored and time.monotonic() - basis.read_at < _REREAD_S:
            return basis
        stored = await self._store.read(tables.find, self._server_id, run.progress.table)
        main = None
        if stored and stored[0].kind == "toast" and stored[0].parent:
            main = await self._store.read(tables.find, self._server_id, TableKey.parse(stored[0].parent.id))
        return replace(basis, stored=stored, main_table=main[0].reloptions if main else None, read_at=time.monotonic())

    async def advance(self, running: Sequence[Run], before: Sequence[Run], found: Capabilities) -> list[Run]:
        """A vacuum gets no estimate until a sweep has seen its table and it has measured that table."""
        self._bases = {run.id: await self._basis(run) for run in running if run.progress.kind == "vacuum"}
        earlier = {run.id: run for run in before}
        autovacuums = sum(run.automatic for run in running)

        def estimated(run: Run) -> Run:
            basis, progress = self._bases.get(run.id), run.progress
            if not basis or basis.given_up or not progress.counters.heap_blocks_total:
                return run
            if not (basis.stored and (reading := basis.stored[1].reading)):
                return run
            try:
                shape = shape_of(
                    basis.stored[0],
                    reading,
                    found,
                    automatic=run.automatic,
                    job=basis.job,
                    pages=progress.counters.heap_blocks_total,
                    aggressive=progress.mode != "normal" if progress.mode else None,
                    main_table=basis.main_table,
                )
                return with_forecast(run, earlier.get(run.id), shape, basis.precedent, autovacuums)
            except (ArithmeticError, ValueError):
                # Watching matters more than any estimate.
                _log.exception("Run %s gets no more estimates.", run.id)
                self._bases[run.id] = replace(basis, given_up=True)
                return replace(run, forecast=None)

        return [estimated(run) for run in running]


@dataclass(frozen=True)
class Prediction:
    seconds: Remaining
    index_passes: int
    """The most for any one table."""
    earlier_runs: int
    """Of these tables, that it draws on."""


async def _vacuumed(store: Store, server_id: str, reach: AffectedTables, options: VacuumOptions) -> list[Table]:
    """With their TOAST relations."""
    heaps = [table for table in reach.visited if table.kind != "partitioned"]
    wanted = [t.key.beside(t.toast_oid) for t in heaps if t.toast_oid and options.process_toast is not False]
    toasts = await store.read(tables.by_key, server_id, set(wanted)) if wanted else {}
    return [*(heaps if options.process_main is not False else ()), *(toasts[key] for key in wanted if key in toasts)]


def summed(parts: Sequence[Prediction]) -> Prediction:
    seconds = (sum(getattr(part.seconds, bound) for part in parts) for bound in ("low", "likely", "high"))
    passes = max((part.index_passes for part in parts), default=0)
    return Prediction(Remaining(*seconds), passes, sum(part.earlier_runs for part in parts))


async def predict_vacuum(
    store: Store, server_id: str, found: Capabilities, reach: AffectedTables, database: Database, options: VacuumOptions
) -> Prediction:
    """Its ANALYZE and waiting for locks are not counted."""
    assert database.reading
    reached = await _vacuumed(store, server_id, reach, options)
    if options.full:
        return summed([Prediction(rough.rewrite(part), 0, 0) for part in reached])
    precedent, parts = await precedent_for(store, server_id, reach.table.key), []
    for part in reached:
        outlook = predict(shape_of(part, database.reading, found, automatic=False, job=options), precedent)
        # Each estimate's least doubt would add up over many empty tables.
        high = min(outlook.remaining.high, outlook.remaining.likely * 5)
        parts.append(Prediction(replace(outlook.remaining, high=high), outlook.passes, 0))
    return replace(summed(parts), earlier_runs=precedent.runs)


async def predict_other(
    store: Store, server_id: str, kind: JobKind, reach: AffectedTables, index: str | None
) -> Prediction:
    table, children = reach.table, reach.children * reach.visits
    seconds = await store.read(steps.last_seconds, server_id, kind, str(table.key), index)
    # A time too short for the children is of a run that said ONLY, or had fewer.
    if seconds and seconds > rough.analyze_children(children).low:
        return Prediction(rough.as_before(seconds), 0, 1)
    return Prediction(rough.reindex(table) if index else rough.analyze(table, children), 0, 0)
