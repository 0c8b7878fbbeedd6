"""The closed list of server settings and reloptions that pgvac changes, with PostgreSQL's own limits."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from pgvac.domain.vacuum_options import MAX_COST_LIMIT

ValueKind = Literal["boolean", "integer", "real", "choice"]
Value = bool | int | float | str
ServerGroup = Literal["workers", "speed", "memory", "triggers", "priority", "freezing", "replication", "reporting"]
ReloptionGroup = Literal["general", "dead_rows", "inserts", "analyze", "speed", "freezing"]

_INT_MAX = 2**31 - 1


@dataclass(frozen=True)
class Parameter:
    """A server setting, a reloption, or both. It has a group, which is its heading on screen, for each that it is."""

    name: str
    kind: ValueKind
    description: str
    bounds: tuple[float, float] | None = None
    _: KW_ONLY
    unit: str | None = None
    server_group: ServerGroup | None = None
    reloption_group: ReloptionGroup | None = None
    inherits: tuple[str, ...] | None = None
    """The server settings that apply while the reloption is unset, if they are not just the one of the same name."""
    default: Value | None = None
    """The reloption's value when no server setting applies. With no default, it exists only where its setting does."""
    for_toast: bool = True
    """Whether the reloption also exists with the prefix `toast.`."""
    capped_by_setting: bool = False
    """Whether PostgreSQL ignores a reloption that is higher than the server setting."""
    requires: str = "a later PostgreSQL version"
    """What a server that lacks this parameter would need."""

    @property
    def fallback_settings(self) -> tuple[str, ...]:
        """A setting with a negative value defers to the next one."""
        return (self.name,) if self.inherits is None else self.inherits


