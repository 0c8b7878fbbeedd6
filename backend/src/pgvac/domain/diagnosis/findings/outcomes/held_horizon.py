"""Finds a session, replication slot, standby or prepared transaction that holds back the xmin horizon too long.

It fires when any of these is true:
- The hold has lasted five autovacuum_naptime intervals, and vacuums have left 10,000 dead rows in all because of it.
- The hold is an hour and 10,000 XIDs old. One on the catalogs alone must be a day old.
- Its XID age is over half of autovacuum_freeze_max_age, and over a million. Over the whole setting, it is critical.

A hold that keeps advancing is left to `trailing_horizon`. Only the oldest holder in each database is reported.
"""

from collections.abc import Iterator, Sequence

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import causes, listing
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.words import capitalized, duration, plural

_LONG_HOLD_S, _LONG_CATALOG_HOLD_S = 3600, 86_400
_LONG_HOLD_XIDS, _OLD_HOLD_XIDS = 10_000, 1_000_000


def _is_harmful(holder: Holder, left_dead_rows: bool, server: ServerFacts) -> bool:
    held_s = server.seconds_since(holder.since)
    long_s = _LONG_CATALOG_HOLD_S if holder.via == "catalog_xmin" else _LONG_HOLD_S
    return (
        left_dead_rows
        or (held_s >= long_s and holder.xid_age >= _LONG_HOLD_XIDS)
        or holder.xid_age > max(server.snapshot.limits.freeze_max_age / 2, _OLD_HOLD_XIDS)
    )


def _evidence(
    holder: Holder, holders: Sequence[Holder], uncleaned: Sequence[TableFacts], server: ServerFacts
) -> Iterator[str]:
    at_least = "at least " if holder.since_at_latest else ""
    state = f" It is {holder.state}." if holder.state else ""
    yield (
        f"It has held back the xmin horizon for {at_least}{duration(server.seconds_since(holder.since))},"
        f" which is {plural(holder.xid_age, 'transaction')}.{state}"
    )
    if uncleaned:
        worst = uncleaned[0]
        name = worst.label if worst.database == holder.database else f"{worst.label} in database {worst.database}"
        yield f"So {name} still has {listing.what_was_left(worst)}."
    younger_count = sum(
        other is not holder and int(other.xid) >= int(holder.xid) and holder.database_oid in (None, other.database_oid)
        for other in holders
    )
    if younger_count:
        yield f"{plural(younger_count, 'other holder is', 'other holders are')} next in line once this one is gone."


def _scope(holder: Holder) -> str:
    if holder.via == "catalog_xmin":
        return "the catalogs"
    return f"database {holder.database}" if holder.database_oid else "every database"


def find(server: ServerFacts) -> Iterator[Finding]:
    activity, snapshot = server.activity, server.snapshot
    holders = xmin_horizon.lasting_holders(
        [*xmin_horizon.find_holders(activity), *xmin_horizon.defer_cleanup_holders([], activity)], snapshot
    )
    by_id = {affected.finding_id: affected for affected in server.outcomes.of(causes.HorizonHeld)}
    reported_databases: set[int | None] = set()  # None stands for every database.
    for holder in holders:
        affected = by_id.get(finding_id := causes.HorizonHeld(holder).id)
        uncleaned = server.worst_tables(affected) if affected else []
        if not _is_harmful(holder, bool(affected and affected.reported), server):
            continue
        if holder.via != "catalog_xmin":
            if reported_databases & {None, holder.database_oid}:
                continue
            reported_databases.add(holder.database_oid)
        yield Finding(
            id=finding_id,
            rule="held_horizon",
            severity="critical" if holder.xid_age > snapshot.limits.freeze_max_age else "warning",
            title=f"{capitalized(holder.label)} holds back vacuum in {_scope(holder)}",
            evidence=tuple(_evidence(holder, holders, uncleaned, server)),
            consequence="Vacuum cannot remove rows that have died since then, or freeze rows that are newer."
            " Tables bloat, and their XID age keeps rising.",
            fix=holder.fix,
            sql=holder.sql,
            clearances=holder.recommended_clearances,
            database=holder.database if holder.kind == "prepared_transaction" else None,
            screen="blockers",
            weight=holder.xid_age,
        )
