"""Ignores the error that FastAPI raises when a client leaves an event stream while an event is waiting for it."""

from anyio import BrokenResourceError
from starlette.types import ASGIApp, Receive, Scope, Send


class HangUps:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except* BrokenResourceError:
            if not scope["path"].endswith("/stream"):
                raise
