"""Autovacuum thresholds that suit a table's size. Findings recommend them, and the simulator starts from them."""

from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.settings.values import Edits

BASE_DEAD_ROWS, BASE_INSERTS = 1000, 10_000
"""The fixed parts of the recommended thresholds."""
_SCALE_FACTORS = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_WORTH_A_VACUUM_BYTES = 256 << 20


def is_backlog(facts: TableFacts, rows: float) -> bool:
    """Whether this many unvacuumed rows are too many: at least 100,000, which are 30% of the table or take 1 GB.

    Under the default thresholds, only the 1 GB can be reached.
    """
    return rows >= 100_000 and (rows >= 0.3 * (facts.table.rows or 0) or rows * facts.row_bytes >= 1 << 30)


def scale_factor_for(facts: TableFacts) -> float:
    """Returns 0.05, or less where that fraction of the table would be over 256 MB."""
    size_bytes = facts.table.size_bytes or 0
    return next((scale for scale in _SCALE_FACTORS if scale * size_bytes <= _WORTH_A_VACUUM_BYTES), _SCALE_FACTORS[-1])


def dead_row_options(scale_factor: float) -> Edits:
    return {"autovacuum_vacuum_scale_factor": f"{scale_factor:g}", "autovacuum_vacuum_threshold": str(BASE_DEAD_ROWS)}


def scales_by_unfrozen(facts: TableFacts) -> bool:
    """Whether the server applies the insert scale factor to unfrozen rows only, as PostgreSQL 18 and later do."""
    # This setting came with the same release.
    return "autovacuum_vacuum_max_threshold" in facts.reading.settings


def insert_options(facts: TableFacts, scale_factor: float) -> Edits:
    """Returns reloptions that vacuum new rows early, and freeze them at their first vacuum."""
    threshold = BASE_INSERTS
    if not scales_by_unfrozen(facts):
        # Here a scale factor grows with the whole table, so most of it becomes a fixed number, rounded to one digit.
        rows = max(facts.table.rows or 0, facts.table.triggers.insert.value or 0)
        threshold = min(max(int(float(f"{rows * scale_factor:.1g}")), BASE_INSERTS), 10**9)
        scale_factor /= 10
    return {
        "autovacuum_vacuum_insert_threshold": str(threshold),
        "autovacuum_vacuum_insert_scale_factor": f"{scale_factor:g}",
        "autovacuum_freeze_min_age": "0",
    }
