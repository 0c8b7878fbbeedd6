"""Lets the console live under the path of its public URL, whether or not the proxy passes that path on."""

from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send


class SubPath:
    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app = app
        url = urlsplit(public_url)
        self._hosts = {url.netloc, url.hostname, f"{url.hostname}:{443 if url.scheme == 'https' else 80}"}
        self._prefix = unquote(url.path).rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            has_prefix = f"{scope['path']}/".startswith(f"{self._prefix}/")
            # Any other request came to the console's own address, as a health check does.
            if has_prefix or Headers(scope=scope).get("host", "").lower() in self._hosts:
                path = scope["path"].removeprefix(self._prefix) if has_prefix else scope["path"]
                scope.update(root_path=self._prefix, path=self._prefix + (path or "/"))
        await self._app(scope, receive, send)
