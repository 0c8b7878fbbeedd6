"""Reads what earlier runs teach, and predicts how long a job's vacuums will take."""

import asyncio
import heapq
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pgvac.domain.runs.estimate.forecast import Forecast, predict
from pgvac.domain.runs.estimate.inputs import inputs_for
from pgvac.domain.runs.estimate.outlook import Remaining
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.runs.estimate.precedent import RUNS_OF_SERVER, RUNS_OF_TABLE, server_precedent, table_precedent
from pgvac.domain.runs.merging import lost_from_sight
from pgvac.domain.runs.runs import Run
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.affected_tables import AffectedTables
from pgvac.domain.tables.sizes import resized
from pgvac.domain.tables.tables import Database, Table, TableKey
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.store.db.engine import Store
from pgvac.store.runs import runs
from pgvac.store.tables import tables

# Only this many of a job's relations, the largest, have their own earlier runs read.
_MAX_RELATIONS_WITH_PRECEDENT = 100


def _forecasts(earlier: Iterable[Run]) -> list[Forecast]:
    """A run that was cut short, or not watched to its end, did not finish the stage that its last sample shows."""
    return [
        run.forecast
        if run.outcome not in ("cancelled", "failed") and not lost_from_sight(run)
        else replace(run.forecast, rest_of_stage=None)
        for run in earlier
        if run.forecast
    ]


async def precedent_for(store: Store, server_id: str, key: TableKey | None) -> Precedent:
    of_server = server_precedent(_forecasts(await store.read(runs.with_forecasts, server_id, None, RUNS_OF_SERVER)))
    of_table = await store.read(runs.with_forecasts, server_id, str(key), RUNS_OF_TABLE) if key else []
    return table_precedent(_forecasts(of_table), of_server)


@dataclass(frozen=True)
class Prediction:
    """How long a job is expected to take, before it starts."""

    seconds: Remaining
    index_passes: int
    """The highest number that any one of its tables is expected to need."""
    earlier_runs: int
    """The prediction draws on this many earlier runs of these tables."""


def _toast_keys(affected: AffectedTables, options: VacuumOptions) -> list[TableKey]:
    if options.process_toast is False:
        return []
    return [t.key.beside(t.toast_oid) for t in affected.visited if t.toast_oid and t.kind != "partitioned"]


def _relations(affected: AffectedTables, options: VacuumOptions, toasts: Mapping[TableKey, Table]) -> list[Table]:
    heaps = [table for table in affected.visited if table.kind != "partitioned" and options.process_main is not False]
    keys = (key for key in _toast_keys(affected, options) if key in toasts)
    return [*heaps, *(resized(toasts[key], affected.measured_bytes.get(key)) for key in keys)]


async def _relations_of_each(
    store: Store, server_id: str, steps: Sequence[AffectedTables], options: VacuumOptions
) -> list[list[Table]]:
    toast_keys = {key for affected in steps for key in _toast_keys(affected, options)}
    toasts = await store.read(tables.by_key, server_id, toast_keys) if toast_keys else {}
    return [_relations(affected, options, toasts) for affected in steps]


async def vacuumed_relations(
    store: Store, server_id: str, affected: AffectedTables, options: VacuumOptions
) -> list[Table]:
    """Returns the heaps and the TOAST relations that a VACUUM with these options processes."""
    [relations] = await _relations_of_each(store, server_id, [affected], options)
    return relations


def total_prediction(parts: Sequence[Prediction]) -> Prediction:
    seconds = (sum(getattr(part.seconds, bound) for part in parts) for bound in ("low", "likely", "high"))
    passes = max((part.index_passes for part in parts), default=0)
    return Prediction(Remaining(*seconds), passes, sum(part.earlier_runs for part in parts))


async def predict_vacuums(
    store: Store,
    server_id: str,
    capabilities: Capabilities,
    work: Sequence[tuple[AffectedTables, Database]],
    options: VacuumOptions,
) -> list[Prediction]:
    """Predicts each step, without its ANALYZE and any lock waits. More steps take no more queries."""
    relations = await _relations_of_each(store, server_id, [affected for affected, _ in work], options)
    every = (table for of_step in relations for table in of_step)
    largest = heapq.nlargest(_MAX_RELATIONS_WITH_PRECEDENT, every, key=lambda table: table.size_bytes or 0)
    earlier = await store.read(runs.with_forecasts_by_table, server_id, {str(t.key) for t in largest}, RUNS_OF_TABLE)
    of_server = await precedent_for(store, server_id, None)

    def prediction(table: Table, database: Database) -> Prediction:
        assert database.reading
        precedent = table_precedent(_forecasts(earlier.get(str(table.key), ())), of_server)
        outlook = predict(inputs_for(table, database.reading, capabilities, automatic=False, job=options), precedent)
        return Prediction(outlook.remaining, outlook.passes, precedent.runs)

    def predictions() -> list[Prediction]:
        steps = zip(relations, work, strict=True)
        return [total_prediction([prediction(table, database) for table in each]) for each, (_, database) in steps]

    return await asyncio.to_thread(predictions)
