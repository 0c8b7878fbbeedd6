"""A table's running or last autovacuum went over its indexes more than once, for want of memory.

It is cured once the setting has what that run needed.
"""

import math
from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding, ServerFacts, about, alter_system
from pgvac.domain.words import size

_GB = 1 << 30
_MOST_ADVISED = 4 * _GB


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.subjects:
        runs = (run for run in (facts.running.get(subject.table.key), subject.last_autovacuum) if run and run.automatic)
        run = max(runs, key=lambda run: run.progress.counters.index_passes or 0, default=None)
        if not run or (passes := run.progress.counters.index_passes or 0) < 2 or not subject.table.indexes:
            continue
        own_kb = subject.setting("autovacuum_work_mem")
        memory = 1024 * (own_kb if own_kb > 0 else subject.setting("maintenance_work_mem"))
        had = run.allowance.memory_bytes if run.allowance else memory
        most = _GB if facts.found.version_num < 170000 else _MOST_ADVISED
        had = min(had, most) if most == _GB else had
        wanted = min(had * (passes + 1), most)
        enough = wanted <= memory
        if enough and (had < most or not subject.alterable):
            continue
        yield about(
            subject,
            "repeated_passes",
            "warning",
            title=f"Autovacuum goes over the indexes of {subject.label} {passes} times",
            evidence=[f"Its dead rows did not fit in {size(had)}, so it made {passes} passes."],
            consequence=f"Each pass reads all {size(sum(i.size_bytes or 0 for i in subject.table.indexes))} of them.",
            fix=(
                "Before PostgreSQL 17 it uses at most 1 GB, so vacuum it sooner."
                if most == _GB
                else "Vacuum it sooner."
            )
            if enough
            else "Give autovacuum more memory. Each of its workers may take that much.",
            remedy=advice.for_dead_rows(advice.share_for(subject))
            if enough
            else alter_system(autovacuum_work_mem=math.ceil(wanted / 2**20) * 1024),
            weight=passes * (subject.table.size_bytes or 0),
        )
