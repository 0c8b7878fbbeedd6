"""Announces that something changed, never what: listeners read that from the store.

Announcements that a listener has not collected merge, so a slow one costs no memory and delays nobody.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Topic = Literal[
    "servers",
    "databases",
    "vacuums",
    "runs",
    "tables",
    "jobs",
    "changes",
    "config",
    "sweep_wanted",
    "vitals",
    "plans",
    "alerts",
]


@dataclass(frozen=True)
class Announcement:
    topic: Topic
    server_id: str
    database_oid: int | None = None


class Listener:
    def __init__(self, topics: tuple[Topic, ...], server_id: str | None) -> None:
        self._topics = topics
        self._server_id = server_id
        self._pending: set[Announcement] = set()
        self.woken = asyncio.Event()

    def offer(self, news: Announcement) -> None:
        if news.topic in self._topics and self._server_id in (None, news.server_id):
            self._pending.add(news)
            self.woken.set()

    async def wait(self, timeout_s: float) -> set[Announcement]:
        """Everything announced since the last call; empty if the time passes first."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(max(timeout_s, 0)):
                await self.woken.wait()
        self.woken.clear()
        pending, self._pending = self._pending, set()
        return pending


class Hub:
    def __init__(self) -> None:
        self._listeners: set[Listener] = set()
        self.closed = False

    def announce(self, topic: Topic, server_id: str, database_oid: int | None = None) -> None:
        for listener in self._listeners:
            listener.offer(Announcement(topic, server_id, database_oid))

    @contextlib.contextmanager
    def listen(self, *topics: Topic, server_id: str | None = None) -> Iterator[Listener]:
        listener = Listener(topics, server_id)
        self._listeners.add(listener)
        try:
            yield listener
        finally:
            self._listeners.discard(listener)

    def close(self) -> None:
        """Tells event streams to end, since an open one would hold up the shutdown."""
        self.closed = True
        for listener in self._listeners:
            listener.woken.set()
