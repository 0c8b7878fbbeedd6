"""Thresholds that suit a table's size. The findings give them as they are; the simulator starts from them."""

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.settings.reloptions import Edits

_SHARES = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_WORTH_A_VACUUM_BYTES = 256 << 20


def share_for(subject: TableFacts) -> float:
    """Of its rows: 5%, or less where that would be over 256 MB."""
    size_bytes = subject.table.size_bytes or 0
    return next((share for share in _SHARES if share * size_bytes <= _WORTH_A_VACUUM_BYTES), _SHARES[-1])


def for_dead_rows(share: float) -> Edits:
    return {"autovacuum_vacuum_scale_factor": f"{share:g}", "autovacuum_vacuum_threshold": "1000"}


def scales_by_unfrozen(subject: TableFacts) -> bool:
    """This setting came with the same release, 18."""
    return "autovacuum_vacuum_max_threshold" in subject.reading.settings


def for_inserts(subject: TableFacts, share: float) -> Edits:
    """18 applies the scale factor to the unfrozen rows alone. Before that, a fixed number comes close."""
    rows = max(subject.table.rows or 0, subject.table.triggers.insert.value or 0)
    if scales_by_unfrozen(subject):
        threshold, scale = 10_000, share
    else:
        threshold, scale = min(max(int(float(f"{rows * share:.1g}")), 10_000), 10**9), share / 10
    return {
        "autovacuum_vacuum_insert_threshold": str(threshold),
        "autovacuum_vacuum_insert_scale_factor": f"{scale:g}",
        "autovacuum_freeze_min_age": "0",
    }