_PARAMETERS = (
    # Whether and how autovacuum runs
    Parameter(
        "autovacuum",
        "boolean",
        "Turns autovacuum on. Anti-wraparound vacuums run even when it is off.",
        server_group="workers",
    ),
    Parameter(
        "autovacuum_enabled",
        "boolean",
        "Lets autovacuum process the table. Anti-wraparound vacuums run even when it is off.",
        reloption_group="general",
        inherits=(),
        default=True,
    ),
    Parameter(
        "vacuum_index_cleanup",
        "choice",
        "Decides whether a vacuum cleans the indexes. With auto, it skips them when very few rows are dead.",
        reloption_group="general",
        inherits=(),
        default="auto",
    ),
    Parameter(
        "vacuum_truncate",
        "boolean",
        "Lets a vacuum return empty pages at the end of the table, which takes a brief ACCESS EXCLUSIVE lock.",
        reloption_group="general",
        default=True,
    ),
    Parameter(
        "fillfactor",
        "integer",
        "Inserts fill each page to this percentage. The rest lets an updated row stay on its page.",
        (10, 100),
        reloption_group="general",
        inherits=(),
        default=100,
        for_toast=False,
    ),
    # Cost-based delay
    Parameter(
        "autovacuum_vacuum_cost_delay",
        "real",
        "An autovacuum sleeps this long each time it reaches the cost limit. -1 uses vacuum_cost_delay.",
        (-1, 100),
        unit="ms",
        server_group="speed",
    ),
    Parameter(
        "autovacuum_vacuum_cost_delay",
        "real",
        "An autovacuum of the table sleeps this many milliseconds each time it reaches the cost limit.",
        (0, 100),
        unit="ms",
        reloption_group="speed",
        inherits=("autovacuum_vacuum_cost_delay", "vacuum_cost_delay"),
    ),
    Parameter(
        "autovacuum_vacuum_cost_limit",
        "integer",
        "The running autovacuums together do this much work between sleeps. -1 uses vacuum_cost_limit.",
        (-1, MAX_COST_LIMIT),
        server_group="speed",
    ),
    Parameter(
        "autovacuum_vacuum_cost_limit",
        "integer",
        "An autovacuum of the table does this much work between sleeps. "
        "With its own delay or limit, it no longer shares the limit with the other workers.",
        (1, MAX_COST_LIMIT),
        reloption_group="speed",
        inherits=("autovacuum_vacuum_cost_limit", "vacuum_cost_limit"),
    ),
    Parameter(
        "vacuum_cost_delay",
        "real",
        "A manual vacuum sleeps this long each time it reaches the cost limit. 0 turns the delay off.",
        (0, 100),
        unit="ms",
        server_group="speed",
    ),
    Parameter(
        "vacuum_cost_limit",
        "integer",
        "A manual vacuum does this much work between sleeps.",
        (1, MAX_COST_LIMIT),
        server_group="speed",
    ),
    Parameter(
        "pgvac.adaptive_cost_limit",
        "integer",
        "Autovacuum's cost limit may rise to this while the server has room. 0 keeps it from rising.",
        (0, MAX_COST_LIMIT),
        server_group="speed",
        requires="the patched server",
    ),
    Parameter(
        "pgvac.keep_pruned_pages",
        "boolean",
        "Lets a throttled vacuum keep heap pages in spare buffers between its two passes, and dirty each only once.",
        server_group="speed",
        requires="the patched server",
    ),
    Parameter(
        "pgvac.fast_paths",
        "boolean",
        "Lets pruning, B-tree vacuum and checksums take shortcuts that have the same outcome.",
        server_group="speed",
        requires="the patched server",
    ),
    Parameter(
        "pgvac.urgent_tables_first",
        "boolean",
        "Makes autovacuum begin with the tables that are furthest past their thresholds.",
        server_group="priority",
        requires="the patched server",
    ),
    # Workers
    Parameter(
        "autovacuum_max_workers",
        "integer",
        "At most this many autovacuum workers run at once. They share one cost limit.",
        (1, 1024),
        server_group="workers",
    ),
    Parameter(
        "autovacuum_worker_slots",
        "integer",
        "The server reserves room for this many autovacuum workers, which caps autovacuum_max_workers.",
        (1, 1024),
        server_group="workers",
    ),
    Parameter(
        "autovacuum_naptime",
        "integer",
        "Autovacuum checks each database this often.",
        (1, _INT_MAX // 1000),
        unit="s",
        server_group="workers",
    ),
    Parameter(
        "autovacuum_max_parallel_workers",
        "integer",
        "One autovacuum may use this many parallel workers. 0 turns parallel autovacuum off.",
        (0, 1024),
        server_group="workers",
        requires="the patched server, or PostgreSQL 19",
    ),
    Parameter(
        "autovacuum_parallel_workers",
        "integer",
        "An autovacuum of the table may use this many parallel workers. -1 allows as many as the server does.",
        (-1, 1024),
        reloption_group="speed",
        inherits=("autovacuum_max_parallel_workers",),
        for_toast=False,
        capped_by_setting=True,
        requires="the patched server, or PostgreSQL 19",
    ),
    Parameter(
        "pgvac.parallel_heap",
        "boolean",
        "Lets parallel workers scan and vacuum the heap, and not only the indexes.",
        server_group="workers",
        requires="the patched server",
    ),
    Parameter(
        "max_parallel_maintenance_workers",
        "integer",
        "One manual vacuum or index build may use this many parallel workers.",
        (0, 1024),
        server_group="workers",
    ),
    Parameter(
        "max_parallel_workers",
        "integer",
        "At most this many parallel workers run at once, for queries and vacuums together.",
        (0, 1024),
        server_group="workers",
    ),
    # Memory
    Parameter(
        "autovacuum_work_mem",
        "integer",
        "Each autovacuum worker may use this much memory. -1 uses maintenance_work_mem.",
        (-1, _INT_MAX),
        unit="kB",
        server_group="memory",
    ),
    Parameter(
        "maintenance_work_mem",
        "integer",
        "Each manual vacuum or index build may use this much memory.",
        (1024, _INT_MAX),
        unit="kB",
        server_group="memory",
    ),
    # Thresholds
    Parameter(
        "autovacuum_vacuum_threshold",
        "integer",
        "A vacuum starts when the dead rows exceed this number plus the scale factor's part.",
        (0, _INT_MAX),
        server_group="triggers",
        reloption_group="dead_rows",
    ),
    Parameter(
        "autovacuum_vacuum_scale_factor",
        "real",
        "This fraction of the table's rows is added to autovacuum_vacuum_threshold. 0.05 means 5%.",
        (0, 100),
        server_group="triggers",
        reloption_group="dead_rows",
    ),
    Parameter(
        "autovacuum_vacuum_max_threshold",
        "integer",
        "A vacuum starts above this many dead rows, however large the table is. -1 sets no such limit.",
        (-1, _INT_MAX),
        server_group="triggers",
        reloption_group="dead_rows",
    ),
    Parameter(
        "autovacuum_vacuum_insert_threshold",
        "integer",
        "A vacuum starts when the inserted rows exceed this number plus the scale factor's part. -1 turns that off.",
        (-1, _INT_MAX),
        server_group="triggers",
        reloption_group="inserts",
    ),
    Parameter(
        "autovacuum_vacuum_insert_scale_factor",
        "real",
        "This fraction of the table's rows is added to autovacuum_vacuum_insert_threshold. "
        "From PostgreSQL 18, only unfrozen rows count.",
        (0, 100),
        server_group="triggers",
        reloption_group="inserts",
    ),
    Parameter(
        "autovacuum_analyze_threshold",
        "integer",
        "An ANALYZE starts when the changed rows exceed this number plus the scale factor's part.",
        (0, _INT_MAX),
        server_group="triggers",
        reloption_group="analyze",
        for_toast=False,
    ),
    Parameter(
        "autovacuum_analyze_scale_factor",
        "real",
        "This fraction of the table's rows is added to autovacuum_analyze_threshold. 0.05 means 5%.",
        (0, 100),
        server_group="triggers",
        reloption_group="analyze",
        for_toast=False,
    ),
    # The order of autovacuum's queue
    *(
        Parameter(
            f"autovacuum_{component}_score_weight",
            "real",
            f"Multiplies the score that a table gets for {measure}. The table with the highest score goes first.",
            (0, 10),
            server_group="priority",
            requires="PostgreSQL 19",
        )
        for component, measure in (
            ("freeze", "its XID age"),
            ("multixact_freeze", "its multixact age"),
            ("vacuum", "its dead rows"),
            ("vacuum_insert", "its inserted rows"),
            ("analyze", "the rows changed since its last ANALYZE"),
        )
    ),
    # Freezing
    Parameter(
        "autovacuum_freeze_max_age",
        "integer",
        "An anti-wraparound vacuum starts at this XID age. A table's own value can only lower the server's.",
        (100_000, 2_000_000_000),
        server_group="freezing",
        reloption_group="freezing",
        capped_by_setting=True,
    ),
    Parameter(
        "vacuum_freeze_min_age",
        "integer",
        "A vacuum freezes the rows that have reached this XID age.",
        (0, 1_000_000_000),
        server_group="freezing",
    ),
    Parameter(
        "autovacuum_freeze_min_age",
        "integer",
        "An autovacuum freezes the rows that have reached this XID age.",
        (0, 1_000_000_000),
        reloption_group="freezing",
        inherits=("vacuum_freeze_min_age",),
    ),
    Parameter(
        "vacuum_freeze_table_age",
        "integer",
        "From this XID age, a table's vacuum is aggressive: it reads every unfrozen page.",
        (0, 2_000_000_000),
        server_group="freezing",
    ),
    Parameter(
        "autovacuum_freeze_table_age",
        "integer",
        "From this XID age, the table's autovacuum is aggressive: it reads every unfrozen page.",
        (0, 2_000_000_000),
        reloption_group="freezing",
        inherits=("vacuum_freeze_table_age",),
    ),
    Parameter(
        "autovacuum_multixact_freeze_max_age",
        "integer",
        "An anti-wraparound vacuum starts at this multixact age. A table's own value can only lower the server's.",
        (10_000, 2_000_000_000),
        server_group="freezing",
        reloption_group="freezing",
        capped_by_setting=True,
    ),
    Parameter(
        "autovacuum_multixact_freeze_min_age",
        "integer",
        "An autovacuum replaces the multixacts that have reached this age.",
        (0, 1_000_000_000),
        reloption_group="freezing",
        inherits=("vacuum_multixact_freeze_min_age",),
    ),
    Parameter(
        "autovacuum_multixact_freeze_table_age",
        "integer",
        "From this multixact age, the table's autovacuum is aggressive.",
        (0, 2_000_000_000),
        reloption_group="freezing",
        inherits=("vacuum_multixact_freeze_table_age",),
    ),
    Parameter(
        "vacuum_max_eager_freeze_failure_rate",
        "real",
        "A vacuum stops scanning eagerly once it has failed to freeze this fraction of the pages. 0 turns that off.",
        (0, 1),
        reloption_group="freezing",
    ),
    Parameter(
        "vacuum_failsafe_age",
        "integer",
        "From this XID age, a vacuum ignores its cost-based delay and skips the indexes.",
        (0, 2_100_000_000),
        server_group="freezing",
    ),
    # Logical replication
    Parameter(
        "pgvac.max_apply_workers",
        "integer",
        "Each subscription may use this many parallel apply workers. 0 turns parallel apply off.",
        (0, 64),
        server_group="replication",
        requires="the patched server",
    ),
    Parameter(
        "pgvac.min_parallel_apply_time",
        "real",
        "While transactions take less than this to apply, the leader applies them itself. 0 always uses the workers.",
        (0, 1000),
        unit="ms",
        server_group="replication",
        requires="the patched server",
    ),
    Parameter(
        "max_logical_replication_workers",
        "integer",
        "All subscriptions together may run this many processes, counting their leaders.",
        (0, 1024),
        server_group="replication",
    ),
    # Logging and statistics
    Parameter(
        "log_autovacuum_min_duration",
        "integer",
        "The server logs each autovacuum that takes at least this long. -1 logs none.",
        (-1, _INT_MAX),
        unit="ms",
        server_group="reporting",
    ),
    Parameter(
        "log_autovacuum_min_duration",
        "integer",
        "The server logs the table's autovacuums that take at least this many milliseconds. -1 uses its own setting.",
        (-1, _INT_MAX),
        unit="ms",
        reloption_group="general",
    ),
    Parameter(
        "log_autoanalyze_min_duration",
        "integer",
        "The server logs each automatic ANALYZE that takes at least this long. -1 logs none.",
        (-1, _INT_MAX),
        unit="ms",
        server_group="reporting",
        requires="PostgreSQL 19",
    ),
    Parameter(
        "log_autoanalyze_min_duration",
        "integer",
        "The server logs the table's automatic ANALYZEs that take this many milliseconds. -1 uses its own setting.",
        (-1, _INT_MAX),
        unit="ms",
        reloption_group="analyze",
        for_toast=False,
        requires="PostgreSQL 19",
    ),
    Parameter(
        "track_counts",
        "boolean",
        "Counts dead and inserted rows. Autovacuum cannot work without it.",
        server_group="reporting",
    ),
    Parameter(
        "track_cost_delay_timing",
        "boolean",
        "Measures how long vacuums sleep in their cost-based delay.",
        server_group="reporting",
    ),
)

SERVER_SETTINGS = {parameter.name: parameter for parameter in _PARAMETERS if parameter.server_group}
RELOPTIONS = {parameter.name: parameter for parameter in _PARAMETERS if parameter.reloption_group}

_READ_BY_OTHER_RULES = {
    "autovacuum",
    "autovacuum_work_mem",
    "log_timezone",
    "maintenance_work_mem",
    "max_logical_replication_workers",
    "max_parallel_maintenance_workers",
    "max_parallel_workers",
    "max_worker_processes",
    "min_parallel_index_scan_size",
    "min_parallel_table_scan_size",
    "pgvac.parallel_heap",
    "server_encoding",
    "shared_buffers",
    "track_counts",
    "vacuum_cost_page_dirty",
    "vacuum_cost_page_hit",
    "vacuum_cost_page_miss",
    "vacuum_failsafe_age",
    "vacuum_multixact_failsafe_age",
}
SETTING_NAMES = sorted(_READ_BY_OTHER_RULES.union(*(option.fallback_settings for option in RELOPTIONS.values())))
"""The server settings from which pgvac works out what vacuum will do to a table."""
