"""One-click sign-in, and the scenarios. Only `pgvac demo` mounts this."""

from fastapi import APIRouter, Request, Response

from pgvac.api.access.session import sign_in_as
from pgvac.api.http.callers import Operator, TheConsole, Viewer
from pgvac.api.http.shapes import Page
from pgvac.demo.scenarios import Scenario, ScenarioName, Scenarios
from pgvac.services.access.access import add_user
from pgvac.store.access import users

router = APIRouter(tags=["demo"])


@router.post("/demo/session", status_code=204)
async def enter_demo(console: TheConsole, request: Request, response: Response) -> None:
    user, _ = await console.store.read(users.with_password, "demo")
    await sign_in_as(user or await add_user(console.store, "demo", "admin", None), console, request, response)


def _scenarios(request: Request) -> Scenarios:
    scenarios: Scenarios = request.app.state.scenarios
    return scenarios


@router.get("/demo/scenarios")
async def list_scenarios(_: Viewer, request: Request) -> Page[Scenario]:
    listed = _scenarios(request).listed()
    return Page(items=listed, total=len(listed))


@router.put("/demo/scenarios/{name}", status_code=204)
async def start_scenario(_: Operator, request: Request, name: ScenarioName) -> None:
    await _scenarios(request).start(name)


@router.delete("/demo/scenarios/{name}", status_code=204)
async def stop_scenario(_: Operator, request: Request, name: ScenarioName) -> None:
    await _scenarios(request).stop(name)
