"""Finds a session, replication slot, standby or prepared transaction that holds back the xmin horizon too long.

It fires when any of these is true:
- The hold has lasted five autovacuum_naptime intervals, and a vacuum had to leave 10,000 dead rows because of it.
- The hold is an hour and 10,000 XIDs old. One on the catalogs alone must be a day old.
- Its XID age is over half of autovacuum_freeze_max_age, and over a million. Over the whole setting, it is critical.

A standby's feedback that keeps advancing never gets that old. Only the oldest holder in each database is reported.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.diagnosis.verdicts import holder_blocking_cleanup
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.xmin_horizon import Holder
from pgvac.domain.words import duration, plural

_LONG_HOLD_S, _LONG_CATALOG_HOLD_S = 3600, 86_400
_LONG_HOLD_XIDS, _OLD_HOLD_XIDS = 10_000, 1_000_000


def _uncleaned_tables(server: ServerFacts) -> dict[str, list[TableFacts]]:
    """Returns the tables in which a vacuum had to leave many dead rows, by the id of the holder that is the cause."""
    tables = defaultdict(list)
    for facts in server.tables:
        if (facts.table.dead_rows or 0) >= MANY_ROWS and (holder := holder_blocking_cleanup(facts, server.activity)):
            tables[holder.id].append(facts)
    return tables


def _is_harmful(holder: Holder, left_dead_rows: bool, server: ServerFacts) -> bool:
    held_s = server.seconds_since(holder.since)
    long_s = _LONG_CATALOG_HOLD_S if holder.via == "catalog_xmin" else _LONG_HOLD_S
    return (
        (left_dead_rows and held_s >= server.persistent_after_s)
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
        worst = max(uncleaned, key=lambda facts: facts.table.dead_rows or 0)
        name = worst.label if worst.database == holder.database else f"{worst.label} in database {worst.database}"
        yield f"After a vacuum, {name} still has {worst.table.dead_rows:,} dead rows."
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
    uncleaned_tables = _uncleaned_tables(server)
    reported_databases: set[int | None] = set()  # None stands for every database.
    for holder in holders:
        uncleaned = uncleaned_tables.get(holder.id, [])
        if not _is_harmful(holder, bool(uncleaned), server):
            continue
        if holder.via != "catalog_xmin":
            if reported_databases & {None, holder.database_oid}:
                continue
            reported_databases.add(holder.database_oid)
        yield Finding(
            id=f"held_horizon-{holder.id}",
            rule="held_horizon",
            severity="critical" if holder.xid_age > snapshot.limits.freeze_max_age else "warning",
            title=f"{holder.label[0].upper()}{holder.label[1:]} holds back vacuum in {_scope(holder)}",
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
