"""Finds a table whose running or last autovacuum ran out of memory for dead rows, and so read its indexes again.

The finding ends once the memory setting is as high as that run needed.
"""

import math
from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, SettingsFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.settings.values import Edits
from pgvac.domain.words import size

_MAX_USED_BEFORE_17_BYTES = 1 << 30
_MAX_RECOMMENDED_BYTES = 4 << 30


def _configured_bytes(facts: TableFacts) -> float:
    autovacuum_kb = facts.setting("autovacuum_work_mem")
    return 1024 * (autovacuum_kb if autovacuum_kb > 0 else facts.setting("maintenance_work_mem"))


def find(server: ServerFacts) -> Iterator[Finding]:
    before_17 = server.capabilities.version_num < 170000
    max_bytes = _MAX_USED_BEFORE_17_BYTES if before_17 else _MAX_RECOMMENDED_BYTES
    for facts in server.tables:
        runs = (server.running_vacuums.get(facts.table.key), facts.last_autovacuum)
        autovacuums = [run for run in runs if run and run.automatic]
        run = max(autovacuums, key=lambda run: run.progress.counters.index_passes or 0, default=None)
        if not run or (passes := run.progress.counters.index_passes or 0) < 2 or not facts.table.indexes:
            continue
        configured_bytes = _configured_bytes(facts)
        run_bytes = run.allowance.memory_bytes if run.allowance else configured_bytes
        if before_17:
            run_bytes = min(run_bytes, max_bytes)
        needed_bytes = min(run_bytes * (passes + 1), max_bytes)
        remedy: SettingsFix | Edits
        if needed_bytes > configured_bytes:
            fix = f"Raise autovacuum_work_mem to {size(needed_bytes)}. Each autovacuum worker may use that much."
            remedy = SettingsFix({"autovacuum_work_mem": str(math.ceil(needed_bytes / 2**20) * 1024)})
        elif run_bytes >= max_bytes and facts.alterable:
            fix = "Lower the table's threshold, so that each vacuum has fewer dead rows."
            if before_17:
                fix += " Before PostgreSQL 17, a vacuum cannot use more than 1 GB for them."
            remedy = advice.dead_row_options(advice.scale_factor_for(facts))
        else:
            continue
        yield table_finding(
            facts,
            "repeated_passes",
            "warning",
            title=f"One autovacuum reads the indexes of {facts.label} {passes} times",
            evidence=[
                f"The list of dead rows did not fit in {size(run_bytes)} of memory, so the vacuum made {passes} passes."
            ],
            consequence=f"Each pass reads all {size(facts.index_bytes)} of the table's indexes.",
            fix=fix,
            remedy=remedy,
            weight=passes * (facts.table.size_bytes or 0),
        )
