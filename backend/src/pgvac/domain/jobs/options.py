"""Which job options a server supports, and the session settings that they stand for."""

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
SERIAL_OPTIONS: dict[str, bool | int] = {"full": True, "only_database_stats": True, "parallel": 0}
"""With any of these values, VACUUM uses no parallel workers."""
_SESSION_SETTINGS = {
    "cost_delay_ms": ("vacuum_cost_delay", "ms"),
    "cost_limit": ("vacuum_cost_limit", ""),
    "maintenance_work_mem_kb": ("maintenance_work_mem", "kB"),
    "max_parallel_maintenance_workers": ("max_parallel_maintenance_workers", ""),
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


def with_default_parallel_heap(options: VacuumOptions, capabilities: Capabilities) -> VacuumOptions:
    """Turns parallel_heap on where it can apply, unless the request turned it off."""
    if capabilities.parallel_heap and all(getattr(options, name) != value for name, value in SERIAL_OPTIONS.items()):
        return replace(options, parallel_heap=options.parallel_heap is not False)
    return replace(options, parallel_heap=options.parallel_heap or None)


def without_children(options: VacuumOptions, capabilities: Capabilities) -> VacuumOptions:
    """Adds ONLY where the server has it, for work that chooses parents and children separately."""
    return options if "only" in unsupported_options(capabilities) else replace(options, only=True)


def _literal(value: float, unit: str) -> str:
    if unit == "kB" and value % 1024 == 0:
        value, unit = value / 1024, "MB"
    return f"'{value:.10g}{unit}'" if unit else f"{value:.10g}"


def session_settings(options: VacuumOptions) -> dict[str, str]:
    """Returns the settings that the options ask for, as SQL literals. They have units, since people read them."""
    settings = {
        name: _literal(value, unit)
        for option, (name, unit) in _SESSION_SETTINGS.items()
        if (value := getattr(options, option)) is not None
    }
    if options.parallel_heap is not None:
        settings["pgvac.parallel_heap"] = "on" if options.parallel_heap else "off"
    return settings
