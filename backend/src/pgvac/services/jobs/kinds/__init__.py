"""One module for each kind of job, holding its options, plan, statement and verification.

To add a kind, add its name to `JobKind`, its SQL to domain/statements.py, and a module of that name here, whose
`HANDLER` is a subclass of `JobHandler`. The queue, previews, recovery, API, CLI and screens need no change.
"""

from importlib import import_module

from pgvac.domain.jobs.jobs import JobKind
from pgvac.domain.jobs.options import with_default_parallel_heap
from pgvac.domain.problems import in_field
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.services.jobs.kinds.handler import JobHandler
from pgvac.services.jobs.kinds.vacuum_database_stats import VacuumDatabaseStats
from pgvac.services.jobs.kinds.vacuum_full import VacuumFull


def handler_for(kind: JobKind, options: VacuumOptions) -> JobHandler:
    # Two of VACUUM's options turn it into a different command, with other locks and other proof of success.
    if kind == "vacuum" and options.only_database_stats:
        return VacuumDatabaseStats(options)
    if kind == "vacuum" and options.full:
        return VacuumFull(options)
    handler_class: type[JobHandler] = import_module(f"{__name__}.{kind}").HANDLER
    return handler_class(options)


def checked_handler(kind: JobKind, options: VacuumOptions, capabilities: Capabilities) -> JobHandler:
    """Returns the handler with the options as they apply on this server, or raises Invalid."""
    handler = handler_for(kind, with_default_parallel_heap(options, capabilities) if kind == "vacuum" else options)
    with in_field("options"):
        handler.check_options(capabilities)
    return handler
