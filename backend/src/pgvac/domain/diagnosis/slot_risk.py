"""The harm that a replication slot does by falling behind. The rules abandoned_slot and lagging_slot share this."""

from pgvac.domain.diagnosis.finding import Severity
from pgvac.domain.replication.replication import ReplicationSample, ReplicationSlot
from pgvac.domain.replication.slot_lag import retained_bytes
from pgvac.domain.words import size

MIN_LAG_BYTES = 16 << 20
"""A slot that is less far behind than one WAL segment keeps nothing worth a finding."""


def severity_of(slot: ReplicationSlot, sample: ReplicationSample) -> Severity:
    """A slot is critical once it has used four fifths of max_slot_wal_keep_size."""
    retained = retained_bytes(slot, sample) or 0
    return "critical" if slot.safe_wal_bytes is not None and slot.safe_wal_bytes < retained / 4 else "warning"


def consequence_of(slot: ReplicationSlot, sample: ReplicationSample) -> str:
    harm = f"The slot keeps {size(retained_bytes(slot, sample) or 0)} of WAL"
    if slot.xmin_age is not None:
        harm += ", and holds back vacuum of every table"
    elif slot.catalog_xmin_age is not None:
        harm += ", and holds back vacuum of the catalogs"
    if slot.safe_wal_bytes is None:
        return f"{harm}. No limit (max_slot_wal_keep_size) stops that WAL from filling the disk."
    return f"{harm}. After {size(max(slot.safe_wal_bytes, 0))} more, the next checkpoint invalidates the slot."
