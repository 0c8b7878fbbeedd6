"""Every statement that changes something on a server. Names are quoted; options come from closed lists.

Those that findings and screens offer too have their text in domain/statements.py.
"""

from collections.abc import Iterable
from datetime import datetime

from psycopg import sql

from pgvac.domain import statements as texts
from pgvac.domain.changes.throttle import Override
from pgvac.domain.jobs import job_statements
from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.settings.reloptions import Edits

RawName = tuple[bytes, bytes]
# Latin-1 maps bytes to characters one to one, and no server encoding hides a quote inside a character.
_RAW = "latin-1"


def _quoted(name: RawName) -> str:
    return sql.Identifier(*(part.decode(_RAW) for part in name)).as_string()


def lock_for_options(name: RawName) -> bytes:
    return f"LOCK TABLE ONLY {_quoted(name)} IN SHARE UPDATE EXCLUSIVE MODE".encode(_RAW)


def alter_options(name: RawName, materialized: bool, edits: Edits) -> bytes:
    return texts.alter_options(_quoted(name), materialized, edits).encode(_RAW)


def work(kind: JobKind, name: RawName, options: VacuumOptions, deadlock_timeout_ms: int) -> list[bytes]:
    """All that a job sends for one table, or one index."""
    settings = vacuum_options.session_settings(kind, options, deadlock_timeout_ms)
    statement = job_statements.work(kind, options, _quoted(name)).encode(_RAW)
    return [*(f"SET {setting} = {value}".encode() for setting, value in settings.items()), statement]


def drop_index(name: RawName) -> list[bytes]:
    return [b"SET lock_timeout = '10s'", f"DROP INDEX CONCURRENTLY IF EXISTS {_quoted(name)}".encode(_RAW)]


def alter_system(edits: Edits) -> list[bytes]:
    return [statement.encode() for statement in texts.alter_system(edits)]


def set_vacuum_cost(pid: int, server_run_id: int, override: Override) -> bytes:
    """The casts leave the call no choice but the extension's own function."""
    delay_ms, limit = ("NULL" if value is None else repr(value) for value in (override.delay_ms, override.limit))
    return f"SELECT pgvac.set_vacuum_cost({pid}, {delay_ms}::float8, {limit}::int, {server_run_id}::bigint)".encode()


def set_own_vacuum_cost(pid: int, started_at: datetime, override: Override) -> bytes:
    """For whichever relation a job's backend has reached."""
    return (
        f"SELECT pgvac.set_vacuum_cost(pid, {override.delay_ms!r}::float8, {override.limit!r}::int, NULL::bigint)"
        f" FROM pg_stat_get_activity({pid:d}) WHERE backend_start = '{started_at.isoformat(sep=' ')}'"
    ).encode()


def finish_prepared(gid: bytes, commit: bool, as_role: bytes | None) -> list[bytes]:
    """Only the role that prepared it may, so a member of that role first becomes it."""
    script = [] if as_role is None else [f"SET ROLE {sql.Identifier(as_role.decode(_RAW)).as_string()}"]
    return [statement.encode(_RAW) for statement in (*script, texts.finish_prepared(gid.decode(_RAW), commit))]


def readable(script: Iterable[bytes], codec: str) -> str:
    return texts.script(statement.decode(codec, "replace") for statement in script)
