"""The real `pgvac serve`, for benchmarks."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import httpx2

from pgvac.demo.cluster import free_port

PGVAC = str(Path(sys.executable).with_name("pgvac"))


T = TypeVar("T")


def until(condition: Callable[[], T | None], timeout_s: float = 600, pause_s: float = 0.05) -> T:
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause_s)
    return result


def all_swept(server: dict[str, Any]) -> bool:
    return bool(server["databases"]) and all(database["swept_at"] for database in server["databases"])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def console(*arguments: str, folder: Path | None = None, command: str = "serve") -> Iterator[tuple[int, httpx2.Client]]:
    """Yields its pid, and an admin's client."""
    port, token = free_port(), secrets.token_hex()
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            [PGVAC, command, "--port", str(port), "--data-dir", folder or scratch, *arguments],
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PGVAC_ADMIN_TOKEN": token},
        ) as process,
        httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=600,
            trust_env=False,
        ) as client,
    ):
        try:
            until(lambda: _listens(port))
            yield process.pid, client
        finally:
            process.terminate()
