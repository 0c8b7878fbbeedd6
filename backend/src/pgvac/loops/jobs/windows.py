"""Opens a server's windows on time, or late while they are still open, and notes those that were missed."""

import asyncio
from datetime import datetime

from pgvac.domain.jobs.windows import Opening, Window, due
from pgvac.domain.problems import Problem, Reason
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.windows import open_window
from pgvac.store.jobs import windows
from pgvac.store.servers import servers

_RETRY_S, _IDLE_S = 5.0, 30.0
_NOBODY = Reason("No console was running.", None)


async def _attend(console: Console, window: Window, obstacles: dict[tuple[str, datetime], Reason]) -> float:
    """Gives the seconds after which to look again."""
    store, schedule = console.store, window.schedule
    latest, _ = await store.read(windows.past, window.id, 1)
    last = max([window.edited_at, *(opening.opens_at for opening in latest)])
    for opens_at in await asyncio.to_thread(due, schedule, last, looked_at := now()):
        if (closes_at := schedule.closes_at(opens_at)) <= now():
            why = obstacles.pop((window.id, opens_at), _NOBODY)
            missed = Opening(window_id=window.id, opens_at=opens_at, closes_at=closes_at, missed=why)
            await store.write(windows.add_opening, window, missed, None)
            console.hub.announce("jobs", window.server_id)
            continue
        try:
            server = await store.read(servers.get, window.server_id)
            await open_window(console, server, window, opens_at, f"(window {window.name})")
        except Problem as problem:
            obstacles[window.id, opens_at] = problem.reason
            return _RETRY_S
        obstacles.pop((window.id, opens_at), None)
    upcoming = next(schedule.after(looked_at), None)
    return (upcoming - now()).total_seconds() if upcoming else _IDLE_S


async def open_windows(console: Console, server_id: str) -> None:
    obstacles: dict[tuple[str, datetime], Reason] = {}
    with console.hub.listen("plans", server_id=server_id) as listener:
        while True:
            found = await console.store.read(windows.of_server, server_id)
            pauses = [await _attend(console, window, obstacles) for window in found if window.enabled]
            await listener.wait(min([_IDLE_S, *pauses]))
