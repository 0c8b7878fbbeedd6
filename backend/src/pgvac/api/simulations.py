"""What other settings would have made of a table's recorded churn."""

from fastapi import APIRouter

from pgvac.api.callers import TheConsole, TheServer, Viewer
from pgvac.api.reloptions import ReloptionEdits
from pgvac.api.shapes import Instant
from pgvac.domain import reloptions
from pgvac.domain.problems import Invalid
from pgvac.domain.simulator import OPTIONS
from pgvac.services.simulations import Simulation, simulate
from pgvac.store import tables

router = APIRouter(prefix="/servers/{server_id}/tables/{table_id}", tags=["tables"])


class Trial(ReloptionEdits):
    since: Instant | None = None
    """By default a week ago."""
    until: Instant | None = None


@router.post("/simulation")
async def simulate_table(_: Viewer, console: TheConsole, server: TheServer, table_id: str, body: Trial) -> Simulation:
    """Reads the console's history alone, and changes nothing."""
    _table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    edits = reloptions.validate(body.set, body.reset, database.reading.settings) if body.set or body.reset else {}
    if unknown := sorted(edits.keys() - {*OPTIONS, "autovacuum_enabled"}):
        raise Invalid(f"The simulator does not model {unknown[0]}.", f"It takes {', '.join(OPTIONS)}.")
    return await simulate(console.store, server, table_id, edits, body.since, body.until)
