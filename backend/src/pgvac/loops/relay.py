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
_ANNOUNCEMENTS_PER_NOTICE = 50
# Each NOTIFY is a commit in the store, so announcements are gathered for a moment.
_PAUSE_S = 0.1


async def _receive(console: Console, own_id: str) -> None:
    async for notice in notices.listen(console.store):
        # A later release may have topics that this one lacks.
        with contextlib.suppress(ValidationError):
            sender, announcements = _NOTICE.validate_json(notice)
            for announcement in announcements if sender != own_id else ():
                console.hub.deliver(announcement)


async def _send(console: Console, own_id: str, announcements: set[Announcement]) -> None:
    if payloads := [
        _NOTICE.dump_json((own_id, batch)).decode() for batch in batches(announcements, _ANNOUNCEMENTS_PER_NOTICE)
    ]:
        with contextlib.suppress(Unavailable):
            await console.store.write(notices.send, payloads)


async def relay(console: Console) -> None:
    own_id = new_id()
    console.hub.outgoing = outgoing = Listener()
    receiving = asyncio.create_task(supervised("listening to other consoles", lambda: _receive(console, own_id)))
    try:
        while True:
            await outgoing.woken.wait()
            await _send(console, own_id, outgoing.take())
            await asyncio.sleep(_PAUSE_S)
    finally:
        await stop([receiving])
        await _send(console, own_id, outgoing.take())
