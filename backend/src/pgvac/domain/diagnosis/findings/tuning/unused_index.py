"""Finds an index of 8 MB or more that has never been scanned, and that causes 30% of its table's vacuum work.

The table must have had three vacuums. The work is measured in time on a patched server, and by size on a stock one.
An index that enforces a constraint is never reported.
"""

from collections.abc import Iterator

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.slowness import index_costs
from pgvac.domain.words import plural, size

_MIN_BYTES, _MIN_FRACTION, _MIN_VACUUMS = 8 << 20, 0.3, 3


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tables:
        table = facts.table
        vacuums = table.vacuums.manual_count + table.vacuums.auto_count if table.vacuums else 0
        # Vacuum skips the indexes of a table in which no rows die.
        if not facts.alterable or vacuums < _MIN_VACUUMS or not table.counts or table.counts.dead_made < MANY_ROWS:
            continue
        for cost in index_costs(table.indexes, [run for run in facts.runs if run.outcome == "succeeded"]):
            index, size_bytes = cost.index, cost.index.size_bytes or 0
            if index.scans != 0 or index.required or index.attached or size_bytes < _MIN_BYTES:
                continue
            if cost.share is None:
                fraction = size_bytes / ((table.size_bytes or 0) + facts.index_bytes)
                measure = "the pages that a vacuum may have to read"
            else:
                fraction, measure = cost.share, "the time of the table's recent vacuums"
            if fraction < _MIN_FRACTION:
                continue
            yield table_finding(
                facts,
                "unused_index",
                "advice",
                title=f"Unused index {index.name} slows the vacuums of {facts.label}",
                evidence=[
                    f"The index takes {size(size_bytes)}, and accounts for {fraction:.0%} of {measure}.",
                    f"It has not been scanned on this server, while the table has had {plural(vacuums, 'vacuum')}.",
                ],
                consequence="Every vacuum reads the whole index, and writes to the table have to maintain it.",
                fix="Drop the index, unless it is new or an occasional report needs it."
                " Check the standbys first, because each counts its own scans.",
                remedy=statements.script([statements.drop_index(sql_name(table.schema, index.name))]),
                weight=size_bytes,
                id_suffix=f"-{index.oid}",
            )
