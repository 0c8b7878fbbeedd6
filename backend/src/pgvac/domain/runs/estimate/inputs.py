"""Gathers what is known of a vacuum before it starts: its table, and the settings that it will run under."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from pgvac.domain.runs.worker_plan import plan_job_workers, plan_workers
from pgvac.domain.servers.servers import Capabilities
from pgvac.domain.settings import reloptions
from pgvac.domain.tables.tables import DatabaseReading, Index, Table
from pgvac.domain.vacuum_options import VacuumOptions

# A table that was never vacuumed or analyzed is assumed to have this many rows on a page.
_DEFAULT_ROWS_PER_PAGE = 60
# A B-tree on a small key holds about this many entries on a page.
_DEFAULT_ENTRIES_PER_PAGE = 300
_EMPTY_INDEX_PAGES = 10
# No sleep is longer than this many times vacuum_cost_delay, and the cost beyond that is forgiven.
_MAX_DELAYS_PER_SLEEP = 4
# Since 18, vacuum reads up to io_combine_limit pages at once, and is charged for them together.
_COMBINED_READS_SINCE_VERSION, _PAGES_PER_READ = 180000, 16
# Each sleep lasts about this much longer than the delay asks for.
_SLEEP_OVERRUN_MS = 0.1
_DEFAULT_COST_LIMIT = 200
_FRACTION_OF_BUFFERS = 0.75
GRAPH_METHOD = "hnsw"
MODELLED_METHODS = ("btree", "hash", "gin", "gist", "spgist", "brin", "bloom", "ivfflat")
"""The vacuum of these index methods goes over their pages once."""


@dataclass(frozen=True)
class IndexInputs:
    oid: int
    method: str
    pages: float
    has_pending_list: bool = False
    pending_keys: float = 0.0
    """The first pass has to move this many keys from a GIN index's pending list into its tree."""


@dataclass(frozen=True)
class CostDelay:
    """The vacuum sleeps for `delay_ms` each time that it has spent `limit` cost units."""

    delay_ms: float
    limit: float

    @property
    def sleep_per_unit_s(self) -> float:
        return (self.delay_ms + _SLEEP_OVERRUN_MS) / 1000 / self.limit if self.delay_ms else 0.0


NO_DELAY = CostDelay(0, 1)


class PageCosts(NamedTuple):
    hit: float
    miss: float
    dirty: float


@dataclass(frozen=True)
class FreshFacts:
    """What pgvac reads of a table when its vacuum has begun, beyond what a sweep does. Index sizes are then exact."""

    deleted_rows: int
    """This counts from the last reset of the statistics."""
    checkpoint_at: datetime | None
    """The last complete checkpoint began in this second. It is None if the role may not read that."""
    pending_list_oids: tuple[int, ...] = ()
    """These GIN indexes have fastupdate on."""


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
    """The rows changed since that vacuum or ANALYZE, which bound how many pages have stopped being skippable."""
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
    mostly_asleep: bool = False
    """The scan was seen to spend most of its time asleep, so cost units say best how long an index takes."""
    rolled_back: bool = False
    """Most of the dead rows are from transactions that rolled back, so no xmin horizon can keep them."""
    options_known: bool = True
    """This is False for another session's VACUUM."""
    updated_fraction: float | None = None
    """This fraction of the dead rows came with new index entries, as those of an UPDATE do."""
    fraction_since_checkpoint: float | None = None
    """This fraction of the time since the last vacuum came after the last checkpoint."""
    keeps_pages: bool = False
    """The patched server keeps the pages that the scan prunes in spare buffers, until it vacuums the heap."""

    @cached_property
    def all_pages(self) -> float:
        return max(self.pages + sum(index.pages for index in self.indexes), 1)

    @cached_property
    def cached_fraction(self) -> float:
        """At most this fraction of the table and its indexes is in shared_buffers."""
        return min(self.buffer_pages * _FRACTION_OF_BUFFERS / self.all_pages, 1)

    @cached_property
    def max_units_per_sleep(self) -> float:
        throttle = self.throttle
        return _MAX_DELAYS_PER_SLEEP * (throttle.limit if throttle and throttle.delay_ms else _DEFAULT_COST_LIMIT)

    @cached_property
    def page_costs(self) -> PageCosts:
        """The costs that the vacuum really sleeps for. Under a very low limit they are less than the settings say."""
        most = self.max_units_per_sleep
        pages_per_read = _PAGES_PER_READ if self.version_num >= _COMBINED_READS_SINCE_VERSION else 1
        hit = min(self.cost_hit, most)
        miss = min(self.cost_miss, max(most / pages_per_read, hit))
        return PageCosts(hit, miss, min(self.cost_dirty, most - hit))

    @cached_property
    def extension_method(self) -> str | None:
        """The method of the largest index whose cost pgvac has to learn."""
        others = [index for index in self.indexes if index.method not in MODELLED_METHODS]
        return max(others, key=lambda index: index.pages).method if others else None

    @cached_property
    def oldest_index_oid(self) -> int:
        return min(index.oid for index in self.indexes)


