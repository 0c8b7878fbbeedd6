"""Checks every request's size, Host and origin, and sets the headers that protect a browser.

A page on another site can reach a console on loopback: by pointing its own name at 127.0.0.1,
which the Host check stops, or by posting across sites, which the origin check stops.
"""

import ipaddress
import re
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pgvac.api.http.bounds import BodyReader, LargePages, OverLimit, check_head, without_escaped_cookies
from pgvac.api.http.problems import problem_response

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_LOG_UPLOAD = re.compile(r"/api/v1/servers/[^/]+/logs")
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'self'; form-action 'self'; "
    "frame-ancestors 'none'; style-src 'self'"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _crosses_sites(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._large_pages = app, LargePages(app)
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._bodies = BodyReader()

    def _refusal(self, scope: Scope) -> Response | None:
        try:
            check_head(scope)
        except OverLimit as error:
            return problem_response(error.status_code, error.detail, error.hint)
        headers = Headers(scope=scope)
        host = _host_name(headers.get("host", ""))
        # Unlike a name, an IP address cannot be pointed elsewhere, so any is accepted.
        if host not in self._hosts and not _is_ip_address(host):
            return problem_response(
                400, f'pgvac does not answer to the name "{host}".', "Allow it with --allowed-host."
            )
        if scope["method"] not in SAFE_METHODS and _crosses_sites(headers):
            return problem_response(403, "The request came from another site.", "Use the console's own pages.")
        if "\x00" in scope["path"] or b"%00" in scope["query_string"]:
            return problem_response(422, "The address has a NUL character.", "Remove it.")
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        path = scope["path"].removeprefix(scope.get("root_path", ""))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
                is_hashed_asset = path.startswith("/assets/") and message["status"] == 200
                headers.setdefault("Cache-Control", "max-age=31536000, immutable" if is_hashed_asset else "no-store")
            await send(message)

        if refusal := self._refusal(scope):
            await refusal(scope, receive, send_with_headers)
            return
        scope["headers"] = without_escaped_cookies(scope["headers"])
        # An uploaded log is read as it arrives, and has a limit of its own.
        if scope["method"] not in SAFE_METHODS and not _LOG_UPLOAD.fullmatch(path):
            receive = self._bodies.bounded(scope, receive)
        await self._large_pages(scope, receive, send_with_headers)
