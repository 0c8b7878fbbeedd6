"""The trusted certificates and the HTTP client with which pgvac reaches receivers and the single sign-on provider."""

import asyncio
import functools
import ssl

import httpx2

from pgvac.domain.problems import Unavailable

_default_context = functools.cache(ssl.create_default_context)


async def system_trust() -> ssl.SSLContext:
    """Loads the system's certificates once, and off the event loop, because that is slow."""
    return await asyncio.to_thread(_default_context)


async def http_client() -> httpx2.AsyncClient:
    """The client follows the proxy variables. It has no timeout, since each caller limits its whole exchange."""
    trust = await system_trust()
    try:
        return httpx2.AsyncClient(verify=trust, timeout=None)
    except (ImportError, ValueError, httpx2.InvalidURL):
        # The error's own text may quote the proxy's address, with its user name.
        raise Unavailable(
            "pgvac cannot use the proxy that ALL_PROXY, https_proxy or http_proxy names.",
            "Only HTTP proxies work, not SOCKS. Change or unset that variable, and restart pgvac.",
        ) from None
