"""Routes that measure a table's dead rows, reusable space and index bloat."""

from dataclasses import dataclass

from fastapi import APIRouter

from pgvac.api.http.callers import Operator, TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Body
from pgvac.domain.space.space import Space
from pgvac.services.space.space import measure
from pgvac.store.space import space
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/tables/{table_id}/space", tags=["tables"])


@dataclass(frozen=True)
class LastSpace:
    last: Space | None
    """The last measurement. It is null if the table has never been measured."""


class MeasurementBody(Body):
    exact: bool = False
    """True scans the table and its B-tree indexes with pgstattuple. False estimates from column statistics."""


@router.get("")
async def read_space(_: Viewer, console: TheConsole, server: TheServer, table_id: str) -> LastSpace:
    table, _database = await console.store.read(tables.get, server.id, table_id)
    return LastSpace(await console.store.read(space.find, server.id, table.key))


@router.post("")
async def measure_space(
    _: Operator, console: TheConsole, server: TheServer, table_id: str, body: MeasurementBody
) -> Space:
    """Takes an ACCESS SHARE lock, as a SELECT does, and fails if it would have to wait. It changes nothing."""
    return await measure(console, server, table_id, body.exact)
