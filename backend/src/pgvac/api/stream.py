"""The one event stream that a browser tab needs. It reads the store, never a monitored server."""

import time
from collections.abc import AsyncIterable

from fastapi import APIRouter, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from pgvac.api.callers import Bearer, TheConsole, Viewer, identify
from pgvac.api.runs import running_on
from pgvac.api.servers import fleet
from pgvac.domain.problems import NotFound, Unavailable
from pgvac.services.console import Console
from pgvac.services.hub import Topic
from pgvac.store import servers

router = APIRouter(tags=["stream"])
# Also catches what no announcement does: time passing, and another console's writes.
_LOOK_AGAIN_S = 1.0
_RECHECK_CALLER_S = 10.0
# Any console may raise or deliver one, and silences end by themselves.
_ALERTS_EVERY_S = 2.0
_LISTS: tuple[Topic, ...] = ("tables", "runs", "jobs", "changes")


async def _snapshot(console: Console, event: str, server_id: str | None) -> str | None:
    if event == "servers":
        return (await fleet(console)).model_dump_json()
    try:
        return (
            server_id
            and (await running_on(console, await console.store.read(servers.get, server_id))).model_dump_json()
        )
    except NotFound:
        return None


@router.get("/stream", response_class=EventSourceResponse)
async def stream(
    _: Viewer, console: TheConsole, request: Request, bearer: Bearer, server_id: str | None = None
) -> AsyncIterable[ServerSentEvent]:
    """Starts with a snapshot.

    `servers` carries the server list, and `vacuums` the named server's running vacuums, whenever they differ.
    `changed` carries `tables`, `runs`, `jobs` or `changes` when that list of the named server is worth reading again,
    and `alerts` every few seconds where no server is named.
    """
    sent: dict[str, str] = {}
    stale = {"servers", "vacuums"}
    looked_at = checked_at = alerted_at = time.monotonic()
    with console.hub.listen("servers", "vacuums", *_LISTS) as listener:
        try:
            while not console.hub.closed:
                for event in sorted(stale, reverse=True):
                    if event in (*_LISTS, "alerts"):
                        yield ServerSentEvent(event="changed", data=event)
                    elif (data := await _snapshot(console, event, server_id)) and data != sent.get(event):
                        sent[event] = data
                        yield ServerSentEvent(event=event, raw_data=data)
                news = await listener.wait(_LOOK_AGAIN_S)
                stale = {n.topic for n in news if n.topic == "servers" or n.server_id == server_id}
                if time.monotonic() - looked_at >= _LOOK_AGAIN_S:
                    looked_at = time.monotonic()
                    stale |= {"servers", "vacuums"}
                    if server_id and server_id not in console.owned:
                        stale |= set(_LISTS)
                if not server_id and time.monotonic() - alerted_at >= _ALERTS_EVERY_S:
                    alerted_at = time.monotonic()
                    stale.add("alerts")
                if time.monotonic() - checked_at >= _RECHECK_CALLER_S:
                    checked_at = time.monotonic()
                    if await identify(request, console, bearer) is None:
                        return
        except Unavailable:
            return  # The client reconnects, and that request can carry the error.
