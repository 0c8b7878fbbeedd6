"""Reads the temporary tables of one database that are old enough for an anti-wraparound vacuum, with their sessions."""

from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.ages import freeze_max_ages, is_older
from pgvac.domain.horizon.counter_rates import assigned_between
from pgvac.domain.horizon.temporary_tables import NumberedSession, possible_owners
from pgvac.domain.tables.tables import OldTemporaryTable, TableKey, TableRef
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_TABLES = query("horizon/temporary_tables")
_SESSIONS = query("horizon/numbered_sessions")
_COUNTER = (
    "SELECT statement_timestamp() AS at, xmax::text::int8 + greatest(age(xmax::xid), 0) AS next_xid"
    " FROM pg_snapshot_xmax(pg_current_snapshot()) AS snapshot (xmax)"
)


async def read_old_temporary_tables(
    session: Session, database: DatabaseAge, cluster: int, activity: ActivityState
) -> tuple[OldTemporaryTable, ...]:
    """It sends no query unless the database itself is that old."""
    limits = freeze_max_ages(activity.snapshot)
    if not is_older(database, limits) or not (rows := await session.fetch(_TABLES, vars(limits))):
        return ()
    sessions = [NumberedSession(**row) for row in await session.fetch(_SESSIONS)]
    [counter] = await session.fetch(_COUNTER)
    tables = []
    for row in rows:
        created_xid = counter["next_xid"] - row["created_xid_age"]
        _, created_by = assigned_between(activity.counter_readings, created_xid)
        if created_xid >= activity.snapshot.next_xid:
            created_by = counter["at"]
        pids = possible_owners(int(row["schema"].removeprefix("pg_temp_")), created_by, sessions)
        table = TableRef(str(TableKey(database.oid, row["oid"], cluster)), row["schema"], row["name"])
        tables.append(OldTemporaryTable(table, database.name, row["xid_age"], row["multixact_age"], pids))
    return tuple(tables)
