"""What are the server's settings, and may this role change them?"""

from collections.abc import Collection
from datetime import datetime

from pgvac.domain.problems import Reason
from pgvac.domain.reloptions import Setting
from pgvac.domain.servers import quoted
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables import require_same_server
from pgvac.monitored.text import decode_shared

_SETTINGS = query("settings")
_AUTHORITY = query("authority")


async def read_settings(session: Session, names: Collection[str]) -> dict[str, Setting]:
    return {row.pop("name"): Setting(**row) for row in await session.fetch(_SETTINGS, {"names": list(names)})}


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
