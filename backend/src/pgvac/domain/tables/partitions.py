"""A partitioned table's figures are those of its partitions together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pgvac.domain.tables.tables import DatabaseReading, Statistics, Table, distance


class PartitionFigures(NamedTuple):
    size_bytes: int | None
    rows: int | None
    dead_rows: int | None
    visible_share: float | None
    frozen_share: float | None
    frozen_xid: int | None
    min_multixact: int | None
    statistics: Statistics
    unused: bool


def is_unused(table: Table) -> bool:
    """A partition that was never measured and never written to is simply empty."""
    return table.rows is None and table.kind != "partitioned" and table.triggers.insert.value == 0


def _total(parts: Iterable[int | None]) -> int | None:
    total = 0
    for part in parts:
        if part is None:
            return None
        total += part
    return total


def _by_size(shares: Sequence[tuple[float | None, int | None]]) -> float | None:
    known = [(share, size) for share, size in shares if share is not None and size]
    return sum(share * size for share, size in known) / sum(size for _, size in known) if known else None


def _rolled_up(table: Table, parts: Sequence[PartitionFigures], reading: DatabaseReading) -> Table:
    used = [p for p in parts if not p.unused]
    multixacts = {p.min_multixact for p in parts if p.min_multixact is not None}
    return replace(
        table,
        size_bytes=_total(p.size_bytes for p in used),
        rows=_total(p.rows for p in used),
        dead_rows=_total(p.dead_rows for p in parts),
        visible_share=_by_size([(p.visible_share, p.size_bytes) for p in parts]),
        frozen_share=_by_size([(p.frozen_share, p.size_bytes) for p in parts]),
        frozen_xid=min((p.frozen_xid for p in parts if p.frozen_xid is not None), default=None),
        min_multixact=max(multixacts, key=lambda m: distance(reading.next_multixact, m), default=None),
        statistics=next((p.statistics for p in parts if p.statistics != "counted"), "counted"),
    )


def rolled_up(
    partitioned: Sequence[Table], leaves: Mapping[str, Sequence[PartitionFigures]], reading: DatabaseReading
) -> list[Table]:
    """`leaves` has the partitions that are not partitioned themselves, by their parent's id."""
    branches = defaultdict(list)
    for table in partitioned:
        if table.parent:
            branches[table.parent.id].append(table)

    def whole(table: Table) -> Table:
        parts = list(leaves.get(str(table.key), ()))
        for branch in map(whole, branches[str(table.key)]):
            parts.append(
                PartitionFigures._make([*(getattr(branch, name) for name in PartitionFigures._fields[:-1]), False])
            )
        return _rolled_up(table, parts, reading)

    return [whole(table) for table in partitioned]
