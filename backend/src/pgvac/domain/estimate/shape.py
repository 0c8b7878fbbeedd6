"""What is known of a vacuum before it starts: its table, and the settings that it will run under."""

from dataclasses import dataclass

from pgvac.domain import reloptions
from pgvac.domain.servers import Capabilities
from pgvac.domain.tables import Reading, Table
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.workers import plan_job_workers, plan_workers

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
    changed_rows: float | None
    """Since the last ANALYZE, which bounds the number of those pages."""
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
    """None for a session's own VACUUM, whose settings nobody else can read."""
    shares_budget: bool
    """An autovacuum whose cost limit is divided among those running."""
    naps_overlap: bool
    """In the index phases of a manual vacuum, each process spends a cost budget of its own."""
    version_num: int
    patched: bool
    dead_density: float = 0.0
    """Dead rows for each page, in the parts of the heap that have any. Zero takes them to lie all over it."""


def shape_of(
    table: Table,
    reading: Reading,
    found: Capabilities,
    *,
    automatic: bool,
    job: VacuumOptions | None = None,
    pages: int | None = None,
    aggressive: bool | None = None,
) -> Shape:
    """`pages` and `aggressive` are what the running vacuum reports, if it does."""
    settings, asked = reading.settings, job or VacuumOptions()

    def setting(name: str) -> float:
        return float(settings[name].text)

    def option(name: str) -> float:
        return reloptions.number(name, table.reloptions, settings) or 0

    known_pages = (table.size_bytes or 0) // reading.block_size
    pages = pages or max(known_pages, -(-(table.triggers.insert.value or 0) // _ROWS_A_PAGE) * (not known_pages))
    growth = pages / known_pages if known_pages and table.rows else None
    if aggressive is None:
        aggressive = asked.freeze or (reading.xid_age(table) or 0) >= option("autovacuum_freeze_table_age")
    skippable = 0.0 if asked.disable_page_skipping else table.frozen_share if aggressive else table.visible_share

    if automatic:
        plan = plan_workers(table, table.reloptions, reading)
        heap_workers = plan.heap.launched if plan and plan.heap and plan.heap.enabled else 0
        index_workers = plan.launched if plan else 0
        throttle = Throttle(option("autovacuum_vacuum_cost_delay"), option("autovacuum_vacuum_cost_limit") or 1)
        own_memory_kb = max(setting("autovacuum_work_mem"), 0)
    else:
        index_workers, heap_workers = plan_job_workers(table, asked, reading)
        delay_ms = setting("vacuum_cost_delay") if asked.cost_delay_ms is None else asked.cost_delay_ms
        throttle = Throttle(delay_ms, asked.cost_limit or setting("vacuum_cost_limit"))
        own_memory_kb = asked.maintenance_work_mem_kb or 0
    return Shape(
        pages=pages,
        rows=(table.rows or 0) * growth if growth else pages * _ROWS_A_PAGE,
        dead_rows=table.dead_rows,
        skippable_share=(skippable or 0) * min(known_pages / max(pages, 1), 1),
        changed_rows=table.triggers.analyze.value if table.statistics == "counted" else None,
        logged=table.persistence == "permanent",
        indexes=tuple(
            IndexShape(index.oid, index.method, (index.size_bytes or 0) / reading.block_size * max(growth or 1, 1))
            for index in table.indexes
        ),
        index_cleanup=asked.index_cleanup
        or str(reloptions.effective("vacuum_index_cleanup", table.reloptions, settings).value),
        index_workers=index_workers,
        heap_workers=heap_workers,
        memory_bytes=round(1024 * (own_memory_kb or setting("maintenance_work_mem"))),
        buffer_pages=round(setting("shared_buffers")),
        cost_hit=setting("vacuum_cost_page_hit"),
        cost_miss=setting("vacuum_cost_page_miss"),
        cost_dirty=setting("vacuum_cost_page_dirty"),
        throttle=throttle if automatic or job else None,
        shares_budget=automatic and not any(name.startswith("autovacuum_vacuum_cost") for name in table.reloptions),
        naps_overlap=not automatic,
        version_num=found.version_num,
        patched=found.parallel_heap,
    )
