"""Limits what one request may cost, before anything parses it and whoever sends it.

Requests share one event loop with the jobs and the samples. Each check here takes time in proportion to the bytes sent.
"""

import asyncio
from contextlib import AsyncExitStack
from itertools import accumulate

from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_BODY_BYTES = 1024 * 1024
_MAX_VALUES, _MAX_DEPTH = 25_000, 16
_MAX_PARAMETERS, _MAX_HEADERS, _MAX_HEAD_BYTES = 100, 200, 64 * 1024
_BODY_TIMEOUT_S = 60
# A small body is always read, so that large ones cannot keep anybody from signing in or cancelling a job.
_SMALL_BODY_BYTES, _MAX_BUFFERED_BYTES = 16 * 1024, 32 * _MAX_BODY_BYTES
_NESTING = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _NESTING)


class OverLimit(HTTPException):
    """This is an HTTPException because FastAPI turns any other error in reading a body into a bare 400."""

    def __init__(self, status: int, detail: str, hint: str) -> None:
        super().__init__(status, detail)
        self.hint = hint


def check_head(scope: Scope) -> None:
    query, headers = scope["query_string"], scope["headers"]
    if query.count(b"&") >= _MAX_PARAMETERS:
        raise OverLimit(414, "The address has too many parameters.", f"It may have {_MAX_PARAMETERS}.")
    if len(headers) > _MAX_HEADERS:
        raise OverLimit(431, "The request has too many headers.", f"It may have {_MAX_HEADERS}.")
    # The web server checks this only for a head that arrives in pieces.
    if len(scope["path"]) + len(query) + sum(len(name) + len(value) for name, value in headers) > _MAX_HEAD_BYTES:
        raise OverLimit(431, "The address and headers are too long.", f"They may have {_MAX_HEAD_BYTES:,} bytes.")


def without_escaped_cookies(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Drops cookies with backslashes, which older Pythons take seconds to parse (CVE-2024-7592). pgvac sets none."""
    return [
        (name, b";".join(cookie for cookie in value.split(b";") if b"\\" not in cookie) if name == b"cookie" else value)
        for name, value in headers
    ]


def check_json(body: bytes) -> None:
    """Limits the number of values and the depth of a JSON body, without parsing it."""
    # In UTF-16 or UTF-32, which Python would read, a quote's byte may be part of any character.
    if b"\x00" in body:
        raise OverLimit(422, "The body has a NUL byte.", "Send JSON in UTF-8.")
    # Each value may have a name, and both may be in quotes.
    parts = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * _MAX_VALUES + 1)
    outside_strings = b"".join(parts[::2])
    brackets = outside_strings.translate(None, _OTHER_BYTES)
    if len(parts) > 4 * _MAX_VALUES + 1 or outside_strings.count(b",") + len(brackets) // 2 >= _MAX_VALUES:
        raise OverLimit(422, "The body has too many values.", f"A request may have {_MAX_VALUES:,}.")
    if max(accumulate(map(_NESTING.__getitem__, brackets)), default=0) > _MAX_DEPTH:
        raise OverLimit(422, "The body is nested too deeply.", f"A request may have {_MAX_DEPTH} levels.")


class BodyReader:
    """Reads requests' bodies whole, and caps the memory that those still arriving take together."""

    def __init__(self) -> None:
        self._buffered_bytes = 0

    async def _read(self, receive: Receive, declared_bytes: int) -> Message:
        body, more = bytearray(), True
        try:
            while max(declared_bytes, len(body)) <= _MAX_BODY_BYTES:
                if not more:
                    return {"type": "http.request", "body": bytes(body)}
                if len(body) > _SMALL_BODY_BYTES and self._buffered_bytes > _MAX_BUFFERED_BYTES:
                    raise OverLimit(503, "Too many large requests are arriving at once.", "Try again in a moment.")
                if (message := await receive())["type"] != "http.request":
                    return message
                body += (piece := message.get("body", b""))
                self._buffered_bytes += len(piece)
                more = message.get("more_body", False)
        finally:
            self._buffered_bytes -= len(body)
        raise OverLimit(413, "The request is too large.", f"A request may have {_MAX_BODY_BYTES:,} bytes.")

    def bounded(self, scope: Scope, receive: Receive) -> Receive:
        unread = True

        async def receive_checked() -> Message:
            nonlocal unread
            if not unread:
                return await receive()
            unread = False
            try:
                async with asyncio.timeout(_BODY_TIMEOUT_S):
                    message = await self._read(receive, int(Headers(scope=scope).get("content-length", 0)))
            except TimeoutError:
                raise OverLimit(
                    408, f"The body did not arrive within {_BODY_TIMEOUT_S} seconds.", "Send it again."
                ) from None
            check_json(message.get("body", b""))
            return message

        return receive_checked


class LargePages:
    """A page of thousands of items can take a second, so such pages are made one at a time."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lock = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The length is tested, not the value, since a limit of 1000 or more has four characters however it is written.
        if scope["method"] != "GET" or len(QueryParams(scope["query_string"]).get("limit", "")) < len("1000"):
            await self._app(scope, receive, send)
            return
        async with AsyncExitStack() as held_lock:
            await held_lock.enter_async_context(self._lock)

            async def send_when_made(message: Message) -> None:
                await held_lock.aclose()  # The page is made, so a client that reads slowly delays no other.
                await send(message)

            await self._app(scope, receive, send_when_made)
