"""Every statement that changes something on a server. Names are quoted; options come from closed lists."""

from collections.abc import Iterable
from datetime import datetime

from psycopg import sql

from pgvac.domain import vacuum_options
from pgvac.domain.reloptions import Edits
from pgvac.domain.throttle import Override
from pgvac.domain.vacuum_options import JobKind, VacuumOptions

RawName = tuple[bytes, bytes]


def _quoted(name: RawName) -> bytes:
    # Latin-1 maps bytes to characters one to one, and no server encoding hides a quote inside a character.
    return sql.Identifier(*(part.decode("latin-1") for part in name)).as_string().encode("latin-1")


def lock_for_options(name: RawName) -> bytes:
    return b"LOCK TABLE ONLY " + _quoted(name) + b" IN SHARE UPDATE EXCLUSIVE MODE"


def alter_options(name: RawName, materialized: bool, edits: Edits) -> bytes:
    values = [f"{option} = {sql.Literal(text).as_string()}" for option, text in edits.items() if text is not None]
    resets = [option for option, text in edits.items() if text is None]
    clauses = [f"{verb} ({', '.join(items)})" for verb, items in (("SET", values), ("RESET", resets)) if items]
    head = b"ALTER MATERIALIZED VIEW " if materialized else b"ALTER TABLE "
    return head + _quoted(name) + b" " + ", ".join(clauses).encode()


def work(kind: JobKind, name: RawName, options: VacuumOptions, deadlock_timeout_ms: int) -> list[bytes]:
    """All that a job sends for one table, or one index."""
    settings = vacuum_options.session_settings(kind, options, deadlock_timeout_ms)
    if kind == "reindex":
        statement = b"REINDEX (VERBOSE) INDEX CONCURRENTLY " + _quoted(name)
    else:
        table = b"" if options.only_database_stats else (b" ONLY " if options.only else b" ") + _quoted(name)
        statement = f"{kind.upper()} ({', '.join(vacuum_options.clauses(options))})".encode() + table
    return [*(f"SET {setting} = {value}".encode() for setting, value in settings.items()), statement]


def drop_index(name: RawName) -> list[bytes]:
    return [b"SET lock_timeout = '10s'", b"DROP INDEX CONCURRENTLY IF EXISTS " + _quoted(name)]


def alter_system(edits: Edits) -> list[bytes]:
    changes = (
        f"ALTER SYSTEM RESET {name}" if text is None else f"ALTER SYSTEM SET {name} = {sql.Literal(text).as_string()}"
        for name, text in edits.items()
    )
    return [*(change.encode() for change in changes), b"SELECT pg_reload_conf()"]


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


def signal(pid: int, cancel: bool, started_at: datetime, began_at: datetime) -> bytes:
    """Hits only the statement, or the transaction, that began then: a pooled session moves on to other work."""
    function, since = ("pg_cancel_backend", "query_start") if cancel else ("pg_terminate_backend", "xact_start")
    return (
        f"SELECT {function}(pid) AS done FROM pg_stat_get_activity({pid:d})\n"
        f"WHERE backend_start = '{started_at.isoformat(sep=' ')}' AND {since} = '{began_at.isoformat(sep=' ')}'"
        + " AND state = 'active'"
        * cancel
    ).encode()


def finish_prepared(gid: bytes, commit: bool) -> bytes:
    literal = sql.Literal(gid.decode("latin-1")).as_string().strip().encode("latin-1")
    return (b"COMMIT PREPARED " if commit else b"ROLLBACK PREPARED ") + literal


def drop_slot(name: str, restart_lsn: str | None) -> bytes:
    """Not if its consumer has come back meanwhile."""
    slot, position = sql.Literal(name).as_string(), sql.Literal(restart_lsn).as_string()
    return (
        "SELECT pg_drop_replication_slot(slot_name) IS NOT NULL AS done FROM pg_replication_slots\n"
        f"WHERE slot_name = {slot} AND NOT active AND restart_lsn IS NOT DISTINCT FROM {position}"
    ).encode()


def readable(script: Iterable[bytes], codec: str) -> str:
    return "\n".join(f"{statement.decode(codec, 'replace')};" for statement in script)