def _is_past_failsafe_age(table: Table, reading: DatabaseReading) -> bool:
    """Such a vacuum skips the indexes and never sleeps, and a stock server does not report that."""
    xid_age, multixact_age = reading.xid_age(table) or 0, reading.multixact_age(table) or 0
    return xid_age > reading.failsafe_age("") or multixact_age > reading.failsafe_age("multixact_")


def shares_cost_limit(options: Mapping[str, str]) -> bool:
    """An autovacuum of a table with cost settings of its own is left out of the balancing among workers."""
    return not any(name.startswith("autovacuum_vacuum_cost") for name in options)


def _last_maintained_at(table: Table) -> tuple[datetime | None, datetime | None]:
    """Returns when it was last vacuumed, and last analyzed."""
    return table.vacuums.last_at if table.vacuums else None, table.analyzes.last_at if table.analyzes else None


def _rolled_back_rows(table: Table) -> float:
    """They count as dead but not as changed. Older dead rows could lie only on pages that were not all-visible."""
    if table.dead_rows is None or (since_analyze := table.triggers.analyze.value) is None:
        return 0
    older_at_most = 2 * (1 - (table.visible_share or 0)) * (table.rows or 0)
    return max(table.dead_rows - since_analyze - older_at_most, 0)


def _changed_rows(table: Table) -> float | None:
    """Returns the rows changed since relallvisible was last set, which both vacuum and ANALYZE do."""
    if table.statistics != "counted":
        return None
    since_analyze = table.triggers.analyze.value
    vacuumed_at, analyzed_at = _last_maintained_at(table)
    if since_analyze is not None and analyzed_at and (not vacuumed_at or analyzed_at > vacuumed_at):
        return since_analyze + _rolled_back_rows(table)
    # Pruning takes the dead rows of HOT updates out of the count, but leaves their pages to be scanned.
    hot_per_dead = table.counts.hot_updates / max(table.counts.dead_made, 1) if table.counts else 0
    since_vacuum = (table.dead_rows or 0) * (1 + hot_per_dead) + (table.triggers.insert.value or 0)
    return since_vacuum if since_analyze is None else max(min(since_vacuum, since_analyze), table.dead_rows or 0)


def _updated_fraction(table: Table, fresh: FreshFacts | None) -> float | None:
    if not fresh or not table.counts or not table.counts.dead_made or not table.dead_rows:
        return None
    inserted_per_dead = (table.triggers.insert.value or 0) / table.dead_rows
    return min(1 - fresh.deleted_rows / table.counts.dead_made + inserted_per_dead, 1)


def _fraction_since_checkpoint(table: Table, fresh: FreshFacts | None, started_at: datetime | None) -> float | None:
    vacuumed_at, _ = _last_maintained_at(table)
    if not fresh or not fresh.checkpoint_at or not vacuumed_at or not started_at or vacuumed_at >= started_at:
        return None
    since_checkpoint = started_at - fresh.checkpoint_at - timedelta(seconds=1)
    return min(max(since_checkpoint / (started_at - vacuumed_at), 0), 1)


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
    fresh: FreshFacts | None = None,
    started_at: datetime | None = None,
) -> VacuumInputs:
    """Pass `pages`, `aggressive`, `fresh` and `started_at` as far as they are known of a running vacuum.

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
    counted_rows = table.counts.live_rows + (table.dead_rows or 0) if table.counts else 0
    rows = (table.rows or 0) * growth if growth else counted_rows or pages * _DEFAULT_ROWS_PER_PAGE

    pending_list_oids = fresh.pending_list_oids if fresh else ()

    def index_pages(index: Index) -> float:
        measured = (index.size_bytes or 0) / reading.block_size
        if fresh:
            return measured
        if measured <= _EMPTY_INDEX_PAGES and index.method != "brin" and not any(_last_maintained_at(table)):
            # The index was last measured when it was built, on the empty table.
            return rows / _DEFAULT_ENTRIES_PER_PAGE
        return measured * max(growth or 1, 1)

    return VacuumInputs(
        pages=pages,
        rows=rows,
        dead_rows=table.dead_rows,
        skippable_fraction=(skippable or 0) * min(measured_pages / max(pages, 1), 1),
        visible_pages=visible_pages,
        changed_rows=_changed_rows(table),
        logged=table.persistence == "permanent",
        indexes=tuple(
            IndexInputs(index.oid, index.method, index_pages(index), index.oid in pending_list_oids)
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
        shares_budget=automatic and shares_cost_limit(table.reloptions or main_table or {}),
        sleeps_overlap=not automatic,
        version_num=capabilities.version_num,
        patched=capabilities.parallel_heap,
        rolled_back=_rolled_back_rows(table) > (table.dead_rows or 0) / 2,
        options_known=automatic or job is not None,
        updated_fraction=_updated_fraction(table, fresh),
        fraction_since_checkpoint=_fraction_since_checkpoint(table, fresh, started_at),
        keeps_pages=reading.is_on("pgvac.keep_pruned_pages")
        and options.buffer_usage_limit_kb is None
        and table.persistence == "permanent"
        and (throttle is None or throttle.delay_ms > 0),
    )
