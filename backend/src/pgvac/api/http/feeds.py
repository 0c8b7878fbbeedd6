"""Snapshots that all open streams share, so that many dashboards cost the store what one does."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from pgvac.services.hub import Hub, Topic

# A periodic read catches what no announcement does: time passing, and a lost notice from another console.
_REREAD_S = 1.0
_REST_PER_CPU_SECOND = 5


@dataclass
class Feed:
    """Keeps only the latest snapshot, so a reader that stalls costs no memory and delays nobody."""

    latest: str | None = None
    ready: bool = False
    error: Exception | None = None
    readers: set[asyncio.Event] = field(default_factory=set)

    async def keep_current(
        self, hub: Hub, topic: Topic, server_id: str | None, read: Callable[[], Awaitable[str | None]]
    ) -> None:
        with hub.listen(topic, server_id=server_id) as listener:
            while not self.error:
                cpu_before_s = time.process_time()
                try:
                    snapshot = await read()
                except Exception as error:
                    snapshot, self.error = None, error
                if snapshot != self.latest or not self.ready or self.error:
                    self.latest, self.ready = snapshot, True
                    for reader in self.readers:
                        reader.set()
                rest_s = min(_REST_PER_CPU_SECOND * (time.process_time() - cpu_before_s), _REREAD_S)
                await asyncio.sleep(rest_s)
                await listener.wait(_REREAD_S - rest_s)


class Feeds:
    def __init__(self) -> None:
        self._feeds: dict[tuple[Topic, str | None], tuple[Feed, asyncio.Task[None]]] = {}

    @contextlib.contextmanager
    def follow(
        self,
        hub: Hub,
        topic: Topic,
        server_id: str | None,
        read: Callable[[], Awaitable[str | None]],
        woken: asyncio.Event,
    ) -> Iterator[Feed]:
        """Joins the feed of this topic and server, or starts it. `woken` is set whenever the snapshot changes."""
        key = topic, server_id
        if key not in self._feeds or self._feeds[key][0].error:
            feed = Feed()
            self._feeds[key] = feed, asyncio.create_task(feed.keep_current(hub, topic, server_id, read))
        feed, task = entry = self._feeds[key]
        feed.readers.add(woken)
        try:
            yield feed
        finally:
            feed.readers.discard(woken)
            if not feed.readers:
                task.cancel()
                if self._feeds.get(key) is entry:
                    del self._feeds[key]
