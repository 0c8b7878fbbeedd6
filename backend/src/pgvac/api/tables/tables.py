"""Tables, as of their database's last sweep."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Limit, Offset, Page
from pgvac.domain.problems import Reason
from pgvac.domain.tables.tables import Database, Index, Maintenance, Statistics, Table, TableKind, TableRef
from pgvac.domain.tables.triggers import Triggers
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/tables", tags=["tables"])


@dataclass(frozen=True)
class TableView:
    id: str
    database: str
    schema: str
    name: str
    kind: TableKind
    persistence: Literal["permanent", "unlogged", "temporary"]
    system: bool
    parent: TableRef | None
    toast_id: str | None
    observed_at: datetime
    size_bytes: int | None
    rows: int | None
    dead_rows: int | None
    visible_share: float | None
    frozen_share: float | None
    xid_age: int | None
    multixact_age: int | None
    freeze_max_age: int | None
    statistics: Statistics
    vacuums: Maintenance | None
    analyzes: Maintenance | None
    reloptions: dict[str, str]
    autovacuum_off: Reason | None
    triggers: Triggers
    due: bool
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
        due=table.due,
        indexes=table.indexes,
    )


@router.get("")
async def list_tables(
    _: Viewer,
    console: TheConsole,
    server: TheServer,
    database: str | None = None,
    search: Annotated[str, Query(max_length=200, description="Part of schema.name, in any case.")] = "",
    kind: TableKind | None = None,
    parent_id: Annotated[str | None, Query(description="Only that table's partitions or TOAST relation.")] = None,
    system: bool | None = None,
    due: bool | None = None,
    sort: tables.Sort = "trigger",
    order: Literal["asc", "desc"] = "desc",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page[TableView]:
    """By default, the table nearest to one of its triggers comes first. Unknown values sort last."""
    wanted = tables.Filter(database, search, kind, parent_id, system, due)
    found, total = await console.store.read(tables.page, server.id, wanted, sort, order == "desc", limit, offset)
    return Page(items=[_view(*pair) for pair in found], total=total)


@router.get("/{table_id}")
async def read_table(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> TableView:
    return _view(*await console.store.read(tables.get, server.id, table_id))
