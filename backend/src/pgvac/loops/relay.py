"""Passes the hub's announcements between the consoles that share a store."""

import asyncio
import contextlib

from pydantic import TypeAdapter, ValidationError

from pgvac.domain.problems import Unavailable
from pgvac.loops.supervision import stop, supervised
from pgvac.services.console import Console, new_id
from pgvac.services.hub import Announcement, Listener
from pgvac.store.db import notices
from pgvac.store.db.engine import batches

_NOTICE = TypeAdapter(tuple[str, list[Announcement]])
_A_NOTICE = 50
# Each NOTIFY is a commit in the store, so announcements are gathered.
_PAUSE_S = 0.1


async def _hear(console: Console, me: str) -> None:
    async for notice in notices.heard(console.store):
        # A later release may have topics that this one lacks.
        with contextlib.suppress(ValidationError):
            sender, found = _NOTICE.validate_json(notice)
            for news in found if sender != me else ():
                console.hub.deliver(news)


async def _tell(console: Console, me: str, found: set[Announcement]) -> None:
    if told := [_NOTICE.dump_json((me, batch)).decode() for batch in batches(found, _A_NOTICE)]:
        with contextlib.suppress(Unavailable):
            await console.store.write(notices.send, told)


async def relay(console: Console) -> None:
    me = new_id()
    console.hub.outgoing = outgoing = Listener()
    hearing = asyncio.create_task(supervised("listening to other consoles", lambda: _hear(console, me)))
    try:
        while True:
            await outgoing.woken.wait()
            await _tell(console, me, outgoing.take())
            await asyncio.sleep(_PAUSE_S)
    finally:
        await stop([hearing])
        await _tell(console, me, outgoing.take())
