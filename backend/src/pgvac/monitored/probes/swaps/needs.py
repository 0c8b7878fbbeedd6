"""Reads what a cluster and each of its databases need from the binaries. It takes no lock on a user's table."""

from datetime import datetime

from pgvac.domain.problems import Conflict
from pgvac.domain.swaps.needs import (
    AuthenticationRule,
    ClusterNeeds,
    CollationUse,
    DatabaseNeeds,
    HostFacts,
    HugePages,
    InstalledExtension,
    SettingUse,
)
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.servers.privileges import is_superuser
from pgvac.monitored.same_server import require_same_server

_CLUSTER, _SETTINGS, _HOST = query("swaps/cluster"), query("swaps/settings"), query("swaps/host")
_DEFAULT_COLLATIONS, _COLLATIONS = query("swaps/default_collations"), query("swaps/collations")
_DATABASE = query("swaps/database")
_NO_FILES = "(SELECT (NULL::pg_file_settings).* WHERE false)"
_AUTHENTICATION = (
    "SELECT format('line %s of %s', line_number, file_name)::varchar AS place, auth_method AS method, error"
    " FROM pg_hba_file_rules"
)
# pgvac-describe-binaries asks the same.
_CASE_MAPPING = (
    "SELECT md5(lower(s) || upper(s)) FROM (SELECT string_agg(chr(n), '') COLLATE {collation} AS s"
    " FROM generate_series(1, 131071) n WHERE n NOT BETWEEN 55296 AND 57343) AS characters"
)
_PATCHED_MAJOR = 18


async def _read_host(session: Session) -> HostFacts:
    [row] = await session.fetch(_HOST)
    rules = [AuthenticationRule(**rule) for rule in await session.fetch(_AUTHENTICATION)]
    huge_pages = None if row["available"] is None else HugePages(row["page_bytes"], row["available"])
    return HostFacts(row["configure"], row["library_folder"], row["has_jit"], row["shared_files"], rules, huge_pages)


async def read_cluster(session: Session) -> tuple[ClusterNeeds, datetime]:
    """Also returns when the server started."""
    if (major := session.version_num // 10000) != _PATCHED_MAJOR:
        raise Conflict(
            f"This server runs PostgreSQL {major}, and the patches are for {_PATCHED_MAJOR}.",
            "Binaries can be swapped only within a major version.",
        )
    [row] = await session.fetch(_CLUSTER)
    superuser = await is_superuser(session)
    settings = await session.fetch(_SETTINGS.format(files="pg_file_settings" if superuser else _NO_FILES))
    collations: dict[str, list[CollationUse]] = {}
    for use in await session.fetch(_DEFAULT_COLLATIONS):
        collations.setdefault(use.pop("database"), []).append(CollationUse(**use))
    started_at = row.pop("server_started_at")
    needs = ClusterNeeds(
        **row,
        version_num=session.version_num,
        settings=[SettingUse(**use) for use in settings],
        default_collations=collations,
        host=await _read_host(session) if superuser else None,
    )
    return needs, started_at


async def read_database(session: Session, server_started_at: datetime) -> DatabaseNeeds:
    [row] = await session.fetch(_DATABASE)
    require_same_server(row["server_started_at"], server_started_at)
    collation = row["c_utf8_collation"]
    return DatabaseNeeds(
        case_mapping=collation and (await session.fetch(_CASE_MAPPING.format(collation=collation)))[0]["md5"],
        extensions=[InstalledExtension(**extension) for extension in row["extensions"]],
        libraries=row["libraries"],
        collations=[CollationUse(**use) for use in await session.fetch(_COLLATIONS)],
        text_search_files=row["text_search_files"],
    )
