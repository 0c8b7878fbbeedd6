"""What every use case needs: the store, the key and the hub."""

import asyncio
import contextlib
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pgvac.domain.problems import Conflict, Forbidden, Reason, Unavailable
from pgvac.domain.servers.servers import Capabilities, Server, reached, why_read_only
from pgvac.integrations.oidc import Provider
from pgvac.integrations.secrets import Vault
from pgvac.services.hub import Hub
from pgvac.store.db.engine import Store

VISITS = 2
"""Connections that observe a server at once, beside the standing one."""
_REQUESTS_PER_SERVER = 3
_REQUEST_WAIT_S = 5


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass
class Owned:
    servers: frozenset[str] = frozenset()
    trouble: Reason | None = None
    """Why their leases were not renewed at the last attempt."""

    def in_turn(self, each_s: float) -> float:
        """The period of work that all servers need, and that one core has time for only every `each_s` seconds."""
        return each_s * (len(self.servers) - 1)


@dataclass(frozen=True)
class Console:
    store: Store
    vault: Vault
    max_jobs: int
    """At once, on a server that has no limit of its own."""
    public_url: str | None
    """Where browsers find it, with no slash at the end."""
    provider: Provider | None = None
    """Of single sign-on."""
    hub: Hub = field(default_factory=Hub)
    owned: Owned = field(default_factory=Owned)
    sweep_locks: WeakValueDictionary[tuple[str, int], asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """Weak, since some servers make and drop databases all day."""
    visits: dict[str, asyncio.Semaphore] = field(default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(VISITS)))
    storing_sweep: asyncio.Lock = field(default_factory=asyncio.Lock)
    diagnosing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """With these two, samples and leases never queue for the store behind a whole fleet's heavy work."""
    settings_locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    sending: dict[str, str] = field(default_factory=dict)
    """The changes whose answers this console still awaits, each with its server."""
    importing: set[str] = field(default_factory=set)
    """The servers for which a log is being uploaded."""
    _request_slots: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(_REQUESTS_PER_SERVER))
    )

    def action_dsn(self, server: Server) -> str:
        return self.vault.open(server.sealed_action_dsn or server.sealed_dsn)

    @contextlib.asynccontextmanager
    async def request_slot(self, server: Server) -> AsyncIterator[None]:
        """Caps the connections that previews and changes open on one server."""
        slots = self._request_slots[server.id]
        try:
            await asyncio.wait_for(slots.acquire(), _REQUEST_WAIT_S)
        except TimeoutError:
            raise Conflict(
                f"{_REQUESTS_PER_SERVER} requests are already waiting on this server.", "Try again in a moment."
            ) from None
        try:
            yield
        finally:
            slots.release()


def require_actions(server: Server) -> Capabilities:
    if reason := why_read_only(server):
        raise (Conflict if server.allow_actions else Forbidden)(reason.detail, reason.hint)
    if server.status and (error := server.status.error):
        raise Unavailable(f"The server is unreachable: {error.detail}", error.hint)
    return reached(server)
