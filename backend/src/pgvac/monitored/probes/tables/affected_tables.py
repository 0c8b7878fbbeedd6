"""Reads a table's partitions and inheritance children from the server, at every level."""

from collections import defaultdict
from collections.abc import Sequence

from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query

_DESCENDANTS, _FAMILY_NAMES = query("tables/descendants"), query("tables/family_names")


async def read_family_names(session: Session, oids: Sequence[int]) -> dict[int, dict[int, tuple[str, str]]]:
    """For each table that still exists, returns its schema and name and those of its descendants, by OID."""
    names: dict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
    for row in await session.fetch(_FAMILY_NAMES, {"oids": list(oids)}):
        names[row["root"]][row["oid"]] = row["schema"], row["name"]
    return dict(names)


async def read_descendants(session: Session, key: TableKey) -> list[TableKey]:
    """Returns everything that DDL on the table may lock: the table, its descendants and their TOAST tables."""
    return [key.beside(row["oid"]) for row in await session.fetch(_DESCENDANTS, {"oid": key.oid})]
