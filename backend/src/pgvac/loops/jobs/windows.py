"""Opens a server's maintenance windows on time, or late if they have not yet closed, and records missed openings."""

import asyncio
from datetime import datetime

from pgvac.domain.jobs.windows import Opening, Window, due_openings
from pgvac.domain.problems import Problem, Reason
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.jobs.windows import open_window
from pgvac.store.jobs import windows
from pgvac.store.servers import servers

_RETRY_S, _IDLE_S = 5.0, 30.0
_NO_CONSOLE = Reason("No console was running.", None)


async def _open_if_due(console: Console, window: Window, failures: dict[tuple[str, datetime], Reason]) -> float:
    """Returns the seconds until the window next needs attention. `failures` has why each opening last failed."""
    store, schedule = console.store, window.schedule
    latest, _ = await store.read(windows.list_openings, window.id, 1)
    since = max([window.edited_at, *(opening.opens_at for opening in latest)])
    for opens_at in await asyncio.to_thread(due_openings, schedule, since, checked_at := now()):
        if (closes_at := schedule.closes_at(opens_at)) <= now():
            why = failures.pop((window.id, opens_at), _NO_CONSOLE)
            missed = Opening(window_id=window.id, opens_at=opens_at, closes_at=closes_at, missed=why)
            await store.write(windows.add_opening, window, missed, None)
            console.hub.announce("jobs", window.server_id)
            continue
        try:
            server = await store.read(servers.get, window.server_id)
            await open_window(console, server, window, opens_at, f"(window {window.name})")
        except Problem as problem:
            failures[window.id, opens_at] = problem.reason
            return _RETRY_S
        failures.pop((window.id, opens_at), None)
    upcoming = next(schedule.openings_after(checked_at), None)
    return (upcoming - now()).total_seconds() if upcoming else _IDLE_S


async def open_windows(console: Console, server_id: str) -> None:
    failures: dict[tuple[str, datetime], Reason] = {}
    with console.hub.listen("plans", server_id=server_id) as listener:
        while True:
            server_windows = await console.store.read(windows.of_server, server_id)
            pauses = [await _open_if_due(console, window, failures) for window in server_windows if window.enabled]
            await listener.wait(min([_IDLE_S, *pauses]))
