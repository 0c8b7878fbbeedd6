"""Recommends one autovacuum_work_mem for a server, from the autovacuums that ran out of memory for dead rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.runs.index_passes import MAX_MEMORY_BEFORE_17_BYTES, expected_passes, memory_for_one_pass
from pgvac.domain.runs.runs import Run

_MB = 1 << 20
_ALWAYS_AFFORDABLE_BYTES, _MAX_ADVISED_BYTES = 256 * _MB, 4096 * _MB


@dataclass(frozen=True)
class MemoryShortage:
    """A table whose running or last autovacuum reads its indexes more than once, and whose next one would too."""

    facts: TableFacts
    run: Run
    passes: int
    run_bytes: int
    """The memory that the run had."""

    @property
    def needed_bytes(self) -> int:
        return memory_for_one_pass(self.run_bytes, self.passes)

    def passes_with(self, memory_bytes: int) -> int:
        return math.ceil(self.passes * self.run_bytes / memory_bytes)

    @property
    def reread_bytes(self) -> int:
        return (self.passes - 1) * self.facts.index_bytes


@dataclass(frozen=True)
class MemoryAdvice:
    current_bytes: int
    advised_bytes: int
    shortages: tuple[MemoryShortage, ...]
    """The tables that the advised memory saves a pass, worst first."""

    @property
    def settings(self) -> dict[str, str]:
        return {"autovacuum_work_mem": str(self.advised_bytes // 1024)}


def has_tid_store(server: ServerFacts) -> bool:
    """Whether vacuum keeps dead rows as bitmaps, with no limit of 1 GB. No setting shows this."""
    return server.capabilities.version_num >= 170000


def _usable_bytes(memory_bytes: int, server: ServerFacts) -> int:
    return memory_bytes if has_tid_store(server) else min(memory_bytes, MAX_MEMORY_BEFORE_17_BYTES)


def configured_bytes(facts: TableFacts, server: ServerFacts) -> int:
    """Returns the memory that the table's next autovacuum could use. A database may have its own setting."""
    autovacuum_kb = facts.setting("autovacuum_work_mem")
    memory_kb = autovacuum_kb if autovacuum_kb > 0 else facts.setting("maintenance_work_mem")
    return _usable_bytes(int(memory_kb) * 1024, server)


def _affordable_bytes(facts: TableFacts, server: ServerFacts) -> int:
    """PostgreSQL does not report the machine's memory, so all workers together get at most shared_buffers."""
    each = int(facts.setting("shared_buffers")) * facts.reading.block_size // server.snapshot.limits.max_workers
    return _usable_bytes(min(max(each // _MB * _MB, _ALWAYS_AFFORDABLE_BYTES), _MAX_ADVISED_BYTES), server)


def _memory_of(run: Run, facts: TableFacts, server: ServerFacts) -> int | None:
    if run.allowance:
        return _usable_bytes(run.allowance.memory_bytes, server)
    # A run that was never sampled had today's memory only if no reload has come since it started.
    loaded_at = facts.reading.settings_loaded_at
    return configured_bytes(facts, server) if loaded_at and loaded_at < run.started_at else None


def _shortages_of(facts: TableFacts, server: ServerFacts) -> Iterator[MemoryShortage]:
    for run in (server.running_vacuums.get(facts.table.key), facts.last_autovacuum):
        # A forecast of several passes is no evidence until the memory has filled up once.
        if not (run and run.automatic and run.progress.counters.index_passes):
            continue
        passes, run_bytes = expected_passes(run) or 0, _memory_of(run, facts, server)
        if run_bytes and passes > 1:
            yield MemoryShortage(facts, run, passes, run_bytes)


def memory_shortages(server: ServerFacts) -> list[MemoryShortage]:
    """Returns at most one for each table, worst first."""
    shortages = []
    for facts in server.tables:
        worst = max(_shortages_of(facts, server), key=lambda shortage: shortage.needed_bytes, default=None)
        if worst and facts.table.indexes and worst.passes_with(configured_bytes(facts, server)) > 1:
            shortages.append(worst)
    return sorted(shortages, key=lambda shortage: -shortage.reread_bytes)


def memory_advice(server: ServerFacts) -> MemoryAdvice | None:
    """Returns None if no autovacuum is short of memory, or if no affordable amount would save a pass."""
    if not (shortages := memory_shortages(server)):
        return None
    needed = max(shortage.needed_bytes for shortage in shortages)
    # autovacuum_work_mem overrides a database's own maintenance_work_mem, so it must not be lower than any.
    highest = max(configured_bytes(facts, server) for facts in server.tables)
    advised = max(min(needed, _affordable_bytes(shortages[0].facts, server)), highest)
    helped = tuple(
        shortage
        for shortage in shortages
        if shortage.passes_with(advised) < shortage.passes_with(configured_bytes(shortage.facts, server))
    )
    return MemoryAdvice(configured_bytes(helped[0].facts, server), advised, helped) if helped else None
