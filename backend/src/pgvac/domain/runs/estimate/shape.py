"""What is known of a vacuum before it starts: its table, and the settings that it will run under."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pgvac.domain.runs.vacuum_options import VacuumOptions
from pgvac.domain.runs.worker_plan import plan_job_workers, plan_workers
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.tables.tables import DatabaseReading, Table

_ROWS_A_PAGE = 60
"""For a table that was never measured."""


@dataclass(frozen=True)
class IndexShape:
    oid: int
    method: str
    pages: float


@dataclass(frozen=True)
class Throttle:
    delay_ms: float
    limit: float


@dataclass(frozen=True)
class Shape:
    pages: int
    rows: float
    dead_rows: float | None
    skippable_share: float
    """As of the last vacuum or ANALYZE. Pages that have changed since are read all the same."""
    visible_pages: int
    """The most that a scan can skip, also where the frozen share is unknown."""
    changed_rows: float | None
    """Since the last ANALYZE, which bounds the number of pages that have changed."""
    logged: bool
    indexes: tuple[IndexShape, ...]
    index_cleanup: str
    index_workers: int
    heap_workers: int
    memory_bytes: int
    buffer_pages: int
    cost_hit: float
    cost_miss: float
    cost_dirty: float
    throttle: Throttle | None
    """None where it cannot be read, as for another session's VACUUM."""
    shares_budget: bool
    """An autovacuum whose cost limit is divided among those running."""
    naps_overlap: bool
    """In the index phases of a manual vacuum, each process spends a cost budget of its own."""
    version_num: int
    patched: bool
    dead_density: float = 0.0
    """Dead rows for each page, in the parts of the heap that have any. Zero takes them to lie all over it."""

    @cached_property
    def cached_share(self) -> float:
        return min(self.buffer_pages / 2 / max(self.pages + sum(index.pages for index in self.indexes), 1), 1)

    @cached_property
    def oldest_index(self) -> int:
        return min(index.oid for index in self.indexes)


def _in_failsafe(table: Table, reading: DatabaseReading) -> bool:
    """It then leaves out the indexes and the throttle, and a stock server does not say so."""
    for age, names in (
        (reading.xid_age(table), ("vacuum_failsafe_age", "autovacuum_freeze_max_age")),
        (reading.multixact_age(table), ("vacuum_multixact_failsafe_age", "autovacuum_multixact_freeze_max_age")),
    ):
        own, forced = map(reading.settings.get, names)
        if age and own and forced and age > max(int(own.text), 1.05 * int(forced.text)):
            return True
    return False


def shape_of(
    table: Table,
    reading: DatabaseReading,
    found: Capabilities,
    *,
    automatic: bool,
    job: VacuumOptions | None = None,
    pages: int | None = None,
    aggressive: bool | None = None,
    main_table: Mapping[str, str] | None = None,
) -> Shape:
    """`pages` and `aggressive` are what the running vacuum reports, if it does. TOAST has a `main_table`'s options."""
    settings, asked = reading.settings, job or VacuumOptions()

    def setting(name: str) -> float:
        return float(settings[name].text)

    def option(name: str) -> float | None:
        return reloptions.number(name, table.reloptions, settings, main_table)

    known_pages = (table.size_bytes or 0) // reading.block_size
    pages = pages or max(known_pages, -(-(table.triggers.insert.value or 0) // _ROWS_A_PAGE) * (not known_pages))
    growth = pages / known_pages if known_pages and table.rows else None
    if aggressive is None:
        aggressive = asked.freeze or (reading.xid_age(table) or 0) >= (option("autovacuum_freeze_table_age") or 0)
    skippable = 0.0 if asked.disable_page_skipping else table.frozen_share if aggressive else table.visible_share

    if automatic:
        plan = plan_workers(table, table.reloptions, reading)
        heap_workers = plan.heap.launched if plan and plan.heap and plan.heap.enabled else 0
        index_workers = plan.launched if plan else 0
        delay_ms, limit = option("autovacuum_vacuum_cost_delay"), option("autovacuum_vacuum_cost_limit")
        throttle = Throttle(delay_ms, limit) if delay_ms is not None and limit else None
        own_memory_kb = max(setting("autovacuum_work_mem"), 0)
    else:
        index_workers, heap_workers = plan_job_workers(table, asked, reading)
        delay_ms = setting("vacuum_cost_delay") if asked.cost_delay_ms is None else asked.cost_delay_ms
        throttle = Throttle(delay_ms, asked.cost_limit or setting("vacuum_cost_limit")) if job else None
        own_memory_kb = asked.maintenance_work_mem_kb or 0
    cleanup = asked.index_cleanup or str(reloptions.effective("vacuum_index_cleanup", table.reloptions, settings).value)
    if _in_failsafe(table, reading):
        throttle, cleanup = Throttle(0, 1), "off"
    in_force = table.reloptions or main_table or {}
    return Shape(
        pages=pages,
        rows=(table.rows or 0) * growth if growth else pages * _ROWS_A_PAGE,
        dead_rows=table.dead_rows,
        skippable_share=(skippable or 0) * min(known_pages / max(pages, 1), 1),
        visible_pages=0 if asked.disable_page_skipping else round((table.visible_share or 0) * known_pages),
        changed_rows=table.triggers.analyze.value if table.statistics == "counted" else None,
        logged=table.persistence == "permanent",
        indexes=tuple(
            IndexShape(index.oid, index.method, (index.size_bytes or 0) / reading.block_size * max(growth or 1, 1))
            for index in table.indexes
        ),
        index_cleanup=cleanup,
        index_workers=index_workers,
        heap_workers=heap_workers,
        memory_bytes=round(1024 * (own_memory_kb or setting("maintenance_work_mem"))),
        buffer_pages=round(setting("shared_buffers")),
        cost_hit=setting("vacuum_cost_page_hit"),
        cost_miss=setting("vacuum_cost_page_miss"),
        cost_dirty=setting("vacuum_cost_page_dirty"),
        throttle=throttle,
        shares_budget=automatic and not any(name.startswith("autovacuum_vacuum_cost") for name in in_force),
        naps_overlap=not automatic,
        version_num=found.version_num,
        patched=found.parallel_heap,
    )
