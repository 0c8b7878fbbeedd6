"""The closed list of server settings that the console changes, with the server's own limits."""

from dataclasses import dataclass
from typing import Literal

from pgvac.domain.settings.reloption_catalog import INT_MAX

Group = Literal["workers", "speed", "memory", "triggers", "freezing", "replication", "reporting"]


@dataclass(frozen=True)
class Tunable:
    name: str
    group: Group
    kind: Literal["integer", "real", "boolean"]
    minimum: float
    maximum: float
    unit: str | None
    description: str


def _switch(name: str, group: Group, description: str) -> Tunable:
    return Tunable(name, group, "boolean", 0, 1, None, description)


def _number(name: str, group: Group, low: float, high: float, description: str, unit: str | None = None) -> Tunable:
    return Tunable(name, group, "real" if isinstance(low, float) else "integer", low, high, unit, description)


_TUNABLES = (
    _switch("autovacuum", "workers", "Whether autovacuum runs. Vacuums to prevent wraparound run regardless."),
    _number("autovacuum_max_workers", "workers", 1, 1024, "Autovacuums at once. They share one cost limit."),
    _number("autovacuum_worker_slots", "workers", 1, 1024, "The most that autovacuum_max_workers can give."),
    _number("autovacuum_naptime", "workers", 1, 2_147_483, "Time between two visits to a database.", "s"),
    _number("autovacuum_max_parallel_workers", "workers", 0, 1024, "Parallel workers for each autovacuum; 0 is off."),
    _switch("pgvac.parallel_heap", "workers", "Gives workers to the heap phases too, not only to indexes."),
    _number("max_parallel_maintenance_workers", "workers", 0, 1024, "Workers for each manual vacuum or index build."),
    _number("max_parallel_workers", "workers", 0, 1024, "Parallel workers at once, for queries and vacuums alike."),
    _number(
        "autovacuum_vacuum_cost_delay",
        "speed",
        -1.0,
        100,
        "Sleep each time that autovacuum reaches the limit; -1 uses vacuum_cost_delay.",
        "ms",
    ),
    _number(
        "autovacuum_vacuum_cost_limit",
        "speed",
        -1,
        10_000,
        "Work done between sleeps, divided among the running autovacuums; -1 uses vacuum_cost_limit.",
    ),
    _number("vacuum_cost_delay", "speed", 0.0, 100, "The sleep of a manual vacuum; 0 is none.", "ms"),
    _number("vacuum_cost_limit", "speed", 1, 10_000, "Work that a manual vacuum does between sleeps."),
    _number("autovacuum_work_mem", "memory", -1, INT_MAX, "For each autovacuum; -1 uses maintenance_work_mem.", "kB"),
    _number("maintenance_work_mem", "memory", 1024, INT_MAX, "For each manual vacuum or index build.", "kB"),
    _number("autovacuum_vacuum_threshold", "triggers", 0, INT_MAX, "Dead rows that start a vacuum."),
    _number("autovacuum_vacuum_scale_factor", "triggers", 0.0, 100, "Share of the table's rows that is added to them."),
    _number("autovacuum_vacuum_max_threshold", "triggers", -1, INT_MAX, "Caps that sum; -1 does not."),
    _number("autovacuum_vacuum_insert_threshold", "triggers", -1, INT_MAX, "Inserts that start a vacuum; -1 is never."),
    _number("autovacuum_vacuum_insert_scale_factor", "triggers", 0.0, 100, "Share of the rows that is added to them."),
    _number("autovacuum_analyze_threshold", "triggers", 0, INT_MAX, "Changed rows that start an ANALYZE."),
    _number("autovacuum_analyze_scale_factor", "triggers", 0.0, 100, "Share of the rows that is added to them."),
    _number("autovacuum_freeze_max_age", "freezing", 100_000, 2 * 10**9, "XID age that forces a vacuum."),
    _number("autovacuum_multixact_freeze_max_age", "freezing", 10_000, 2 * 10**9, "Multixact age that does."),
    _number("vacuum_freeze_min_age", "freezing", 0, 10**9, "Age from which a row is frozen."),
    _number("vacuum_freeze_table_age", "freezing", 0, 2 * 10**9, "Age from which a vacuum reads all unfrozen pages."),
    _number("vacuum_failsafe_age", "freezing", 0, 21 * 10**8, "Age from which a vacuum drops throttle and indexes."),
    _number("pgvac.max_apply_workers", "replication", 0, 64, "Apply workers for each subscription; 0 is off."),
    _number("max_logical_replication_workers", "replication", 0, 1024, "Leaders and workers of all subscriptions."),
    _number("log_autovacuum_min_duration", "reporting", -1, INT_MAX, "Logs autovacuums this long; -1 is none.", "ms"),
    _switch("track_counts", "reporting", "Counts dead rows. Autovacuum needs it."),
    _switch("track_cost_delay_timing", "reporting", "Times the sleeps of vacuums."),
)
TUNABLES = {tunable.name: tunable for tunable in _TUNABLES}
