"""Finds the settings, reloptions and extensions in a cluster that stock PostgreSQL does not know."""

from datetime import datetime

from pgvac.domain import statements
from pgvac.domain.quoting import quoted, raw_sql_name
from pgvac.domain.runs.worker_plan import MAX_WORKERS_SETTING, WORKERS_RELOPTION
from pgvac.domain.servers.revert_to_stock import RevertItem, revert_item
from pgvac.domain.words import plural
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.settings.settings import may_read_files, read_settings
from pgvac.monitored.same_server import require_same_server

_RELATIONS = query("servers/revert_to_stock")
_DATABASE = (
    "SELECT pg_postmaster_start_time() AS server_started_at,"
    " EXISTS (SELECT FROM pg_extension WHERE extname = 'pgvac') AS has_extension"
)
# This is half of the default deadlock_timeout, after which a waiting ALTER TABLE would cancel an autovacuum.
_LOCK_TIMEOUT = {"lock_timeout": "'500ms'"}
_FILES = "SELECT sourcefile, sourceline FROM pg_file_settings WHERE lower(name) = %(name)s ORDER BY seqno"
_GRANTEES = (
    "SELECT DISTINCT r.rolname::varchar AS name"
    " FROM pg_parameter_acl p, aclexplode(p.paracl) a LEFT JOIN pg_roles r ON r.oid = a.grantee"
    " WHERE p.parname = %(name)s AND a.grantee <> 10 ORDER BY 1"
)


async def read_files(session: Session, server_started_at: datetime) -> list[str] | None:
    """Returns each configuration file that has the setting, loaded or not, or None if pg_file_settings is hidden."""
    [row] = await session.fetch(_DATABASE)
    require_same_server(row["server_started_at"], server_started_at)
    if not await may_read_files(session):
        return None
    return list(dict.fromkeys(row["sourcefile"] for row in await session.fetch(_FILES, {"name": MAX_WORKERS_SETTING})))


def _setting_in_file(file: str | None) -> RevertItem:
    if file and file.endswith("postgresql.auto.conf"):
        sql = statements.script(statements.alter_system({MAX_WORKERS_SETTING: None}))
        return revert_item("setting", None, f"Reset {MAX_WORKERS_SETTING}, which ALTER SYSTEM has set.", sql)
    return revert_item("setting", None, f"Remove {MAX_WORKERS_SETTING} from {file or 'the configuration files'}.", None)


async def read_cluster_leftovers(session: Session, files: list[str] | None) -> list[RevertItem]:
    in_force = (await read_settings(session, [MAX_WORKERS_SETTING])).get(MAX_WORKERS_SETTING)
    if files is None:
        items = [_setting_in_file(in_force.file)] if in_force and in_force.source == "configuration file" else []
    else:
        items = [_setting_in_file(file) for file in files]
    if in_force and in_force.source == "command line":
        items.append(
            revert_item("setting", None, f"Remove {MAX_WORKERS_SETTING} from the command that starts the server.", None)
        )
    names = (row["name"] for row in await session.fetch(_GRANTEES, {"name": MAX_WORKERS_SETTING}))
    if grantees := ", ".join(quoted(name) if name else "PUBLIC" for name in names):
        sql = f"REVOKE ALL ON PARAMETER {MAX_WORKERS_SETTING} FROM {grantees} CASCADE;"
        items.append(revert_item("grant", None, f"Revoke the grants on {MAX_WORKERS_SETTING}.", sql))
    return items


async def read_database_leftovers(session: Session, database: str, server_started_at: datetime) -> list[RevertItem]:
    [row] = await session.fetch(_DATABASE)
    require_same_server(row["server_started_at"], server_started_at)
    items = []
    if relations := await session.fetch(_RELATIONS, {"option": WORKERS_RELOPTION}):
        resets = (
            statements.alter_options(
                raw_sql_name(row["schema"], row["name"]), row["materialized"], {WORKERS_RELOPTION: None}
            )
            for row in relations
        )
        script = statements.encoded(*statements.set_session(_LOCK_TIMEOUT), *resets)
        detail = (
            f"Reset {WORKERS_RELOPTION} on {plural(len(relations), 'table')}. Try again for any that is being vacuumed."
        )
        items.append(revert_item("reloption", database, detail, statements.readable(script, session.codec)))
    if row["has_extension"]:
        items.append(revert_item("extension", database, "Drop extension pgvac.", "DROP EXTENSION pgvac;"))
    return items
