"""Gives the estimator what it needs from the store: the table, the job's options and earlier runs."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgvac.domain.runs.estimate.forecast import predict
from pgvac.domain.runs.estimate.inputs import inputs_for
from pgvac.domain.runs.estimate.outlook import Remaining
from pgvac.domain.runs.estimate.pace import Precedent, precedent_from, with_relative_costs
from pgvac.domain.runs.runs import Run
from pgvac.domain.runs.sampling import with_forecast
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.domain.tables.sizes import resized
from pgvac.domain.tables.tables import Database, DatabaseReading, Table, TableKey
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.store.db.engine import Store
from pgvac.store.jobs import jobs
from pgvac.store.runs import runs
from pgvac.store.tables import tables

_RUNS_OF_TABLE = 5
_RUNS_OF_SERVER = 20
_REREAD_S = 2.0
_log = logging.getLogger(__name__)


async def precedent_for(store: Store, server_id: str, key: TableKey | None) -> Precedent:
    of_table = await store.read(runs.with_forecasts, server_id, str(key), _RUNS_OF_TABLE) if key else []
    earlier = of_table or await store.read(runs.with_forecasts, server_id, None, _RUNS_OF_SERVER)
    forecasts = [run.forecast for run in earlier if run.forecast]
    precedent = precedent_from([forecast.reusable_evidence for forecast in forecasts], same_table=bool(of_table))
    with_unknown_delay = [forecast.evidence for forecast in forecasts if not forecast.priced] if of_table else []
    return with_relative_costs(precedent, with_unknown_delay)


@dataclass(frozen=True)
class _RunContext:
    """What the store holds for one running vacuum. Its table is read again from time to time."""

    precedent: Precedent
    job: VacuumOptions | None
    table: Table | None = None
    reading: DatabaseReading | None = None
    main_table: dict[str, str] | None = None
    """For a TOAST relation, these are the reloptions of its table."""
    read_at: float = 0.0
    failed: bool = False


class Estimator:
    """Estimates one server's running vacuums, sample by sample."""

    def __init__(self, store: Store, server_id: str) -> None:
        self._store = store
        self._server_id = server_id
        self._contexts: dict[str, _RunContext] = {}

    async def _context(self, run: Run) -> _RunContext:
        if (context := self._contexts.get(run.id)) is None:
            job = (await self._store.read(jobs.get, run.job_id)).options if run.job_id else None
            context = _RunContext(await precedent_for(self._store, self._server_id, run.progress.table), job)
        if context.table and time.monotonic() - context.read_at < _REREAD_S:
            return context
        if not (stored := await self._store.read(tables.find, self._server_id, run.progress.table)):
            return replace(context, table=None)
        table, database = stored
        main = None
        if table.kind == "toast" and table.parent:
            main = await self._store.read(tables.find, self._server_id, TableKey.parse(table.parent.id))
        main_table = main[0].reloptions if main else None
        return replace(context, table=table, reading=database.reading, main_table=main_table, read_at=time.monotonic())

    async def estimate(self, running: Sequence[Run], previous: Sequence[Run], capabilities: Capabilities) -> list[Run]:
        """A vacuum gets no estimate until a sweep has read its table and the vacuum has reported the table's size."""
        self._contexts = {run.id: await self._context(run) for run in running if run.progress.kind == "vacuum"}
        previous_by_id = {run.id: run for run in previous}
        autovacuums = sum(run.automatic for run in running)

        def estimated(run: Run) -> Run:
            context, progress = self._contexts.get(run.id), run.progress
            if not context or context.failed or not progress.counters.heap_blocks_total:
                return run
            if not context.table or not context.reading:
                return run
            try:
                inputs = inputs_for(
                    context.table,
                    context.reading,
                    capabilities,
                    automatic=run.automatic,
                    job=context.job,
                    pages=progress.counters.heap_blocks_total,
                    aggressive=progress.mode != "normal" if progress.mode else None,
                    main_table=context.main_table,
                )
                return with_forecast(run, previous_by_id.get(run.id), inputs, context.precedent, autovacuums)
            except (ArithmeticError, ValueError):
                # A fault in the model must not stop the sampling.
                _log.exception("Run %s gets no more estimates.", run.id)
                self._contexts[run.id] = replace(context, failed=True)
                return replace(run, forecast=None)

        return [estimated(run) for run in running]


@dataclass(frozen=True)
class Prediction:
    """How long a job is expected to take, before it starts."""

    seconds: Remaining
    index_passes: int
    """The highest number that any one of its tables is expected to need."""
    earlier_runs: int
    """The prediction draws on this many earlier runs of these tables."""


async def vacuumed_relations(
    store: Store, server_id: str, affected: AffectedTables, options: VacuumOptions
) -> list[Table]:
    """Returns the heaps and the TOAST relations that a VACUUM with these options processes."""
    heaps = [table for table in affected.visited if table.kind != "partitioned"]
    toast_keys = [t.key.beside(t.toast_oid) for t in heaps if t.toast_oid and options.process_toast is not False]
    toasts = await store.read(tables.by_key, server_id, set(toast_keys)) if toast_keys else {}
    return [
        *(heaps if options.process_main is not False else ()),
        *(resized(toasts[key], affected.measured_bytes.get(key)) for key in toast_keys if key in toasts),
    ]


def total_prediction(parts: Sequence[Prediction]) -> Prediction:
    seconds = (sum(getattr(part.seconds, bound) for part in parts) for bound in ("low", "likely", "high"))
    passes = max((part.index_passes for part in parts), default=0)
    return Prediction(Remaining(*seconds), passes, sum(part.earlier_runs for part in parts))


async def predict_vacuum(
    store: Store,
    server_id: str,
    capabilities: Capabilities,
    affected: AffectedTables,
    database: Database,
    options: VacuumOptions,
) -> Prediction:
    """The prediction leaves out the statement's ANALYZE and any lock waits."""
    assert database.reading
    relations = await vacuumed_relations(store, server_id, affected, options)
    precedent, predictions = await precedent_for(store, server_id, affected.table.key), []
    for relation in relations:
        outlook = predict(inputs_for(relation, database.reading, capabilities, automatic=False, job=options), precedent)
        # Every estimate has a minimum range, and those would add up over many empty tables.
        high = min(outlook.remaining.high, outlook.remaining.likely * 5)
        predictions.append(Prediction(replace(outlook.remaining, high=high), outlook.passes, 0))
    return replace(total_prediction(predictions), earlier_runs=precedent.runs)
