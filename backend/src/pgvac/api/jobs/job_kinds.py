"""Describes each kind of job and its options, so that a form need not repeat the rules."""

from dataclasses import dataclass
from functools import cache
from typing import get_args

from pgvac.api.jobs.job_options import JobOptions
from pgvac.domain.jobs.jobs import JobKind
from pgvac.domain.jobs.options import SERIAL_OPTIONS, unsupported_options
from pgvac.domain.jobs.windows import JOB_KINDS, Criterion
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.services.jobs.kinds import handler_for


@dataclass(frozen=True)
class OptionView:
    name: str
    minimum: float | None
    maximum: float | None
    integer: bool
    not_with: dict[str, bool | int]
    """The option cannot apply while any of these other options has the value given."""


@dataclass(frozen=True)
class JobKindView:
    kind: JobKind
    command: str
    takes_database: bool
    """A request for this kind names a database instead of tables."""
    window_criteria: list[Criterion]
    """The values of a maintenance window's `choose` that run this kind of job."""
    options: list[OptionView]
    """The options that this kind takes on this server."""


@cache
def _option_view(name: str) -> OptionView:
    """The bounds are read from the schema that validates requests."""
    schema = JobOptions.model_json_schema()["properties"][name]
    value_schema = schema.get("anyOf", [schema])[0]
    return OptionView(
        name=name,
        minimum=value_schema.get("minimum"),
        maximum=value_schema.get("maximum"),
        integer=value_schema["type"] == "integer",
        not_with=SERIAL_OPTIONS if name == "parallel_heap" else {},
    )


def job_kind_views(capabilities: Capabilities) -> list[JobKindView]:
    views, unsupported = [], unsupported_options(capabilities)
    for kind in get_args(JobKind):
        handler = handler_for(kind, VacuumOptions())
        criteria = [criterion for criterion, window_kind in JOB_KINDS.items() if window_kind == kind]
        options = [_option_view(name) for name in handler.option_names if name not in unsupported]
        views.append(JobKindView(kind, handler.command, handler.takes_database, criteria, options))
    return views
