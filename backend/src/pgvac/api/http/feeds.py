"""Snapshots that all open streams share, so that many dashboards cost the store what one does."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from pgvac.services.hub import Hub, Topic

# Catches what no announcement does: time passing, and a notice from another console that was lost.
_LOOK_AGAIN_S = 1.0
_REST_PER_COST = 5


@dataclass
class Feed:
    """Keeps only the latest, so a reader that stalls costs no memory and delays nobody."""

    latest: str | None = None
    ready: bool = False
    error: Exception | None = None
    readers: set[asyncio.Event] = field(default_factory=set)

    async def fill(
        self, hub: Hub, topic: Topic, server_id: str | None, read: Callable[[], Awaitable[str | None]]
    ) -> None:
        with hub.listen(topic, server_id=server_id) as listener:
            while not self.error:
                began = time.process_time()
                try:
                    found = await read()
                except Exception as error:
                    found, self.error = None, error
                if found != self.latest or not self.ready or self.error:
                    self.latest, self.ready = found, True
                    for reader in self.readers:
                        reader.set()
                rest_s = min(_REST_PER_COST * (time.process_time() - began), _LOOK_AGAIN_S)
                await asyncio.sleep(rest_s)
                await listener.wait(_LOOK_AGAIN_S - rest_s)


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
        key = topic, server_id
        if key not in self._feeds or self._feeds[key][0].error:
            feed = Feed()
            self._feeds[key] = feed, asyncio.create_task(feed.fill(hub, topic, server_id, read))
        feed, filling = entry = self._feeds[key]
        feed.readers.add(woken)
        try:
            yield feed
        finally:
            feed.readers.discard(woken)
            if not feed.readers:
                filling.cancel()
                if self._feeds.get(key) is entry:
                    del self._feeds[key]
