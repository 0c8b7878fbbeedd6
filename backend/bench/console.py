"""The real `pgvac serve`, for benchmarks."""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import httpx2

from pgvac.demo.cluster import free_port

PGVAC = str(Path(sys.executable).with_name("pgvac"))


@contextlib.contextmanager
def console(dsn: str, *flags: str) -> Iterator[tuple[int, httpx2.Client]]:
    """Gives its pid, and an admin's client."""
    port, token = free_port(), secrets.token_hex()
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [PGVAC, "serve", "--port", str(port), "--data-dir", folder, *flags, dsn],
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
            yield process.pid, client
        finally:
            process.terminate()
