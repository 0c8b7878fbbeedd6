"""The closed list of vacuum-related reloptions, with the server's own limits."""

from dataclasses import dataclass
from typing import Literal

INT_MAX = 2**31 - 1

Group = Literal["general", "dead_rows", "inserts", "analyze", "speed", "freezing"]
ValueKind = Literal["boolean", "integer", "real", "choice"]
Value = bool | int | float | str


@dataclass(frozen=True)
class Reloption:
    name: str
    group: Group
    kind: ValueKind
    description: str
    minimum: float | None = None
    maximum: float | None = None
    settings: tuple[str, ...] = ()
    """The server settings that apply when it is unset; a negative one defers to the next."""
    default: Value | None = None
    """What applies when no setting does. Without one, the option exists only where its setting does."""
    toast: bool = True
    capped: bool = False
    """The server setting is an upper bound too."""


def _number(
    name: str,
    group: Group,
    bounds: tuple[float, float],
    description: str,
    *settings: str,
    toast: bool = True,
    capped: bool = False,
) -> Reloption:
    kind: ValueKind = "real" if isinstance(bounds[0], float) else "integer"
    return Reloption(name, group, kind, description, *bounds, settings or (name,), toast=toast, capped=capped)


_OPTIONS = (
    Reloption(
        "autovacuum_enabled",
        "general",
        "boolean",
        "Whether autovacuum processes it. A vacuum to prevent wraparound runs regardless.",
        default=True,
    ),
    Reloption(
        "vacuum_index_cleanup",
        "general",
        "choice",
        "Whether indexes are vacuumed; auto skips them when very few rows are dead.",
        default="auto",
    ),
    Reloption(
        "vacuum_truncate",
        "general",
        "boolean",
        "Whether empty pages at the end are given back, under a brief exclusive lock.",
        settings=("vacuum_truncate",),
        default=True,
    ),
    Reloption(
        "fillfactor",
        "general",
        "integer",
        "Percent of a page that inserts fill. The rest lets updates stay on the page.",
        10,
        100,
        default=100,
        toast=False,
    ),
    _number(
        "log_autovacuum_min_duration",
        "general",
        (-1, INT_MAX),
        "Log autovacuums that take this many milliseconds; -1 leaves it to the server setting.",
    ),
    _number("autovacuum_vacuum_threshold", "dead_rows", (0, INT_MAX), "Dead rows needed to start a vacuum, as a base."),
    _number(
        "autovacuum_vacuum_scale_factor",
        "dead_rows",
        (0.0, 100.0),
        "Share of the table's rows added to that base: 0.05 is 5%.",
    ),
    _number(
        "autovacuum_vacuum_max_threshold", "dead_rows", (-1, INT_MAX), "Upper limit of the sum; -1 means no limit."
    ),
    _number(
        "autovacuum_vacuum_insert_threshold",
        "inserts",
        (-1, INT_MAX),
        "Inserted rows needed to start a vacuum, as a base; -1 turns this trigger off.",
    ),
    _number(
        "autovacuum_vacuum_insert_scale_factor",
        "inserts",
        (0.0, 100.0),
        "Share of the table's rows added to that base; from PostgreSQL 18, of its unfrozen rows.",
    ),
    _number(
        "autovacuum_analyze_threshold",
        "analyze",
        (0, INT_MAX),
        "Changed rows needed to start an ANALYZE, as a base.",
        toast=False,
    ),
    _number(
        "autovacuum_analyze_scale_factor",
        "analyze",
        (0.0, 100.0),
        "Share of the table's rows added to that base: 0.05 is 5%.",
        toast=False,
    ),
    _number(
        "autovacuum_vacuum_cost_delay",
        "speed",
        (0.0, 100.0),
        "Milliseconds that autovacuum sleeps each time it reaches the cost limit.",
        "autovacuum_vacuum_cost_delay",
        "vacuum_cost_delay",
    ),
    _number(
        "autovacuum_vacuum_cost_limit",
        "speed",
        (1, 10_000),
        "Work done between sleeps. Setting either takes the table out of the shared budget.",
        "autovacuum_vacuum_cost_limit",
        "vacuum_cost_limit",
    ),
    _number(
        "autovacuum_parallel_workers",
        "speed",
        (-1, 1024),
        "Most parallel workers for its autovacuum; 0 means none, and -1 as many as the server allows.",
        "autovacuum_max_parallel_workers",
        toast=False,
        capped=True,
    ),
    _number(
        "autovacuum_freeze_min_age",
        "freezing",
        (0, 1_000_000_000),
        "Age in transactions at which a row must be frozen.",
        "vacuum_freeze_min_age",
    ),
    _number(
        "autovacuum_freeze_table_age",
        "freezing",
        (0, 2_000_000_000),
        "Table age at which a vacuum becomes aggressive and visits every unfrozen page.",
        "vacuum_freeze_table_age",
    ),
    _number(
        "autovacuum_freeze_max_age",
        "freezing",
        (100_000, 2_000_000_000),
        "Table age that forces a vacuum. It can only lower the server setting.",
        capped=True,
    ),
    _number(
        "autovacuum_multixact_freeze_min_age",
        "freezing",
        (0, 1_000_000_000),
        "Age at which a row's multixact must be replaced.",
        "vacuum_multixact_freeze_min_age",
    ),
    _number(
        "autovacuum_multixact_freeze_table_age",
        "freezing",
        (0, 2_000_000_000),
        "Multixact age at which a vacuum becomes aggressive.",
        "vacuum_multixact_freeze_table_age",
    ),
    _number(
        "autovacuum_multixact_freeze_max_age",
        "freezing",
        (10_000, 2_000_000_000),
        "Multixact age that forces a vacuum. It can only lower the server setting.",
        capped=True,
    ),
    _number(
        "vacuum_max_eager_freeze_failure_rate",
        "freezing",
        (0.0, 1.0),
        "Share of pages that a vacuum may scan eagerly and fail to freeze; 0 turns that off.",
    ),
)

CATALOG = {option.name: option for option in _OPTIONS}
_ALSO_READ = {
    "autovacuum",
    "track_counts",
    "max_parallel_workers",
    "max_worker_processes",
    "max_logical_replication_workers",
    "min_parallel_index_scan_size",
    "min_parallel_table_scan_size",
    "pgvac.parallel_heap",
    "autovacuum_work_mem",
    "log_timezone",
    "maintenance_work_mem",
    "max_parallel_maintenance_workers",
    "shared_buffers",
    "vacuum_cost_page_dirty",
    "vacuum_cost_page_hit",
    "vacuum_cost_page_miss",
    "vacuum_failsafe_age",
    "vacuum_multixact_failsafe_age",
}
SETTING_NAMES = sorted({name for option in _OPTIONS for name in option.settings} | _ALSO_READ)
