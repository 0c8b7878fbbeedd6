"""The text of each statement that pgvac both offers for copying and sends, so that the two cannot differ.

A `relation` is a name that has been quoted already.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime

from pgvac.domain.quoting import sql_text


def script(statements: Iterable[str]) -> str:
    return "\n".join(f"{statement};" for statement in statements)


def alter_options(relation: str, materialized: bool, edits: Mapping[str, str | None]) -> str:
    values = [f"{option} = {sql_text(text)}" for option, text in edits.items() if text is not None]
    resets = [option for option, text in edits.items() if text is None]
    clauses = [f"{verb} ({', '.join(items)})" for verb, items in (("SET", values), ("RESET", resets)) if items]
    return f"ALTER {'MATERIALIZED VIEW' if materialized else 'TABLE'} {relation} {', '.join(clauses)}"


def alter_system(edits: Mapping[str, str | None]) -> list[str]:
    changes = (
        f"ALTER SYSTEM RESET {name}" if text is None else f"ALTER SYSTEM SET {name} = {sql_text(text)}"
        for name, text in edits.items()
    )
    return [*changes, "SELECT pg_reload_conf()"]


def signal(pid: int, cancel: bool, started_at: datetime, began_at: datetime) -> str:
    """Hits only the statement, or the transaction, that began then: a pooled session moves on to other work."""
    function, since = ("pg_cancel_backend", "query_start") if cancel else ("pg_terminate_backend", "xact_start")
    return (
        f"SELECT {function}(pid) AS done FROM pg_stat_get_activity({pid:d})\n"
        f"WHERE backend_start = '{started_at.isoformat(sep=' ')}' AND {since} = '{began_at.isoformat(sep=' ')}'"
        + " AND state = 'active'"
        * cancel
    )


def finish_prepared(gid: str, commit: bool) -> str:
    return f"{'COMMIT' if commit else 'ROLLBACK'} PREPARED {sql_text(gid)}"


def drop_slot(name: str, restart_lsn: str | None) -> str:
    """Not if its consumer has come back meanwhile."""
    position = "NULL" if restart_lsn is None else sql_text(restart_lsn)
    return (
        "SELECT pg_drop_replication_slot(slot_name) IS NOT NULL AS done FROM pg_replication_slots\n"
        f"WHERE slot_name = {sql_text(name)} AND NOT active AND restart_lsn IS NOT DISTINCT FROM {position}"
    )
