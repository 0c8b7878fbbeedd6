"""What other settings would have made of a table's recorded churn."""

from fastapi import APIRouter

from pgvac.api.changes.reloptions import ReloptionEdits
from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant
from pgvac.domain.diagnosis.simulator import OPTIONS
from pgvac.domain.problems import Invalid
from pgvac.domain.settings import reloptions
from pgvac.services.diagnosis.simulations import Simulation, simulate
from pgvac.store.tables import tables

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
