"""A table's running or last autovacuum went over its indexes more than once, for want of memory."""

import math
from collections.abc import Iterator

from pgvac.domain import advice
from pgvac.domain.findings.facts import Facts, Finding, about, alter_system
from pgvac.domain.words import size

_GB = 1 << 30


def find(facts: Facts) -> Iterator[Finding]:
    for subject in facts.subjects:
        runs = (run for run in (facts.running.get(subject.table.key), subject.last_autovacuum) if run and run.automatic)
        passes = max((run.progress.counters.index_passes or 0 for run in runs), default=0)
        if passes < 2 or not subject.table.indexes:
            continue
        own_kb = subject.setting("autovacuum_work_mem")
        memory = 1024 * (own_kb if own_kb > 0 else subject.setting("maintenance_work_mem"))
        capped = facts.found.version_num < 170000
        wanted = min(memory * (passes + 1), _GB) if capped else memory * (passes + 1)
        enough = wanted <= memory and subject.alterable
        yield about(
            subject,
            "repeated_passes",
            "warning",
            title=f"Autovacuum goes over the indexes of {subject.label} {passes} times",
            evidence=[f"Its dead rows did not fit in {size(memory)}, so it made {passes} passes."],
            consequence=f"Each pass reads all {size(sum(i.size_bytes or 0 for i in subject.table.indexes))} of them.",
            fix="Before PostgreSQL 17 it uses at most 1 GB, so vacuum it sooner."
            if enough
            else "Give autovacuum more memory. Each of its workers may take that much.",
            remedy=advice.for_dead_rows(advice.share_for(subject))
            if enough
            else alter_system(autovacuum_work_mem=f"{math.ceil(wanted / 2**20)}MB"),
            weight=passes * (subject.table.size_bytes or 0),
        )
