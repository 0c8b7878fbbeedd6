"""Gathers what is known of a vacuum before it starts: its table, and the settings that it will run under."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pgvac.domain.runs.worker_plan import plan_job_workers, plan_workers
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.tables.tables import DatabaseReading, Table
from pgvac.domain.vacuum_options import VacuumOptions

# A table that was never vacuumed or analyzed is assumed to have this many rows on a page.
_DEFAULT_ROWS_PER_PAGE = 60
# PostgreSQL raises a failsafe age to at least this multiple of the age that starts an anti-wraparound vacuum.
_MIN_FAILSAFE_RATIO = 1.05


@dataclass(frozen=True)
class IndexInputs:
    oid: int
    method: str
    pages: float


@dataclass(frozen=True)
class CostDelay:
    """The vacuum sleeps for `delay_ms` each time that it has spent `limit` cost units."""

    delay_ms: float
    limit: float


NO_DELAY = CostDelay(0, 1)


@dataclass(frozen=True)
class VacuumInputs:
    pages: int
    rows: float
    dead_rows: float | None
    skippable_fraction: float
    """The visibility map let a scan skip this fraction of the pages at the last vacuum or ANALYZE."""
    visible_pages: int
    """No scan can skip more pages than this. It is known even where the number of frozen pages is not."""
    changed_rows: float | None
    """The rows changed since the last ANALYZE, which bound how many pages have stopped being skippable."""
    logged: bool
    indexes: tuple[IndexInputs, ...]
    index_cleanup: str
    index_workers: int
    heap_workers: int
    memory_bytes: int
    buffer_pages: int
    cost_hit: float
    cost_miss: float
    cost_dirty: float
    throttle: CostDelay | None
    """This is None where the settings cannot be read, as for another session's VACUUM."""
    shares_budget: bool
    """It is an autovacuum whose cost limit is divided among all running autovacuum workers."""
    sleeps_overlap: bool
    """Each process has its own cost limit in the index phases, as in a manual vacuum."""
    version_num: int
    patched: bool
    dead_density: float = 0.0
    """Dead rows per page, in the parts of the heap that have any. Zero means that they are spread over all of it."""

    @cached_property
    def cached_fraction(self) -> float:
        """The table and its indexes are assumed to get at most half of shared_buffers."""
        return min(self.buffer_pages / 2 / max(self.pages + sum(index.pages for index in self.indexes), 1), 1)

    @cached_property
    def oldest_index_oid(self) -> int:
        return min(index.oid for index in self.indexes)


def _is_past_failsafe_age(table: Table, reading: DatabaseReading) -> bool:
    """Such a vacuum skips the indexes and never sleeps, and a stock server does not report that."""
    for age, names in (
        (reading.xid_age(table), ("vacuum_failsafe_age", "autovacuum_freeze_max_age")),
        (reading.multixact_age(table), ("vacuum_multixact_failsafe_age", "autovacuum_multixact_freeze_max_age")),
    ):
        failsafe, freeze_max = map(reading.settings.get, names)
        if not (age and failsafe and freeze_max):
            continue
        if age > max(int(failsafe.text), _MIN_FAILSAFE_RATIO * int(freeze_max.text)):
            return True
    return False


def inputs_for(
    table: Table,
    reading: DatabaseReading,
    capabilities: Capabilities,
    *,
    automatic: bool,
    job: VacuumOptions | None = None,
    pages: int | None = None,
    aggressive: bool | None = None,
    main_table: Mapping[str, str] | None = None,
) -> VacuumInputs:
    """Pass `pages` and `aggressive` if the running vacuum reports them.

    For a TOAST relation, `main_table` holds the reloptions of its table.
    """
    settings, options = reading.settings, job or VacuumOptions()

    def setting(name: str) -> float:
        return float(settings[name].text)

    def reloption(name: str) -> float | None:
        return reloptions.effective_number(name, table.reloptions, settings, main_table)

    measured_pages = (table.size_bytes or 0) // reading.block_size
    inserted_pages = math.ceil((table.triggers.insert.value or 0) / _DEFAULT_ROWS_PER_PAGE)
    pages = pages or measured_pages or inserted_pages
    growth = pages / measured_pages if measured_pages and table.rows else None
    if aggressive is None:
        aggressive = options.freeze or (reading.xid_age(table) or 0) >= (reloption("autovacuum_freeze_table_age") or 0)
    skippable = table.frozen_share if aggressive else table.visible_share
    visible_pages = round((table.visible_share or 0) * measured_pages)
    if options.disable_page_skipping:
        skippable, visible_pages = 0, 0

    if automatic:
        plan = plan_workers(table, table.reloptions, reading)
        heap_workers = plan.heap.launched if plan and plan.heap and plan.heap.enabled else 0
        index_workers = plan.launched if plan else 0
        delay_ms, limit = reloption("autovacuum_vacuum_cost_delay"), reloption("autovacuum_vacuum_cost_limit")
        throttle = CostDelay(delay_ms, limit) if delay_ms is not None and limit else None
        memory_kb = max(setting("autovacuum_work_mem"), 0)
    else:
        index_workers, heap_workers = plan_job_workers(table, options, reading)
        delay_ms = setting("vacuum_cost_delay") if options.cost_delay_ms is None else options.cost_delay_ms
        throttle = CostDelay(delay_ms, options.cost_limit or setting("vacuum_cost_limit")) if job else None
        memory_kb = options.maintenance_work_mem_kb or 0
    index_cleanup = options.index_cleanup or str(
        reloptions.effective("vacuum_index_cleanup", table.reloptions, settings).value
    )
    if _is_past_failsafe_age(table, reading):
        throttle, index_cleanup = NO_DELAY, "off"
    has_own_cost = any(name.startswith("autovacuum_vacuum_cost") for name in table.reloptions or main_table or {})
    return VacuumInputs(
        pages=pages,
        rows=(table.rows or 0) * growth if growth else pages * _DEFAULT_ROWS_PER_PAGE,
        dead_rows=table.dead_rows,
        skippable_fraction=(skippable or 0) * min(measured_pages / max(pages, 1), 1),
        visible_pages=visible_pages,
        changed_rows=table.triggers.analyze.value if table.statistics == "counted" else None,
        logged=table.persistence == "permanent",
        indexes=tuple(
            IndexInputs(index.oid, index.method, (index.size_bytes or 0) / reading.block_size * max(growth or 1, 1))
            for index in table.indexes
        ),
        index_cleanup=index_cleanup,
        index_workers=index_workers,
        heap_workers=heap_workers,
        memory_bytes=round(1024 * (memory_kb or setting("maintenance_work_mem"))),
        buffer_pages=round(setting("shared_buffers")),
        cost_hit=setting("vacuum_cost_page_hit"),
        cost_miss=setting("vacuum_cost_page_miss"),
        cost_dirty=setting("vacuum_cost_page_dirty"),
        throttle=throttle,
        shares_budget=automatic and not has_own_cost,
        sleeps_overlap=not automatic,
        version_num=capabilities.version_num,
        patched=capabilities.parallel_heap,
    )
