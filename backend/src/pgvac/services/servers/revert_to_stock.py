"""Looks through a whole cluster for what must go before reverting to stock PostgreSQL. It changes nothing."""

from pgvac.domain.problems import Conflict, Problem, Reason
from pgvac.domain.runs.worker_plan import MAX_WORKERS_SETTING
from pgvac.domain.servers.revert_to_stock import RevertChecklist
from pgvac.domain.servers.servers import Server, require_capabilities
from pgvac.monitored.connection import Session, connect
from pgvac.monitored.probes.servers import privileges, revert_to_stock, view_uses
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.servers.each_database import read_each_database

_FILES_HIDDEN = Reason(
    f"The configuration files cannot be read, so pgvac sees only the entry of {MAX_WORKERS_SETTING} that is in force.",
    "Check again after each edit and reload, or make the action role a superuser.",
)


async def _read_config_files(console: Console, server: Server) -> list[str] | None:
    capabilities = require_capabilities(server)
    try:
        async with connect(console.action_login(server), database=capabilities.database, purpose="change") as session:
            return await revert_to_stock.read_files(session, capabilities.started_at)
    except Problem:
        return None


async def check(console: Console, server: Server) -> RevertChecklist:
    capabilities = require_capabilities(server)
    if not capabilities.features:
        raise Conflict("This server already runs stock PostgreSQL.", "The check is for a patched server.")
    login = console.monitoring_login(server)
    async with console.request_slot(server):
        files = await _read_config_files(console, server)
        async with connect(login, purpose="change") as session:
            items = await revert_to_stock.read_cluster_leftovers(session, files)
            databases = await privileges.read_all_databases(session)
        unchecked = [_FILES_HIDDEN] if files is None else []

        async def read_database(session: Session, name: str) -> None:
            items.extend(await revert_to_stock.read_database_leftovers(session, name, capabilities.started_at))
            items.extend(await view_uses.read_view_uses(session, name))

        unchecked += filter(None, (await read_each_database(login, databases, read_database)).values())
    return RevertChecklist(now(), items, len(items), unchecked)
