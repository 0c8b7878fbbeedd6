"""Finds a table again just before pgvac acts on it. Its cluster, OID and name must be those that were confirmed."""

from dataclasses import dataclass
from datetime import datetime

from pgvac.domain.problems import ClusterReplaced, Conflict, NotFound, Reason, TableRenamed
from pgvac.domain.quoting import quoted
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.tables.tables import TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.tables import options_with_toast
from pgvac.monitored.same_server import require_same_database

_QUERY = query("tables/target")


@dataclass(frozen=True)
class Target:
    """A table as the server has it now, and what the connected role may do with it."""

    ref: TableRef
    raw_name: tuple[bytes, bytes]
    """The schema and name exactly as the catalog has them, which need not be valid text."""
    relkind: str
    options: dict[str, str]
    has_toast: bool
    indexes: int
    """The number of indexes that a vacuum has to process."""
    role: str
    owned: bool
    may_vacuum: bool
    may_use_schema: bool
    deadlock_timeout_ms: int
    max_workers: int
    """The value of max_parallel_maintenance_workers."""
    at: datetime

    @property
    def schema_obstacle(self) -> Reason | None:
        if self.may_use_schema:
            return None
        grant = f"GRANT USAGE ON SCHEMA {quoted(self.ref.schema)} TO {quoted(self.role)};"
        return Reason(f'Role "{self.role}" may not use schema "{self.ref.schema}".', grant)


async def read_target(
    session: Session, table: TableRef, capabilities: Capabilities, accept_new_name: bool = False
) -> Target:
    """`accept_new_name` is for a request that gives only the table's id and is executed at once."""
    key = TableKey.parse(table.id)
    if key.cluster != capabilities.cluster:
        raise ClusterReplaced(
            "The server has been restored, upgraded or replaced since this table was chosen.",
            "Choose it again from the table list.",
        )
    [row] = await session.fetch(_QUERY, {"oid": key.oid})
    require_same_database(row, key.database_oid, capabilities.started_at)
    if row["standby"]:
        raise Conflict("This server is a standby.", "Act on its primary.")
    if row["name"] is None:
        raise NotFound("The table no longer exists.", "If it was created again, choose it again from the table list.")
    schema, name = (row[part].decode(session.codec, "replace") for part in ("schema", "name"))
    if (schema, name) != (table.schema, table.name) and not accept_new_name:
        raise TableRenamed(
            f"{table.schema}.{table.name} is now called {schema}.{name}. Nothing was changed.",
            "Choose it again from the table list.",
        )
    return Target(
        ref=TableRef(table.id, schema, name),
        raw_name=(row["schema"], row["name"]),
        relkind=row["relkind"],
        options=options_with_toast(row),
        has_toast=row["toast_oid"] is not None,
        indexes=row["indexes"],
        role=row["role"],
        owned=row["owned"],
        may_vacuum=row["may_vacuum"] and row["may_use_schema"],
        may_use_schema=row["may_use_schema"],
        deadlock_timeout_ms=row["deadlock_timeout_ms"],
        max_workers=row["max_workers"],
        at=row["at"],
    )
