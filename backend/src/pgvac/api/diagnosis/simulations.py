"""Simulates how autovacuum would have handled a table's recorded churn under other settings."""

from fastapi import APIRouter

from pgvac.api.changes.reloptions import ReloptionEdits
from pgvac.api.http.callers import TheConsole, TheServer, Viewer
from pgvac.api.http.shapes import Instant
from pgvac.domain.diagnosis.simulator import MODELLED_OPTIONS
from pgvac.domain.problems import Invalid
from pgvac.domain.settings.validation import validate_reloptions
from pgvac.services.diagnosis.simulations import Simulation, simulate
from pgvac.store.tables import tables

router = APIRouter(prefix="/servers/{server_id}/tables/{table_id}", tags=["tables"])


class SimulationRequest(ReloptionEdits):
    since: Instant | None = None
    """The start of the period to replay. By default, it is a week before the end."""
    until: Instant | None = None
    """The end of the period. By default, it is when the table's statistics were last read."""


@router.post("/simulation")
async def simulate_table(
    _: Viewer, console: TheConsole, server: TheServer, table_id: str, body: SimulationRequest
) -> Simulation:
    """Replays the table's recorded churn under the given reloptions. It neither queries nor changes the server."""
    _table, database = await console.store.read(tables.get, server.id, table_id)
    assert database.reading
    edits = validate_reloptions(body.set, body.reset, database.reading.settings) if body.set or body.reset else {}
    if unmodelled := sorted(edits.keys() - {*MODELLED_OPTIONS, "autovacuum_enabled"}):
        raise Invalid(f"The simulator does not model {unmodelled[0]}.", f"It models {', '.join(MODELLED_OPTIONS)}.")
    return await simulate(console.store, server, table_id, edits, body.since, body.until)
