"""Finds autovacuums that ran out of memory for dead rows, and so read their tables' indexes more than once.

Too little autovacuum_work_mem is one finding for the server. A table that more memory cannot help gets its own finding,
if its threshold lets more dead rows gather than fit.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import MAX_TABLES_LISTED, Finding, FindingTable, SettingsFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.vacuum_memory import (
    MemoryAdvice,
    MemoryShortage,
    configured_bytes,
    has_tid_store,
    memory_advice,
    memory_shortages,
)
from pgvac.domain.runs.index_passes import MAX_MEMORY_BEFORE_17_BYTES
from pgvac.domain.words import plural, size

# From PostgreSQL 17 a row takes the most memory when it is the only dead one on its page.
_ARRAY_BYTES_PER_ROW, _MAX_TID_STORE_BYTES_PER_ROW = 6, 24


def _passes(number: int) -> str:
    return plural(number, "pass", "passes")


def _what_happened(shortage: MemoryShortage) -> str:
    made = "made" if shortage.run.ended_at else "is expected to make"
    return f"{made} {_passes(shortage.passes)} over {size(shortage.facts.index_bytes)} of indexes"


def _listed(shortage: MemoryShortage, advised_bytes: int) -> FindingTable:
    facts = shortage.facts
    subject = "The autovacuum of its TOAST table" if facts.toast_of else "Its autovacuum"
    remaining = _passes(shortage.passes_with(advised_bytes))
    detail = f"{subject} {_what_happened(shortage)}. With {size(advised_bytes)} it would make {remaining}."
    return FindingTable(facts.main_table, facts.database, detail)


def _too_little_memory(memory: MemoryAdvice, server: ServerFacts) -> Finding:
    worst, count, advised = memory.shortages[0], len(memory.shortages), memory.advised_bytes
    remedy, workers = SettingsFix(memory.settings), server.snapshot.limits.max_workers
    fix = (
        f"Raise autovacuum_work_mem to {size(advised)}."
        f" With {plural(workers, 'autovacuum worker')}, that can take {size(advised * workers)} of memory."
    )
    if any(shortage.run.ended_at is None for shortage in memory.shortages):
        fix += " A running vacuum keeps the memory that it started with."
    return Finding(
        id="repeated_passes",
        rule="repeated_passes",
        severity="warning",
        title=f"One autovacuum reads the indexes of {worst.facts.label} {worst.passes} times"
        if count == 1
        else f"Autovacuum reads the indexes of {plural(count, 'table')} more than once",
        evidence=(
            f"The list of dead rows did not fit in {size(worst.run_bytes)} of memory.",
            "Each time that it fills up, a vacuum reads all of the table's indexes.",
        ),
        consequence=f"The extra passes read {size(sum(shortage.reread_bytes for shortage in memory.shortages))}.",
        fix=fix,
        sql=remedy.sql,
        settings=remedy.values,
        database=worst.facts.database,
        table=worst.facts.main_table,
        tables=tuple(_listed(shortage, advised) for shortage in memory.shortages[:MAX_TABLES_LISTED]),
        table_count=count,
        weight=sum(shortage.reread_bytes for shortage in memory.shortages),
    )


def _too_high_a_threshold(shortage: MemoryShortage, server: ServerFacts) -> Finding | None:
    facts, memory_bytes = shortage.facts, configured_bytes(shortage.facts, server)
    rows_that_fit = memory_bytes // (_MAX_TID_STORE_BYTES_PER_ROW if has_tid_store(server) else _ARRAY_BYTES_PER_ROW)
    threshold, rows = facts.table.triggers.vacuum.threshold or 0, facts.table.rows
    # Under a threshold that fits, the rows died in a batch or the vacuum came late. A lower one would change nothing.
    if not (facts.alterable and rows) or threshold <= rows_that_fit:
        return None
    # Half is left for the rows that die before the vacuum starts, and during its scan.
    scale_factor = float(f"{rows_that_fit / 2 / rows:.1g}")
    why_no_more = (
        "Before PostgreSQL 17, a vacuum cannot use more than 1 GB for them."
        if not has_tid_store(server) and memory_bytes >= MAX_MEMORY_BEFORE_17_BYTES
        else "If the machine has memory to spare, you can raise autovacuum_work_mem instead."
    )
    return table_finding(
        facts,
        "repeated_passes",
        "warning",
        title=f"One autovacuum reads the indexes of {facts.label} {shortage.passes} times",
        evidence=[
            f"The list of dead rows did not fit in {size(shortage.run_bytes)} of memory,"
            f" so the vacuum {_what_happened(shortage)}.",
            f"The table's threshold lets {threshold:,.0f} dead rows gather.",
        ],
        consequence=f"The extra passes read {size(shortage.reread_bytes)}.",
        fix=f"Lower the table's threshold, so that each vacuum has fewer dead rows. {why_no_more}",
        remedy=advice.dead_row_options(scale_factor),
        weight=shortage.reread_bytes,
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    helped = set()
    if memory := memory_advice(server):
        helped = {shortage.facts.table.key for shortage in memory.shortages}
        yield _too_little_memory(memory, server)
    for shortage in memory_shortages(server):
        if shortage.facts.table.key not in helped and (finding := _too_high_a_threshold(shortage, server)):
            yield finding
