"""Runs the web server until a signal asks it to stop."""

import asyncio
import contextlib
import ctypes
import gc
import os
import platform
import signal
import socket
from collections.abc import Coroutine, Generator
from typing import Any

import uvicorn
from fastapi import FastAPI

from pgvac.domain.problems import Conflict
from pgvac.services.hub import Hub
from pgvac.settings import Settings

_M_ARENA_MAX = -8


class _WebServer(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # run_until_signalled() handles them, so that what started before the server is cleaned up too.


def listen(settings: Settings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise Conflict(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}.",
            "Choose another --port or --host.",
        ) from None
    # Accepted sockets inherit this. Without it a small event can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def base_url(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def host(app: FastAPI, hub: Hub, listener: socket.socket) -> None:
    """Serves until cancelled, then lets requests in progress end."""
    server = _WebServer(
        uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=5)
    )
    # Objects that exist by now are never freed, and each full collection would pause the console to scan them.
    gc.freeze()
    # A sweep's batch makes many objects that it frees itself. The default threshold would rescan them often.
    gc.set_threshold(50_000)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        hub.close()
        server.should_exit = True
        await serving


def _share_one_heap() -> None:
    """glibc gives each thread a heap that stays as large as it has ever been, so memory would creep up for hours."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run_until_signalled(main: Coroutine[Any, Any, None]) -> None:
    async def supervise() -> None:
        task = asyncio.create_task(main)

        def cancel_once() -> None:
            # make passes on a Ctrl-C that the terminal has already sent; a second must not cut the clean-up short.
            if not task.cancelling():
                task.cancel()

        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(signal_number, cancel_once)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    _share_one_heap()
    asyncio.run(supervise())
