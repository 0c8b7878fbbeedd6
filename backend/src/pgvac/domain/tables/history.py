"""A table's figures over time.

Only changes are stored, so each value holds until the next one. The exception is a blackout, which is a period in
which pgvac could not read the database.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from pgvac.domain.tables.tables import Table
from pgvac.domain.thinning import thin_to_peaks

CHART_INTERVALS = 480


class Figures(NamedTuple):
    """One stored row of history. The fields are named after the store's columns."""

    dead_rows: int | None = None
    most_dead_rows: int | None = None
    """The peak since the previous row. It exceeds `dead_rows` only where several rows were rolled up into this one."""
    inserted_rows: int | None = None
    most_inserted_rows: int | None = None
    vacuum_threshold: int | None = None
    insert_threshold: int | None = None
    size_bytes: int | None = None
    xid: int | None = None
    """A table's rows hold its relfrozenxid, and a database's rows hold the next XID. Both include the epoch."""
    visible_share: float | None = None
    frozen_share: float | None = None
    reloptions: dict[str, str] | None = None
    live_rows: int | None = None
    inserts: int | None = None
    dead_made: int | None = None
    hot_updates: int | None = None
    vacuums: int | None = None


FigureHistory = Sequence[tuple[datetime, Figures]]
"""The figures after each change, oldest first. It starts with the last change before the period that was asked for."""


@dataclass(frozen=True)
class Period:
    started_at: datetime
    ended_at: datetime


@dataclass(frozen=True)
class Point:
    """One point of a table's charts. Its values hold until the next point."""

    at: datetime
    dead_rows: int | None
    inserted_rows: int | None
    """The rows inserted since the last vacuum."""
    vacuum_threshold: int | None
    insert_threshold: int | None
    size_bytes: int | None
    xid_age: int | None
    visible_share: float | None
    """The fraction of the table's pages that are all-visible."""
    frozen_share: float | None
    """The fraction of the table's pages that are all-frozen."""


def figures_of(table: Table) -> Figures:
    vacuum, insert = table.triggers.vacuum, table.triggers.insert
    inserted_rows = insert.value if table.statistics == "counted" else None
    return Figures(
        dead_rows=table.dead_rows,
        most_dead_rows=table.dead_rows,
        inserted_rows=inserted_rows,
        most_inserted_rows=inserted_rows,
        vacuum_threshold=None if vacuum.threshold is None else int(vacuum.threshold),
        insert_threshold=None if insert.threshold is None else int(insert.threshold),
        size_bytes=table.size_bytes,
        xid=table.frozen_xid,
        visible_share=table.visible_share,
        frozen_share=table.frozen_share,
        reloptions=table.reloptions or None,
        vacuums=table.vacuums.manual_count + table.vacuums.auto_count if table.vacuums else None,
        **(vars(table.counts) if table.counts else {}),
    )


def _point(at: datetime, figures: Figures, next_xid: int | None) -> Point:
    return Point(
        at=at,
        dead_rows=figures.dead_rows,
        inserted_rows=figures.inserted_rows,
        vacuum_threshold=figures.vacuum_threshold,
        insert_threshold=figures.insert_threshold,
        size_bytes=figures.size_bytes,
        xid_age=None if figures.xid is None or next_xid is None else max(next_xid - figures.xid, 0),
        visible_share=figures.visible_share,
        frozen_share=figures.frozen_share,
    )


def chart_points(
    table_history: FigureHistory, database_history: FigureHistory, blackouts: Sequence[Period], period: Period
) -> list[Point]:
    """Returns the points to draw for the period. The period and each blackout have a point at both ends."""
    edges = {at for span in (*blackouts, period) for at in (span.started_at, span.ended_at)}
    table_changes, database_changes = dict(table_history), dict(database_history)
    interval = (period.ended_at - period.started_at) / CHART_INTERVALS
    points: list[Point] = []
    figures, next_xid = None, None
    for at in sorted({*edges, *table_changes, *database_changes}):
        figures = table_changes.get(at, figures)
        if at in database_changes:
            next_xid = database_changes[at].xid
        if figures is None or not period.started_at <= at <= period.ended_at:
            continue
        point = _point(at, figures, next_xid)
        peaks = figures.most_dead_rows, figures.most_inserted_rows
        gap = at - (points[-1].at if points else period.started_at)
        if gap and at in table_changes and peaks != (figures.dead_rows, figures.inserted_rows):
            # A rolled-up row does not say when its peak was, so the peak is drawn just before it.
            peak_at = at - min(interval, gap) / 2
            points.append(replace(point, at=peak_at, dead_rows=peaks[0], inserted_rows=peaks[1]))
        points.append(point)
    if len(points) <= CHART_INTERVALS:
        return points
    measures = (lambda point: point.dead_rows or 0), (lambda point: point.inserted_rows or 0)
    return thin_to_peaks(points, interval, measures, always_keep=lambda point: point.at in edges)
