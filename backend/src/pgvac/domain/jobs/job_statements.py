"""The statement that a job sends."""

from pgvac.domain.runs import vacuum_options
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions


def work(kind: JobKind, options: VacuumOptions, *relations: str) -> str:
    """A reindex takes one index."""
    if kind == "reindex":
        return f"REINDEX (VERBOSE) INDEX CONCURRENTLY {', '.join(relations)}"
    command = f"{kind.upper()} ({', '.join(vacuum_options.clauses(options))})"
    named = ", ".join("ONLY " * options.only + relation for relation in relations)
    return command if options.only_database_stats else f"{command} {named}"
