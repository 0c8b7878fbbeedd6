"""Says what `pgvac check` could not judge, because it watched the server for only a few seconds."""

from collections.abc import Iterator
from datetime import timedelta

from pgvac.domain.diagnosis.diagnosis import Diagnosis
from pgvac.domain.diagnosis.outcomes.evidence import TablesInNeed
from pgvac.domain.diagnosis.outcomes.waiting import MIN_UNEXPLAINED_S
from pgvac.domain.diagnosis.slot_risk import MIN_LAG_BYTES
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import rate_of
from pgvac.domain.replication.replication_state import ReplicationState
from pgvac.domain.replication.slot_lag import lag_of
from pgvac.domain.servers.blind_spots import BlindSpot
from pgvac.domain.tables.needs import MANY_ROWS
from pgvac.domain.words import plural

_SPARE_S = 10


def _undated_holder(activity: ActivityState, seconds: float) -> xmin_horizon.Holder | None:
    """Returns a holder that the server gives no time for, and that is that old at the present rate of XIDs."""
    if not (rate := rate_of(activity.counter_readings, "xid")):
        return None
    undated = (holder for holder in xmin_horizon.find_holders(activity) if holder.since_at_latest)
    behind = (h for h in undated if h.via != "catalog_xmin" and int(h.xid) < activity.snapshot.completed_xid)
    return next((holder for holder in behind if holder.xid_age > rate.per_second * seconds), None)


def _undated_slots(replication: ReplicationState, activity: ActivityState) -> Iterator[str]:
    """Yields the unread slots that would be findings, had the server said for how long nothing has read them."""
    snapshot = activity.snapshot
    for slot in replication.sample.slots:
        since, lag = replication.inactive_since(slot), lag_of(slot, replication.wal_readings)
        if slot.active_pid or slot.synced or slot.invalidated or slot.inactive_since or not (since and lag):
            continue
        if lag.bytes >= MIN_LAG_BYTES and (snapshot.at - since).total_seconds() < snapshot.persistent_after_s:
            yield slot.name


def blind_spots(
    in_need: TablesInNeed, diagnosis: Diagnosis, activity: ActivityState, replication: ReplicationState | None
) -> Iterator[BlindSpot]:
    """A short check cannot tell a table that has just become due from one that autovacuum never cleans."""
    snapshot, observations = activity.snapshot, diagnosis.outcomes.observations
    needed_s = max(snapshot.persistent_after_s, MIN_UNEXPLAINED_S)
    if observations and (snapshot.at - observations.since).total_seconds() >= needed_s:
        return
    hint = f"Run it with --seconds {needed_s + _SPARE_S:.0f} and a longer --timeout."
    if replication and (slots := list(_undated_slots(replication, activity))):
        others = f" or {plural(len(slots) - 1, 'other')}" if slots[1:] else ""
        yield BlindSpot(
            id="undated_slot",
            kind="pending",
            subject="for how long a replication slot has been unread",
            detail=f"Nothing reads replication slot {slots[0]}{others}. Before PostgreSQL 17"
            " the server does not say since when, and this check was too short to see it.",
            hint=hint,
        )

    due = [table for table in in_need.tables if table.needs.due_since and table.needs.far_over]
    backlogs = {table.id: table for table in due if table.needs.vacuum_since and table.dead_rows >= MANY_ROWS}
    causes = diagnosis.outcomes.causes

    reported = {table_id for cause in causes if cause.reported for table_id in cause.table_ids}
    if (unreported := backlogs.keys() - reported) and (holder := _undated_holder(activity, needed_s)):
        yield BlindSpot(
            id="undated_hold",
            kind="pending",
            subject="for how long the xmin horizon has been held back",
            detail=f"{plural(len(unreported), 'table has', 'tables have')} many dead rows, and this check was too"
            f" short to see for how long {holder.label} has held back the xmin horizon.",
            hint=hint,
        )

    explained = {table_id for cause in causes for table_id in cause.table_ids}
    if unexplained := [table for table in due if table.id not in explained and not table.needs.system]:
        # A busy table is often at twice its threshold, but it has then been vacuumed lately.
        lately = snapshot.at - timedelta(seconds=needed_s)
        vacuum_times = (table.vacuumed_at for table in unexplained if table.id in backlogs)
        yield BlindSpot(
            id="short_check",
            kind="pending" if any(not at or at < lately for at in vacuum_times) else "optional",
            subject="whether autovacuum comes to every table",
            detail=f"{plural(len(unexplained), 'table is', 'tables are')} at twice an autovacuum threshold or more,"
            " and this check was too short to see whether autovacuum comes.",
            hint=hint,
        )
