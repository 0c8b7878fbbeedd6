"""Which job options a server supports."""

from dataclasses import replace

from pgvac.domain.problems import Invalid
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.vacuum_options import VacuumOptions

# A server cannot be asked which syntax it accepts, so these options go by its version.
_FIRST_MAJOR_VERSION = {
    "process_main": 16,
    "skip_database_stats": 16,
    "only_database_stats": 16,
    "buffer_usage_limit_kb": 16,
    "only": 18,
}


def unsupported_options(capabilities: Capabilities) -> list[str]:
    too_new = [name for name, major in _FIRST_MAJOR_VERSION.items() if capabilities.version_num < major * 10_000]
    return too_new if capabilities.parallel_heap else [*too_new, "parallel_heap"]


def require_supported(options: VacuumOptions, capabilities: Capabilities) -> None:
    for name in unsupported_options(capabilities):
        if name in options.given():
            major = _FIRST_MAJOR_VERSION.get(name)
            needed = f"PostgreSQL {major}" if major else "the patched server"
            raise Invalid(f"This server has no option {name}.", f"It needs {needed}.", field=name)


def without_children(options: VacuumOptions, capabilities: Capabilities) -> VacuumOptions:
    """Adds ONLY where the server has it, for work that chooses parents and children separately."""
    return options if "only" in unsupported_options(capabilities) else replace(options, only=True)
