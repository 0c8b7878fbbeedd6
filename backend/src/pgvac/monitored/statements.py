"""Every statement that changes something on a server. Names are quoted; options come from closed lists."""

from psycopg import sql

from pgvac.domain import vacuum_options
from pgvac.domain.reloptions import Edits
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


def session_settings(options: VacuumOptions) -> list[bytes]:
    return [f"SET {name} = {value:.10g}".encode() for name, value in vacuum_options.session_settings(options).items()]


def vacuum(name: RawName, options: VacuumOptions) -> bytes:
    head = f"VACUUM ({', '.join(vacuum_options.clauses(options))})".encode()
    if options.only_database_stats:
        return head
    return head + (b" ONLY " if options.only else b" ") + _quoted(name)


def vacuum_script(name: RawName, options: VacuumOptions, codec: str = "utf-8") -> str:
    """All that a job sends for one table, for people to read."""
    return "\n".join(f"{s.decode(codec, 'replace')};" for s in (*session_settings(options), vacuum(name, options)))
