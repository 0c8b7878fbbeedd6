"""Loads the system's trusted certificates once, and off the event loop, because that is slow."""

import asyncio
import functools
import ssl

_default_context = functools.cache(ssl.create_default_context)


async def system_trust() -> ssl.SSLContext:
    return await asyncio.to_thread(_default_context)
