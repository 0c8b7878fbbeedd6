"""Which relations does a command on this table reach?"""

from pgvac.domain.tables import TableKey
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.verbose import Expected
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_QUERY, _DESCENDANTS = query("family"), query("descendants")


async def read_descendants(session: Session, key: TableKey) -> list[TableKey]:
    """The table with its partitions and inheritance children, and their TOAST: all that DDL on it may lock."""
    return [TableKey(key.database_oid, row["oid"]) for row in await session.fetch(_DESCENDANTS, {"oid": key.oid})]


async def read_family(session: Session, key: TableKey, options: VacuumOptions) -> list[Expected]:
    expected = []
    for row in await session.fetch(_QUERY, {"oid": key.oid, "descend": not options.only}):
        if options.process_main is not False:
            expected.append(Expected(row["database"], row["name"], row["name"]))
        # FULL rewrites the TOAST relation along with its table, and says nothing of it.
        rewritten = options.full and options.process_main is not False
        if row["toast"] and options.process_toast is not False and not rewritten:
            expected.append(Expected(row["database"], row["toast"], f"the TOAST relation of {row['name']}"))
    return expected
