"""Open dashboards during a vacuum: what they cost the server, and how late their events come."""

import asyncio
import contextlib
import json
import socket
from datetime import UTC, datetime

import httpx2
import psycopg

from bench.measures import p95, say
from pgvac.demo.cluster import Cluster

_SECONDS = 20
_CALLS = b"SELECT sum(calls) FROM pg_stat_statements WHERE userid = 'watcher'::regrole AND dbid = 5"


async def _read_stream(api: httpx2.Client, base: str, stalls: bool, delays: list[float]) -> None:
    link = socket.socket()
    if stalls:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    link.connect((api.base_url.host, api.base_url.port))
    path = f"/api/v1/stream?server_id={base.rpartition('/')[2]}"
    link.sendall(
        f"GET {path} HTTP/1.0\r\nHost: localhost\r\nAuthorization: {api.headers['Authorization']}\r\n\r\n".encode()
    )
    with link:
        if stalls:
            await asyncio.Event().wait()
        reader, _writer = await asyncio.open_connection(sock=link, limit=1 << 24)
        first = True
        async for line in reader:
            if line.startswith(b"data: {") and b'"observed_at"' in line:
                observed_at = datetime.fromisoformat(json.loads(line[6:])["items"][0]["observed_at"])
                delays += [] if first else [(datetime.now(UTC) - observed_at).total_seconds()]
                first = False


async def _measure_streams(
    api: httpx2.Client, base: str, admin: psycopg.Connection, reading: int, stalled: int
) -> None:
    delays: list[float] = []
    tasks = [asyncio.create_task(_read_stream(api, base, n < stalled, delays)) for n in range(reading + stalled)]
    await asyncio.sleep(3)
    delays.clear()
    [(before,)] = admin.execute(_CALLS).fetchall()
    await asyncio.sleep(_SECONDS)
    [(after,)] = admin.execute(_CALLS).fetchall()
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    figures = f"{(after - before) / _SECONDS:.1f} queries/s, {len(delays) / reading / _SECONDS:.1f} events/s each"
    say(f"{reading} dashboards, {stalled} stalled", f"{figures}, p95 {p95(delays) * 1000:.0f} ms after the sample")


def measure(api: httpx2.Client, base: str, cluster: Cluster) -> None:
    with (
        psycopg.connect(cluster.dsn(), autocommit=True) as admin,
        contextlib.closing(psycopg.connect(cluster.dsn("app"), autocommit=True)) as vacuum,
    ):
        admin.execute("CREATE EXTENSION pg_stat_statements")
        vacuum.execute("SET vacuum_cost_delay = 100; SET vacuum_cost_limit = 1")
        vacuum.pgconn.send_query(b"VACUUM stale")
        for reading, stalled in ((1, 0), (200, 0), (200, 10)):
            asyncio.run(_measure_streams(api, base, admin, reading, stalled))
        vacuum.cancel_safe()
