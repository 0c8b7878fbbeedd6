"""A job as vacuumdb or reindexdb would run it, for a DBA whose console may not act."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from pgvac.domain.jobs.jobs import Step
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions, session_settings


def _flags(kind: JobKind, options: VacuumOptions) -> list[str]:
    if kind == "reindex":
        return ["reindexdb", "--concurrently"]
    wanted = {
        "--analyze-only": kind == "analyze",
        "--full": options.full,
        "--freeze": options.freeze,
        "--analyze": options.analyze,
        "--disable-page-skipping": options.disable_page_skipping,
        "--no-index-cleanup": options.index_cleanup == "off",
        "--force-index-cleanup": options.index_cleanup == "on",
        "--no-process-main": options.process_main is False,
        "--no-process-toast": options.process_toast is False,
        "--no-truncate": options.truncate is False,
        f"--parallel={options.parallel}": options.parallel is not None and not options.full,
        f"--buffer-usage-limit={options.buffer_usage_limit_kb}": options.buffer_usage_limit_kb is not None,
        "--skip-locked": not options.cancel_autovacuum,
    }
    return ["vacuumdb", *(flag for flag, on in wanted.items() if on)]


def _dbname(name: str) -> str:
    """Such a name would be read as a connection string."""
    escaped = name.replace("\\", "\\\\").replace("'", "\\'")
    return f"dbname='{escaped}'" if "=" in name or "://" in name else name


def command_for(kind: JobKind, options: VacuumOptions, steps: Sequence[Step], deadlock_timeout_ms: int) -> str | None:
    """None where the programs lack an option. Host and role come from the shell's PG* variables."""
    if options.only or options.only_database_stats or options.truncate or options.index_cleanup == "auto":
        return None
    settings = session_settings(kind, options, deadlock_timeout_ms)
    env = " ".join(f"-c {name}={value}".replace("'", "") for name, value in settings.items())
    lines = []
    for database, own in groupby(steps, key=lambda step: step.database):
        names = (
            f"--{'index' if s.index else 'table'}={sql_name(s.table.schema, s.index or s.table.name)}" for s in own
        )
        words = [*_flags(kind, options), "--verbose", f"--dbname={_dbname(database)}", *names]
        lines.append(f"PGOPTIONS={shlex.quote(env)} {shlex.join(words)}")
    return "\n".join(lines)
