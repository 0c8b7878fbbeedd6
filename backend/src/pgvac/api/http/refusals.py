"""Adds refused requests for a change to the audit trail. Their bodies are left out, as they may hold a password."""

import contextlib
import time
from collections import Counter
from collections.abc import Sequence

from fastapi import Request

from pgvac.api.http.guard import SAFE_METHODS
from pgvac.domain.changes.changes import ANONYMOUS
from pgvac.domain.problems import NotFound, Problem, Reason
from pgvac.domain.tables.tables import TableRef
from pgvac.services import audit
from pgvac.services.console import Console
from pgvac.store.changes import changes
from pgvac.store.jobs import jobs
from pgvac.store.servers import servers
from pgvac.store.tables import tables

MAX_PER_MINUTE = 120
"""The limit is for each caller. All who are not signed in count as one caller."""
_READ_ONLY_POSTS = ("/preview", "/check", "/refresh", "/simulation", "/way-back", "/space")
_MAX_TEXT_LENGTH = 1000


async def _server_id(console: Console, path_params: dict[str, str]) -> str | None:
    with contextlib.suppress(NotFound):
        if "server_id" in path_params:
            return (await console.store.read(servers.get, path_params["server_id"])).id
        if "job_id" in path_params:
            return (await console.store.read(jobs.get, path_params["job_id"])).server_id
        if "change_id" in path_params:
            return (await console.store.read(changes.get, path_params["change_id"])).server_id
    return None


def describe(request: Request, summary: str, table_ids: Sequence[str]) -> None:
    """Notes what the request's body asks for, so that a refusal's audit row can say so."""
    request.state.summary, request.state.table_id = summary, table_ids[0] if len(table_ids) == 1 else None


class Refusals:
    def __init__(self) -> None:
        self._minute = 0
        self._counts = Counter[str]()

    def _count(self, actor: str) -> int:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._counts = minute, Counter()
        self._counts[actor] += 1
        return self._counts[actor]

    async def record(self, request: Request, reason: Reason) -> None:
        route, path = request.scope.get("route"), request.url.path
        if request.method in SAFE_METHODS or route is None or path.endswith(_READ_ONLY_POSTS):
            return
        caller = getattr(request.state, "caller", None)
        actor = caller.name if caller else ANONYMOUS
        if (number := self._count(actor)) > MAX_PER_MINUTE:
            return
        console: Console = request.app.state.console
        address = request.client.host if request.client else "a socket"
        note = f"{request.method} {path[:_MAX_TEXT_LENGTH]} from {address}."
        if number == MAX_PER_MINUTE:
            note += " This caller's further refusals in this minute are not recorded."
        # The caller must get the refusal even if the store is what failed.
        with contextlib.suppress(Problem):
            server_id, table_fields = await _server_id(console, request.path_params), {}
            if server_id and (table_id := getattr(request.state, "table_id", request.path_params.get("table_id"))):
                with contextlib.suppress(NotFound):
                    table, database = await console.store.read(tables.get, server_id, table_id)
                    table_fields = {"table": TableRef(table_id, table.schema, table.name), "database": database.name}
            summary = getattr(request.state, "summary", route.name.replace("_", " ").capitalize())
            error = Reason(reason.detail[:_MAX_TEXT_LENGTH], reason.hint)
            row = audit.new_row(
                server_id, "request", actor, summary, state="refused", error=error, note=note, **table_fields
            )
            await audit.record(console, row)
