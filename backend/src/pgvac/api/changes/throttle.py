"""Routes that change the cost-based delay of one running vacuum."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from pgvac.api.changes.changes import ChangeMade, change_made
from pgvac.api.http.callers import ActionableServer, Operator, TheConsole, TheServer
from pgvac.api.http.shapes import Body
from pgvac.domain.changes.throttle import CostOverride
from pgvac.domain.vacuum_options import MAX_COST_LIMIT
from pgvac.services.changes import throttle
from pgvac.services.changes.throttle import ThrottlePreview

router = APIRouter(prefix="/servers/{server_id}/vacuums/{run_id}/cost", tags=["vacuums"])


class NewCost(Body):
    """Both fields are required. Null makes that value follow the vacuum's settings again."""

    delay_ms: Annotated[float, Field(ge=0, le=100, strict=True)] | None
    """The sleep each time that the vacuum reaches the cost limit. 0 turns the cost-based delay off."""
    limit: Annotated[int, Field(ge=1, le=MAX_COST_LIMIT, strict=True)] | None

    def override(self) -> CostOverride:
        return CostOverride(self.delay_ms, self.limit)


@router.post("/preview")
async def preview_cost(
    _: Operator, console: TheConsole, server: TheServer, run_id: str, body: NewCost
) -> ThrottlePreview:
    """If this vacuum's speed cannot be changed, the preview says why, and what to try instead."""
    return await throttle.preview(console, server, run_id, body.override())


@router.put("")
async def set_cost(
    caller: Operator, console: TheConsole, server: ActionableServer, run_id: str, body: NewCost
) -> ChangeMade:
    """The values apply to this run and its workers until it ends, and never to a later run of the same process."""
    return change_made(await throttle.change(console, server, run_id, body.override(), caller.name))
