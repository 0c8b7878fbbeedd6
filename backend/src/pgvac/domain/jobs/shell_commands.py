"""Writes a job as a vacuumdb or reindexdb command, for a DBA whose console may not act."""

import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby

from pgvac.domain.jobs.jobs import Step
from pgvac.domain.quoting import conninfo_for, sql_name


def _dbname_flag(database: str) -> str:
    looks_like_conninfo = "=" in database or "://" in database
    return f"--dbname={conninfo_for(database) if looks_like_conninfo else database}"


def _relation_flag(step: Step) -> str:
    return f"--{'index' if step.index else 'table'}={sql_name(step.table.schema, step.index or step.table.name)}"


def shell_command(program: Sequence[str], settings: Mapping[str, str], steps: Sequence[Step]) -> str:
    """Returns a line for each database. The host and the role come from the shell's PG* variables."""
    pgoptions = " ".join(f"-c {name}={literal}".replace("'", "") for name, literal in settings.items())
    lines = []
    for database, database_steps in groupby(steps, key=lambda step: step.database):
        words = [*program, "--verbose", _dbname_flag(database), *map(_relation_flag, database_steps)]
        lines.append(f"PGOPTIONS={shlex.quote(pgoptions)} {shlex.join(words)}")
    return "\n".join(lines)
