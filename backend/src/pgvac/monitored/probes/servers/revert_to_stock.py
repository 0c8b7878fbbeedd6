"""What has this cluster got that stock binaries do not know?"""

from datetime import datetime

from pgvac.domain.quoting import quoted
from pgvac.domain.runs.worker_plan import RELOPTION, SETTING
from pgvac.domain.servers.revert_to_stock import RevertItem, leftover
from pgvac.monitored import statements
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.settings.settings import may_read_files, read_settings
from pgvac.monitored.same_server import require_same_server
from pgvac.monitored.text import decode_shared

_RELATIONS = query("servers/revert_to_stock")
_DATABASE = (
    "SELECT pg_postmaster_start_time() AS server_started_at,"
    " EXISTS (SELECT FROM pg_extension WHERE extname = 'pgvac') AS has_extension"
)
# Half of the default deadlock_timeout, after which a waiting ALTER TABLE would cancel an autovacuum.
_PATIENCE = b"SET lock_timeout = '500ms'"
_FILES = "SELECT sourcefile, sourceline FROM pg_file_settings WHERE lower(name) = %(name)s ORDER BY seqno"
_GRANTEES = (
    "SELECT DISTINCT textsend(r.rolname::text) AS name"
    " FROM pg_parameter_acl p, aclexplode(p.paracl) a LEFT JOIN pg_roles r ON r.oid = a.grantee"
    " WHERE p.parname = %(name)s AND a.grantee <> 10 ORDER BY 1"
)


async def read_files(session: Session, server_started_at: datetime) -> list[str] | None:
    """Every configuration file that has the setting, loaded or not. None unless the role may read pg_file_settings."""
    [row] = await session.fetch(_DATABASE)
    require_same_server(row["server_started_at"], server_started_at)
    if not await may_read_files(session):
        return None
    return list(dict.fromkeys(row["sourcefile"] for row in await session.fetch(_FILES, {"name": SETTING})))


def _in_file(file: str | None) -> RevertItem:
    if file and file.endswith("postgresql.auto.conf"):
        sql = statements.readable(statements.alter_system({SETTING: None}), "ascii")
        return leftover("setting", None, f"Reset {SETTING}, which ALTER SYSTEM has set.", sql)
    return leftover("setting", None, f"Remove {SETTING} from {file or 'the configuration files'}.", None)


async def read_cluster_leftovers(session: Session, files: list[str] | None) -> list[RevertItem]:
    standing = (await read_settings(session, [SETTING])).get(SETTING)
    if files is None:
        found = [_in_file(standing.file)] if standing and standing.source == "configuration file" else []
    else:
        found = [_in_file(file) for file in files]
    if standing and standing.source == "command line":
        found.append(leftover("setting", None, f"Remove {SETTING} from the command that starts the server.", None))
    names = (row["name"] for row in await session.fetch(_GRANTEES, {"name": SETTING}))
    if grantees := ", ".join(quoted(decode_shared(name, session.codec)) if name else "PUBLIC" for name in names):
        sql = f"REVOKE ALL ON PARAMETER {SETTING} FROM {grantees} CASCADE;"
        found.append(leftover("grant", None, f"Revoke the grants on {SETTING}.", sql))
    return found


async def read_database_leftovers(session: Session, database: str, server_started_at: datetime) -> list[RevertItem]:
    [row] = await session.fetch(_DATABASE)
    require_same_server(row["server_started_at"], server_started_at)
    found = []
    if relations := await session.fetch(_RELATIONS, {"option": RELOPTION}):
        script = (
            statements.alter_options((r["schema"], r["name"]), r["materialized"], {RELOPTION: None}) for r in relations
        )
        tables = "1 table" if len(relations) == 1 else f"{len(relations):,} tables"
        detail = f"Reset {RELOPTION} on {tables}. Try again for any that is being vacuumed."
        found.append(leftover("reloption", database, detail, statements.readable([_PATIENCE, *script], session.codec)))
    if row["has_extension"]:
        found.append(leftover("extension", database, "Drop extension pgvac.", "DROP EXTENSION pgvac;"))
    return found
