"""May this role do that? pgvac asks first, since each refusal would be an error in the server's log."""

from collections.abc import Collection
from datetime import datetime

from psycopg.rows import DictRow

from pgvac.domain.problems import Conflict, NotFound, Reason
from pgvac.domain.quoting import quoted
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.text import decode_shared

_BACKEND = query("servers/backend")
_SUPERUSER = "current_setting('is_superuser')::bool"
_SET_GRANTS_FROM = 150000
# The server can notice a closed connection on Linux, and from PostgreSQL 15 on macOS and FreeBSD too.
_SETTABLE = (
    "SELECT name FROM unnest(%(names)s::text[]) name WHERE current_setting(name, true) IS NOT NULL"
    " AND CASE name WHEN 'client_connection_check_interval' THEN version() ~* %(systems)s ELSE {granted} END"
)
_ENTRY = (
    "SELECT datallowconn, datconnlimit, has_database_privilege(oid, 'CONNECT') AS granted,"
    f" {_SUPERUSER} AS superuser, textsend(current_user::text) AS role, textsend(datname::text) AS name"
    " FROM pg_database"
)
_HALF_DROPPED = -2


async def is_superuser(session: Session) -> bool:
    return bool(await session.fetch(f"SELECT 1 WHERE {_SUPERUSER}"))


async def may_signal(session: Session, pid: int) -> bool:
    return all(row["allowed"] for row in await session.fetch(_BACKEND, {"pid": pid}))


async def read_settable(session: Session, names: Collection[str]) -> list[str]:
    """Those that the server has and that this role may SET. All but the connection check are for superusers."""
    newer = session.version_num >= _SET_GRANTS_FROM
    statement = _SETTABLE.format(granted="has_parameter_privilege(name, 'SET')" if newer else _SUPERUSER)
    systems = "linux|darwin|freebsd" if newer else "linux"
    return [row["name"] for row in await session.fetch(statement, {"names": list(names), "systems": systems})]


def _why_no_entry(row: DictRow, codec: str) -> Reason | None:
    name, role = (quoted(decode_shared(row[column], codec)) for column in ("name", "role"))
    if row["datconnlimit"] == _HALF_DROPPED:
        return Reason("It is an invalid database, since a DROP DATABASE was cut short.", f"DROP DATABASE {name};")
    if not row["datallowconn"]:
        return Reason("It takes no connections.", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true;")
    if not row["granted"]:
        return Reason(f"Role {role} may not connect to it.", f"GRANT CONNECT ON DATABASE {name} TO {role};")
    if row["datconnlimit"] == 0 and not row["superuser"]:
        return Reason("Its CONNECTION LIMIT is 0.", f"ALTER DATABASE {name} CONNECTION LIMIT -1;")
    return None


async def require_entry(session: Session, database_oid: int) -> None:
    """Raises what a connection to that database would meet, as far as the catalog tells."""
    if not (rows := await session.fetch(f"{_ENTRY} WHERE oid = %(oid)s::int8::oid", {"oid": database_oid})):
        raise NotFound("The database no longer exists.", None)
    if reason := _why_no_entry(rows[0], session.codec):
        raise Conflict(reason.detail, reason.hint)


async def read_all_databases(session: Session) -> dict[str, Reason | None]:
    """Templates too, since they pass things on, each with what keeps this role out of it."""
    rows = await session.fetch(
        f"{_ENTRY} WHERE datname <> 'template0' AND datconnlimit <> {_HALF_DROPPED} ORDER BY datname"
    )
    return {decode_shared(row["name"], session.codec): _why_no_entry(row, session.codec) for row in rows}


async def read_reloaded_at(session: Session) -> datetime:
    """Few roles may read pg_hba.conf, but it takes a reload to change it."""
    [row] = await session.fetch("SELECT pg_conf_load_time() AS at")
    at: datetime = row["at"]
    return at
