"""The closed list of what a job may ask of VACUUM. ANALYZE and REINDEX take a few of the same."""

from dataclasses import replace
from typing import Literal

from pgvac.domain.problems import Invalid
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.vacuum_options import VacuumOptions as VacuumOptions

JobKind = Literal["vacuum", "analyze", "reindex"]
_WAITS = ("skip_locked", "cancel_autovacuum", "lock_wait_seconds")
_TAKES = {
    "analyze": (*_WAITS, "only", "buffer_usage_limit_kb", "cost_delay_ms", "cost_limit"),
    "reindex": (*_WAITS, "maintenance_work_mem_kb", "max_parallel_maintenance_workers"),
}
REINDEX_WAIT_S = 600
"""For each older transaction that REINDEX CONCURRENTLY has to outwait."""
# Syntax cannot be asked for like a column or a setting, so these go by version.
_SINCE = {
    "process_main": 160000,
    "skip_database_stats": 160000,
    "only_database_stats": 160000,
    "buffer_usage_limit_kb": 160000,
    "only": 180000,
}
_SWITCHES = ("full", "freeze", "analyze", "disable_page_skipping", "skip_database_stats")
_SESSION_SETTINGS = {
    "cost_delay_ms": ("vacuum_cost_delay", "ms"),
    "cost_limit": ("vacuum_cost_limit", ""),
    "maintenance_work_mem_kb": ("maintenance_work_mem", "kB"),
    "max_parallel_maintenance_workers": ("max_parallel_maintenance_workers", ""),
}


def lock_wait_s(options: VacuumOptions) -> float:
    if options.lock_wait_seconds is not None:
        return options.lock_wait_seconds
    return 5.0 if options.full and options.cancel_autovacuum else 30.0


def unsupported(found: Capabilities) -> list[str]:
    too_new = [name for name, since in _SINCE.items() if found.version_num < since]
    return too_new if found.parallel_heap else [*too_new, "parallel_heap"]


def confined(options: VacuumOptions, found: Capabilities) -> VacuumOptions:
    """For work that chooses each table by its own need, and so must not go on from a parent to its children."""
    return options if "only" in unsupported(found) else replace(options, only=True)


def for_server(kind: JobKind, options: VacuumOptions, found: Capabilities) -> VacuumOptions:
    """Checks them, and turns parallel heap on where it can apply and was not turned off."""
    for name, unset in vars(VacuumOptions()).items():
        if kind in _TAKES and name not in _TAKES[kind] and getattr(options, name) != unset:
            raise Invalid(f"{kind.upper()} has no option {name}.", f"It takes {', '.join(_TAKES[kind])}.")
    serial = kind != "vacuum" or options.full or options.only_database_stats or options.parallel == 0
    applies = found.parallel_heap and not serial
    if not options.parallel_heap and not applies:
        options = replace(options, parallel_heap=None)
    _validate(options, found)
    return replace(options, parallel_heap=options.parallel_heap is not False) if applies else options


def _validate(options: VacuumOptions, found: Capabilities) -> None:
    unset = VacuumOptions()
    for name in unsupported(found):
        if getattr(options, name) != getattr(unset, name):
            needs = f"PostgreSQL {_SINCE[name] // 10000}" if name in _SINCE else "the patches"
            raise Invalid(f"This server has no option {name}.", f"It needs {needs}.")
    if options.parallel_heap and options.parallel == 0:
        raise Invalid("parallel_heap needs workers, and parallel is 0.", "Leave one of them out.")
    if options.buffer_usage_limit_kb and options.buffer_usage_limit_kb < 128:
        raise Invalid("buffer_usage_limit_kb is too small.", "Give at least 128, or 0 for no limit.")
    if options.skip_locked and options.cancel_autovacuum:
        raise Invalid("skip_locked and cancel_autovacuum contradict each other.", "Choose one.")
    if options.only_database_stats and options != VacuumOptions(only_database_stats=True):
        raise Invalid("only_database_stats cannot be combined with other options.", "Run it as a job of its own.")
    clashes = {
        "parallel": bool(options.parallel),
        "parallel_heap": bool(options.parallel_heap),
        "disable_page_skipping": options.disable_page_skipping,
        "process_toast": options.process_toast is False,
        "buffer_usage_limit_kb": options.buffer_usage_limit_kb is not None and not options.analyze,
    }
    for name, clash in clashes.items():
        if options.full and clash:
            raise Invalid(f"VACUUM FULL cannot be combined with {name}.", f"Leave {name} out.")


def clauses(options: VacuumOptions) -> list[str]:
    """What goes between the parentheses of VACUUM or ANALYZE."""
    if options.only_database_stats:
        return ["VERBOSE", "ONLY_DATABASE_STATS"]
    parts = [name.upper() for name in _SWITCHES if getattr(options, name)]
    if options.parallel is not None:
        parts.append(f"PARALLEL {options.parallel:d}")
    if options.index_cleanup:
        parts.append(f"INDEX_CLEANUP {options.index_cleanup.upper()}")
    for name in ("process_main", "process_toast", "truncate"):
        if (value := getattr(options, name)) is not None:
            parts.append(f"{name.upper()} {'true' if value else 'false'}")
    if options.buffer_usage_limit_kb is not None:
        parts.append(f"BUFFER_USAGE_LIMIT {options.buffer_usage_limit_kb:d}")
    # A VACUUM that waits for its lock cancels the autovacuum that holds it. So by default it never
    # waits: it skips, and the job tries again.
    return [*parts, "VERBOSE"] if options.cancel_autovacuum else [*parts, "VERBOSE", "SKIP_LOCKED"]


def _lock_timeout_ms(kind: JobKind, options: VacuumOptions, deadlock_timeout_ms: int) -> int:
    """SKIP_LOCKED covers only a statement's first lock; this bounds the later ones."""
    if kind == "reindex":
        return round((options.lock_wait_seconds or REINDEX_WAIT_S) * 1000)
    if options.cancel_autovacuum:
        return round(lock_wait_s(options) * 1000)
    if options.full:
        # Holding the table, it goes on to lock the TOAST relation, which an autovacuum may have.
        return max(deadlock_timeout_ms // 2, 1)
    # Brief waits, such as to extend a file, must not end a long vacuum.
    return round(max(lock_wait_s(options), 5) * 1000)


def _literal(value: float, unit: str) -> str:
    if unit == "kB" and value % 1024 == 0:
        value, unit = value / 1024, "MB"
    return f"'{value:.10g}{unit}'" if unit else f"{value:.10g}"


def session_settings(kind: JobKind, options: VacuumOptions, deadlock_timeout_ms: int) -> dict[str, str]:
    """Each with its unit, since people read them before they are sent."""
    settings = {
        name: _literal(value, unit)
        for field, (name, unit) in _SESSION_SETTINGS.items()
        if (value := getattr(options, field)) is not None
    }
    if options.parallel_heap is not None:
        settings["pgvac.parallel_heap"] = "on" if options.parallel_heap else "off"
    return settings | {"lock_timeout": _literal(_lock_timeout_ms(kind, options, deadlock_timeout_ms), "ms")}
