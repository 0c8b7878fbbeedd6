"""Every statement that changes something on a server. Names are quoted; options come from closed lists."""

from collections.abc import Iterable

from psycopg import sql

from pgvac.domain import vacuum_options
from pgvac.domain.reloptions import Edits
from pgvac.domain.throttle import Override
from pgvac.domain.vacuum_options import VacuumOptions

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


def vacuum(name: RawName, options: VacuumOptions, deadlock_timeout_ms: int) -> list[bytes]:
    """All that a job sends for one table."""
    settings = vacuum_options.session_settings(options, deadlock_timeout_ms)
    table = b"" if options.only_database_stats else (b" ONLY " if options.only else b" ") + _quoted(name)
    return [
        *(f"SET {setting} = {value}".encode() for setting, value in settings.items()),
        f"VACUUM ({', '.join(vacuum_options.clauses(options))})".encode() + table,
    ]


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


def readable(script: Iterable[bytes], codec: str) -> str:
    return "\n".join(f"{statement.decode(codec, 'replace')};" for statement in script)
