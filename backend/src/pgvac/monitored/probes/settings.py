"""What are the server's settings, and may this role change them?"""

from collections.abc import Collection
from datetime import datetime

from pgvac.domain.problems import Reason
from pgvac.domain.reloptions import Edits, Setting, Settings
from pgvac.domain.server_settings import as_shown
from pgvac.domain.servers import quoted
from pgvac.monitored.connection import Refused, Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables import require_same_server
from pgvac.monitored.text import decode_shared

_SETTINGS = query("settings")
_AUTHORITY = query("authority")
_WRITTEN = (
    "SELECT lower(name) AS name, setting FROM pg_file_settings"
    " WHERE sourcefile ~ 'postgresql.auto.conf$' OR name IS NULL ORDER BY seqno"
)


async def read_settings(session: Session, names: Collection[str]) -> dict[str, Setting]:
    return {row.pop("name"): Setting(**row) for row in await session.fetch(_SETTINGS, {"names": list(names)})}


async def sees_all_settings(session: Session) -> bool:
    return bool(await session.fetch("SELECT 1 WHERE pg_has_role('pg_read_all_settings', 'USAGE')"))


async def read_altered(session: Session, loaded: Settings) -> Edits | None:
    """What postgresql.auto.conf holds for these, loaded or not. None where pg_file_settings cannot tell."""
    try:
        written = {row["name"]: row["setting"] for row in await session.fetch(_WRITTEN)}
    except Refused:
        return None
    if None in written:  # The server stopped reading at a syntax error.
        return None
    # A value with a unit is known only as the server has converted it.
    return dict.fromkeys(loaded) | {
        name: as_shown(name, text) or loaded[name].altered for name, text in written.items() if name in loaded
    }


async def why_no_alter_system(session: Session, names: Collection[str], server_started_at: datetime) -> Reason | None:
    grantable = session.version_num >= 150000
    may_alter = (
        "has_parameter_privilege(name, 'ALTER SYSTEM')" if grantable else "current_setting('is_superuser')::bool"
    )
    [row] = await session.fetch(_AUTHORITY.format(may_alter=may_alter), {"names": list(names)})
    require_same_server(row["server_started_at"], server_started_at)
    role = quoted(decode_shared(row["role"], session.codec))
    if not row["alter_system_allowed"]:
        return Reason("This server does not allow ALTER SYSTEM.", "Set the values wherever its configuration is kept.")
    if row["forbidden"] and not grantable:
        return Reason(f"Role {role} may not change server settings.", "On PostgreSQL 14 only a superuser may.")
    grants = [f"GRANT ALTER SYSTEM ON PARAMETER {name} TO {role};" for name in row["forbidden"]]
    grants += [] if row["may_reload"] else [f"GRANT EXECUTE ON FUNCTION pg_reload_conf() TO {role};"]
    return Reason(f"Role {role} may not change these settings and reload.", " ".join(grants)) if grants else None
