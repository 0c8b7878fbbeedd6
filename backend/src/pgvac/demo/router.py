"""One-click sign-in, and the scenarios. Only `pgvac demo` has these routes."""

from fastapi import APIRouter, Request, Response

from pgvac.api.access.session import sign_in_as
from pgvac.api.http.callers import Operator, TheConsole, Viewer
from pgvac.api.http.shapes import Page
from pgvac.demo.scenarios import Scenario, ScenarioName, Scenarios
from pgvac.domain.access.access import User
from pgvac.services.clock import now
from pgvac.services.console import new_id
from pgvac.store.access import users

router = APIRouter(tags=["demo"])


@router.post("/demo/session", status_code=204)
async def enter_demo(console: TheConsole, request: Request, response: Response) -> None:
    user, _ = await console.store.read(users.with_password, "demo")
    if user is None:
        await console.store.write(users.add, user := User(new_id(), "demo", "admin", now()), None)
    await sign_in_as(user, console, request, response)


def _scenarios(request: Request) -> Scenarios:
    scenarios: Scenarios = request.app.state.scenarios
    return scenarios


@router.get("/demo/scenarios")
async def list_scenarios(_: Viewer, request: Request) -> Page[Scenario]:
    scenarios = _scenarios(request).list_all()
    return Page(items=scenarios, total=len(scenarios))


@router.put("/demo/scenarios/{name}", status_code=204)
async def start_scenario(_: Operator, request: Request, name: ScenarioName) -> None:
    await _scenarios(request).start(name)


@router.delete("/demo/scenarios/{name}", status_code=204)
async def stop_scenario(_: Operator, request: Request, name: ScenarioName) -> None:
    await _scenarios(request).stop(name)
