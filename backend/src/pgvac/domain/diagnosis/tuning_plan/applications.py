"""A plan as it was previewed and applied, and how its predicted figures compare with the actual ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pgvac.domain.diagnosis.tuning_plan.export import TableChange
from pgvac.domain.diagnosis.tuning_plan.facts import WorkerTime
from pgvac.domain.diagnosis.tuning_plan.figures import Promise, measured_total
from pgvac.domain.diagnosis.tuning_plan.plan import PlanFigure
from pgvac.domain.diagnosis.tuning_plan.workload import Workload

PREVIEW_LIFETIME = timedelta(hours=1)
COMPARED_FOR = timedelta(days=7)
MAX_ERROR_FACTOR = 1.5


@dataclass(frozen=True, kw_only=True)
class PreviewedPlan:
    """Exactly what an application sends. It leaves out whatever the preview found that pgvac cannot change."""

    titles: tuple[str, ...]
    settings: dict[str, str]
    tables: tuple[TableChange, ...]
    digest: str
    """Of the SQL and the old values that the preview showed."""
    cluster: int
    promises: tuple[Promise, ...]
    """The effect of the part that is in force at once."""
    awaited_settings: dict[str, str]
    """These need a restart, or must be set where the server's configuration is managed."""
    later_promises: tuple[Promise, ...]
    """The effect once the awaited settings are in force too."""
    changes_per_second: float
    """The churn of `table_ids` that the prediction assumes."""
    table_ids: tuple[str, ...]


@dataclass(frozen=True)
class ComparedFigure(PlanFigure):
    actual: float | None
    """Null until it can be measured."""
    complete: bool
    """Whether enough time has passed to judge the prediction."""
    as_predicted: bool | None
    """Whether it is within a factor of 1.5 of `with_plan`. Null until it is complete."""


@dataclass(frozen=True)
class PlanOutcome:
    since: datetime
    until: datetime
    """These two are by the server's clock."""
    figures: tuple[ComparedFigure, ...]
    churn_ratio: float | None = None
    """The rate of row changes since, divided by the predicted rate. Null until a figure is complete."""
    awaiting_settings: bool = False


@dataclass(frozen=True, kw_only=True)
class PlanApplication:
    id: str
    """It is also the id of the batch that changes the tables."""
    server_id: str
    previewed_at: datetime
    applied_at: datetime | None = None
    applied_by: str | None = None
    change_id: str | None = None
    """The id that the change to the server's settings has, or will have once it is sent."""
    previewed: PreviewedPlan
    outcome: PlanOutcome | None = None


def _compared(promise: Promise, actual: float | None, seconds: float) -> ComparedFigure:
    figure = promise.figure
    complete = actual is not None and (figure.name == "running_vacuums_seconds" or seconds >= promise.shows_after_s)
    predicted, within = figure.with_plan, None
    if complete and actual is not None:
        within = predicted / MAX_ERROR_FACTOR <= actual <= predicted * MAX_ERROR_FACTOR
    return ComparedFigure(**vars(figure), actual=actual, complete=complete, as_predicted=within)


def first_outcome(previewed: PreviewedPlan, at: datetime) -> PlanOutcome:
    figures = tuple(_compared(promise, None, 0) for promise in previewed.promises)
    return PlanOutcome(at, at, figures, awaiting_settings=bool(previewed.awaited_settings))


def _actual(
    promise: Promise, since_s: float, workloads: Mapping[str, Workload | None], worker_times: Sequence[WorkerTime]
) -> float | None:
    name = promise.figure.name
    if name == "running_vacuums_seconds":
        vacuums = (run for run in worker_times if run.kind == "vacuum" and run.table_id in promise.table_ids)
        runs = [run for run in vacuums if run.ended_s - (run.seconds or 0) < since_s < run.ended_s]
        return None if any(run.running for run in runs) else max((run.ended_s - since_s for run in runs), default=None)
    # A table that has been dropped since is left out.
    existing = [workloads[table_id] for table_id in promise.table_ids if table_id in workloads]
    return measured_total(name, existing) if existing else None


def measured_outcome(
    previewed: PreviewedPlan,
    earlier: PlanOutcome,
    until: datetime,
    workloads: Mapping[str, Workload | None],
    worker_times: Sequence[WorkerTime],
) -> PlanOutcome:
    """`workloads` and `worker_times` cover the time from `earlier.since` on."""
    arrived = previewed.awaited_settings and not earlier.awaiting_settings
    since_s, seconds = earlier.since.timestamp(), (until - earlier.since).total_seconds()
    known = {(figure.name, figure.label): figure.actual for figure in earlier.figures}
    figures = []
    for promise in previewed.later_promises if arrived else previewed.promises:
        actual = _actual(promise, since_s, workloads, worker_times)
        # The latest runs no longer include one that ended long ago.
        actual = known.get((promise.figure.name, promise.figure.label)) if actual is None else actual
        figures.append(_compared(promise, actual, seconds))
    churn = [workload.changes_per_second for table_id in previewed.table_ids if (workload := workloads.get(table_id))]
    # Over a shorter time, one burst of writes would pass for the rate.
    is_known = churn and previewed.changes_per_second and any(figure.complete for figure in figures)
    ratio = sum(churn) / previewed.changes_per_second if is_known else None
    return replace(earlier, until=until, figures=tuple(figures), churn_ratio=ratio)
