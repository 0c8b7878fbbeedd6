"""The system's certificates, which take a while to load."""

import asyncio
import functools
import ssl

_loaded = functools.cache(ssl.create_default_context)


async def system_trust() -> ssl.SSLContext:
    return await asyncio.to_thread(_loaded)
