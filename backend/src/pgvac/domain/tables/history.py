"""A table's figures over time. Only changes are stored, so each value holds until the next, except in a blackout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from pgvac.domain.tables.tables import Table

MOST_POINTS = 720


class Figures(NamedTuple):
    dead_rows: int | None = None
    most_dead_rows: int | None = None
    """Since the point before, where several were rolled into this one."""
    inserted_rows: int | None = None
    most_inserted_rows: int | None = None
    vacuum_threshold: int | None = None
    insert_threshold: int | None = None
    size_bytes: int | None = None
    xid: int | None = None
    """A table's frozen XID, or its database's next."""
    visible_share: float | None = None
    frozen_share: float | None = None
    reloptions: dict[str, str] | None = None
    live_rows: int | None = None
    inserts: int | None = None
    dead_made: int | None = None
    hot_updates: int | None = None
    vacuums: int | None = None


@dataclass(frozen=True)
class Period:
    started_at: datetime
    ended_at: datetime


@dataclass(frozen=True)
class Point:
    """Its values hold until the next. A peak between two points gets one of its own, just before the later."""

    at: datetime
    dead_rows: int | None
    inserted_rows: int | None
    """Since the last vacuum."""
    vacuum_threshold: int | None
    insert_threshold: int | None
    size_bytes: int | None
    xid_age: int | None
    visible_share: float | None
    frozen_share: float | None


def figures_of(table: Table) -> Figures:
    vacuum, insert = table.triggers.vacuum, table.triggers.insert
    inserted = insert.value if table.statistics == "counted" else None
    return Figures(
        dead_rows=table.dead_rows,
        most_dead_rows=table.dead_rows,
        inserted_rows=inserted,
        most_inserted_rows=inserted,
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


def _higher(one: int | None, other: int | None) -> int | None:
    return other if one is None or other is None else max(one, other)


def series(
    own: Sequence[tuple[datetime, Figures]],
    database: Sequence[tuple[datetime, Figures]],
    blackouts: Sequence[Period],
    shown: Period,
) -> list[Point]:
    """Both lists start with the last change before the period. Each blackout has a point at either end."""
    edges = {at for period in (*blackouts, shown) for at in (period.started_at, period.ended_at)}
    changes = [(at, 0, figures) for at, figures in own] + [(at, 1, figures) for at, figures in database]
    by_time: dict[datetime, dict[int, Figures]] = {at: {} for at in edges}
    for at, whose, figures in changes:
        by_time.setdefault(at, {})[whose] = figures
    step = (shown.ended_at - shown.started_at) / MOST_POINTS
    points: list[Point] = []
    peaks: list[Point] = []
    table: Figures | None = None
    next_xid = None
    for at, changed in sorted(by_time.items()):
        table, next_xid = changed.get(0, table), changed[1].xid if 1 in changed else next_xid
        if table is None or not shown.started_at <= at <= shown.ended_at:
            continue
        age = None if table.xid is None or next_xid is None else max(next_xid - table.xid, 0)
        point = Point(
            at,
            table.dead_rows,
            table.inserted_rows,
            table.vacuum_threshold,
            table.insert_threshold,
            table.size_bytes,
            age,
            table.visible_share,
            table.frozen_share,
        )
        peak = point
        if 0 in changed:
            peak = replace(point, dead_rows=table.most_dead_rows, inserted_rows=table.most_inserted_rows)
        if len(points) > 1 and at - points[-2].at < step and points[-1].at not in edges:
            points.pop()
            last = peaks.pop()
            dead, inserted = _higher(last.dead_rows, peak.dead_rows), _higher(last.inserted_rows, peak.inserted_rows)
            peak = replace(peak, dead_rows=dead, inserted_rows=inserted)
        points.append(point)
        peaks.append(peak)
    drawn: list[Point] = []
    for point, peak in zip(points, peaks, strict=True):
        room = point.at - (drawn[-1].at if drawn else shown.started_at)
        if peak != point and room:
            drawn.append(replace(peak, at=point.at - min(step, room / 2)))
        drawn.append(point)
    return drawn
