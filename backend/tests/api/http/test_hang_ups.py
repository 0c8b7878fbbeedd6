import asyncio

import pytest
from anyio import BrokenResourceError
from fastapi import FastAPI
from fastapi.sse import EventSourceResponse

from pgvac.api.http.hang_ups import HangUps


async def leave_with_events_waiting(wrap):
    app, backed_up = FastAPI(), asyncio.Event()

    @app.get("/stream", response_class=EventSourceResponse)
    async def stream():
        for number in range(9):
            if number == 4:  # The earlier ones fill FastAPI's buffers.
                backed_up.set()
            yield number

    async def receive():
        await backed_up.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        if message["type"] == "http.response.body":
            await asyncio.Event().wait()

    scope = {"type": "http", "method": "GET", "path": "/stream", "query_string": b"", "headers": []}
    await asyncio.wait_for(wrap(app)(scope, receive, send), 30)


def test_a_client_that_leaves_a_backed_up_stream_raises_nothing():
    with pytest.RaisesGroup(BrokenResourceError):  # Once FastAPI stops doing so, HangUps can go.
        asyncio.run(leave_with_events_waiting(lambda app: app))
    asyncio.run(leave_with_events_waiting(HangUps))
