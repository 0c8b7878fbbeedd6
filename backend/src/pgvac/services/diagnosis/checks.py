"""One diagnosis, by a console that lives for no longer than that."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pgvac.domain.diagnosis.before_ddl import obstacles
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.problems import Invalid, NotFound, Reason, Unavailable
from pgvac.domain.servers.servers import Server, reached, why_no_vitals, why_undiagnosed
from pgvac.domain.tables.tables import Database, Table
from pgvac.monitored.connection import connect
from pgvac.monitored.probes.tables.affected_tables import read_descendants
from pgvac.services.clock import now
from pgvac.services.console import Console
from pgvac.services.diagnosis.diagnosis import diagnosis_of, survey
from pgvac.store.db.engine import Store
from pgvac.store.diagnosis import table_facts
from pgvac.store.horizon import activity
from pgvac.store.servers import servers
from pgvac.store.tables import tables

_ALL = 1_000_000


@dataclass(frozen=True)
class Checked:
    findings: Sequence[Finding]
    incomplete: Reason | None


async def _watched(console: Console, seconds: float, only_home: bool) -> tuple[Server, list[Database], ActivityState]:
    """Waits until the server has been watched for that long, and its databases have been read."""
    until = time.monotonic() + seconds
    with console.hub.listen("servers", "vitals") as news:
        while True:
            [(server, found, _running)] = await console.store.read(servers.fleet)
            if server.status and (error := server.status.error or server.status.vitals_error):
                raise Unavailable(error.detail, error.hint)
            found = [d for d in found if not only_home or d.name == reached(server).database]
            watch = await console.store.read(activity.find, server.id)
            if watch and found and all(d.reading or d.error for d in found) and time.monotonic() >= until:
                return server, found, watch
            await news.wait(0.25)


async def check_server(console: Console, seconds: float) -> Checked:
    server, found, watch = await _watched(console, seconds, only_home=False)
    store, capabilities = console.store, reached(server)
    surveyed = await survey(store, server.id, capabilities, watch)
    diagnosis = await diagnosis_of(store, server.id, capabilities, watch, surveyed)
    return Checked(diagnosis.findings, why_undiagnosed(server, found, now()))


async def _tables(store: Store, server_id: str, wanted: tables.Filter) -> list[Table]:
    return [table for table, _ in (await store.read(tables.page, server_id, wanted, "name", False, _ALL, 0))[0]]


async def check_before_ddl(console: Console, schema: str | None, name: str, seconds: float) -> Checked:
    server, [database], watch = await _watched(console, seconds, only_home=True)
    if database.error:
        raise Unavailable(database.error.detail, database.error.hint)
    known = await _tables(console.store, server.id, tables.Filter(database.name))
    family = [table for table in known if table.name == name and schema in (None, table.schema)]
    if not family:
        raise NotFound(f'Database "{database.name}" has no table "{name}".', "Name its database in the DSN.")
    if len(family) > 1:
        raise Invalid(f'Several schemas have a table "{name}".', f"Name one: {', '.join(t.schema for t in family)}.")
    async with connect(console.vault.open(server.sealed_dsn), database=database.name) as session:
        keys = await read_descendants(session, family[0].key)
    members = await console.store.read(table_facts.load, server.id, keys, ())
    return Checked(list(obstacles(members, watch)), why_no_vitals(server, now()))
