"""What the rules about slots have in common."""

from pgvac.domain.diagnosis.finding import Severity
from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot
from pgvac.domain.replication.slot_lag import retained_bytes
from pgvac.domain.words import size

MUCH_WAL_BYTES = 16 << 20


def severity_of(slot: ReplicationSlot, sample: ReplicationSample) -> Severity:
    """Critical once it has used four fifths of max_slot_wal_keep_size."""
    retained = retained_bytes(slot, sample) or 0
    return "critical" if slot.safe_wal_bytes is not None and slot.safe_wal_bytes < retained / 4 else "warning"


def harm_of(slot: ReplicationSlot, sample: ReplicationSample) -> str:
    held = "every table" if slot.xmin_age is not None else "the catalogs" if slot.catalog_xmin_age is not None else None
    kept = f"It keeps {size(retained_bytes(slot, sample) or 0)} of WAL"
    kept += f", and holds back vacuum of {held}." if held else "."
    if slot.safe_wal_bytes is None:
        return f"{kept} Nothing stops that WAL from filling the disk."
    return f"{kept} After {size(max(slot.safe_wal_bytes, 0))} more, the next checkpoint invalidates it."
