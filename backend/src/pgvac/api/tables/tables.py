"""Routes for tables, as pgvac last read their statistics."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Limit, Offset, Page
from pgvac.domain.problems import Reason
from pgvac.domain.tables.tables import (
    Database,
    Index,
    MaintenanceCounters,
    Persistence,
    StatisticsState,
    Table,
    TableKind,
    TableRef,
)
from pgvac.domain.tables.triggers import TriggerProgress, Triggers
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/tables", tags=["tables"])


@dataclass(frozen=True)
class TableView:
    id: str
    database: str
    schema: str
    name: str
    kind: TableKind
    persistence: Persistence
    system: bool
    parent: TableRef | None
    """A partition's parent is its partitioned table, and a TOAST table's parent is its main table."""
    toast_id: str | None
    observed_at: datetime
    """When pgvac last read the table's statistics, by the server's clock."""
    size_bytes: int | None
    """The size without indexes and TOAST, at the last vacuum or ANALYZE. It is null, like `rows`, before the first."""
    rows: int | None
    dead_rows: int | None
    visible_share: float | None
    """The fraction of pages that are all-visible."""
    frozen_share: float | None
    """The fraction of pages that are all-frozen. It is null before PostgreSQL 18."""
    xid_age: int | None
    multixact_age: int | None
    freeze_max_age: int | None
    """The autovacuum_freeze_max_age that is in force for this table."""
    statistics: StatisticsState
    """The server's row counters describe the table only when this is `counted`. Other values say why they do not."""
    vacuums: MaintenanceCounters | None
    analyzes: MaintenanceCounters | None
    reloptions: dict[str, str]
    autovacuum_off: Reason | None
    """Why autovacuum ignores the table's thresholds."""
    triggers: Triggers
    trigger_progress: list[TriggerProgress]
    """The triggers that can fire, with the one nearest to or furthest past its threshold first."""
    due: bool
    """Autovacuum would vacuum or analyze the table if it looked at it now."""
    anti_wraparound_due: bool
    """The table's XID age or multixact age is past its limit."""
    indexes: tuple[Index, ...]


def _view(table: Table, database: Database) -> TableView:
    reading = database.reading
    assert reading
    return TableView(
        id=str(table.key),
        database=database.name,
        schema=table.schema,
        name=table.name,
        kind=table.kind,
        persistence=table.persistence,
        system=table.system,
        parent=table.parent,
        toast_id=str(table.key.beside(table.toast_oid)) if table.toast_oid else None,
        observed_at=reading.at,
        size_bytes=table.size_bytes,
        rows=table.rows,
        dead_rows=table.dead_rows,
        visible_share=table.visible_share,
        frozen_share=table.frozen_share,
        xid_age=reading.xid_age(table),
        multixact_age=reading.multixact_age(table),
        freeze_max_age=table.freeze_max_age,
        statistics=table.statistics,
        vacuums=table.vacuums,
        analyzes=table.analyzes,
        reloptions=table.reloptions,
        autovacuum_off=table.autovacuum_off,
        triggers=table.triggers,
        trigger_progress=table.triggers.progress(),
        due=table.due,
        anti_wraparound_due=table.forced,
        indexes=table.indexes,
    )


@router.get("")
async def list_tables(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    database: str | None = None,
    search: Annotated[str, Query(max_length=200, description="Matches any part of schema.name, ignoring case.")] = "",
    kind: TableKind | None = None,
    parent_id: Annotated[str | None, Query(description="Lists only that table's partitions or TOAST table.")] = None,
    system: bool | None = None,
    due: bool | None = None,
    include_empty_toast: Annotated[
        bool, Query(description="False leaves out empty TOAST tables that are not due.")
    ] = True,
    sort: tables.TableSort = "trigger",
    order: Literal["asc", "desc"] = "desc",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[TableView]:
    """By default, the table nearest to an autovacuum threshold comes first. Unknown values sort last."""
    filters = tables.Filter(database, search, kind, parent_id, system, due, include_empty_toast)
    matches, total = await console.store.read(tables.page, server.id, filters, sort, order == "desc", limit, offset)
    return Page(items=[_view(*match) for match in matches], total=total)


@router.get("/{table_id}")
async def read_table(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> TableView:
    return _view(*await console.store.read(tables.get, server.id, table_id))
