"""Finds an index of 8 MB or more that nothing has scanned for a week, and that causes 30% of its table's vacuum work.

The table must have had three vacuums. The work is measured in time on a patched server, and by size on a stock one.
An index that enforces a constraint, or is part of a partitioned index, is never reported.
"""

from collections.abc import Iterator
from datetime import timedelta

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.slowness import IndexCost, index_costs
from pgvac.domain.tables.affected_tables import list_names
from pgvac.domain.tables.tables import Index
from pgvac.domain.words import duration, size

_MIN_FRACTION, _MIN_VACUUMS = 0.3, 3
# A shorter time would miss the index that only a weekly job uses.
_MIN_UNSCANNED = timedelta(days=7)


def _unscanned_for(index: Index, facts: TableFacts) -> timedelta:
    return facts.reading.at - index.unscanned_since if index.unscanned_since else timedelta(0)


def _part_of_the_work(cost: IndexCost, facts: TableFacts) -> tuple[float, str]:
    if cost.share is not None:
        return cost.share, "the time of the table's recent vacuums"
    total_bytes = (facts.table.size_bytes or 0) + facts.index_bytes
    return (cost.index.size_bytes or 0) / total_bytes, "the pages that a vacuum may have to read"


def _finding(cost: IndexCost, facts: TableFacts, server: ServerFacts) -> Finding | None:
    index, (fraction, measure) = cost.index, _part_of_the_work(cost, facts)
    copies = [(standby.name, standby.counted(facts.table.key, index)) for standby in server.standby_indexes]
    unscanned = min(_unscanned_for(each, facts) for each in (index, *(copy for _, copy in copies if copy)))
    if fraction < _MIN_FRACTION or unscanned < _MIN_UNSCANNED:
        return None
    checked = [name for name, copy in copies if copy]
    unchecked = [name for name, copy in copies if not copy]
    where = f"this server or on {list_names(checked)}" if checked else "this server"
    evidence = [
        f"The index takes {size(index.size_bytes or 0)}, and accounts for {fraction:.0%} of {measure}.",
        f"It has not been scanned on {where} for at least {duration(unscanned.total_seconds())}.",
    ]
    if unchecked:
        evidence.append(f"Each standby counts its own scans, and pgvac cannot see those of {list_names(unchecked)}.")
        fix = "Run this on each standby, or let pgvac monitor them. Drop the index only if none has scanned it."
        sql = f"SELECT idx_scan FROM pg_stat_all_indexes WHERE indexrelid = {index.oid}"
    else:
        fix = "Drop the index, unless a rarer job needs it, such as a monthly report."
        sql = statements.drop_index(sql_name(facts.table.schema, index.name))
    return table_finding(
        facts,
        "unused_index",
        "advice",
        title=f"{'Possibly unused' if unchecked else 'Unused'} index {index.name} slows the vacuums of {facts.label}",
        evidence=evidence,
        consequence="Every vacuum reads the whole index, and writes to the table have to maintain it.",
        fix=fix,
        remedy=statements.script([sql]),
        weight=index.size_bytes or 0,
        id_suffix=f"-{index.oid}",
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tables:
        table = facts.table
        vacuums = table.vacuums.manual_count + table.vacuums.auto_count if table.vacuums else 0
        # Vacuum skips the indexes of a table in which no rows die.
        if not facts.alterable or vacuums < _MIN_VACUUMS or not table.counts or table.counts.dead_made < MANY_ROWS:
            continue
        for cost in index_costs(table.indexes, [run for run in facts.runs if run.outcome == "succeeded"]):
            may_be_dropped = cost.index.unscanned_since and not (cost.index.required or cost.index.attached)
            if may_be_dropped and (finding := _finding(cost, facts, server)):
                yield finding
