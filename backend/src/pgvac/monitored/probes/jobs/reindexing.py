"""A table's indexes before and after REINDEX CONCURRENTLY, which gives an index a new OID and keeps its name."""

import re
from dataclasses import dataclass

from pgvac.domain.jobs.jobs import IndexBuildProgress, StepAttempt
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session

_INDEXES = (
    "SELECT c.oid, c.relname AS name, textsend(c.relname::text) AS raw_name, i.indisvalid AS valid,"
    " i.indisexclusion AS exclusion FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid"
    " WHERE i.indrelid = %(oid)s::int8::oid"
)
_CONFLICTS = (
    "SELECT FROM pg_locks WHERE locktype = 'relation' AND database = %(database)s::int8::oid"
    " AND relation = %(oid)s::int8::oid AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock') LIMIT 1"
)
_BUILDING = (
    "SELECT phase, coalesce(blocks_done::float8 / nullif(blocks_total, 0),"
    " tuples_done::float8 / nullif(tuples_total, 0)) AS share FROM pg_stat_progress_create_index WHERE pid = %(pid)s"
)
_COPY = re.compile(r"_cc(new|old)[0-9]*\Z")


@dataclass(frozen=True)
class LiveIndex:
    oid: int
    name: str
    raw_name: bytes
    valid: bool
    exclusion: bool


async def read_indexes(session: Session, key: TableKey) -> list[LiveIndex]:
    return [LiveIndex(**row) for row in await session.fetch(_INDEXES, {"oid": key.oid})]


async def is_locked(session: Session, key: TableKey) -> bool:
    """Neither REINDEX nor DROP INDEX has SKIP_LOCKED, and waiting would cancel an autovacuum."""
    return bool(await session.fetch(_CONFLICTS, {"database": key.database_oid, "oid": key.oid}))


async def read_building(session: Session, pid: int) -> IndexBuildProgress | None:
    rows = await session.fetch(_BUILDING, {"pid": pid})
    if not rows or not (phase := rows[0]["phase"]):
        return None
    return IndexBuildProgress(phase, None if phase.startswith("waiting") else rows[0]["share"])


def was_rebuilt(indexes: list[LiveIndex], name: str | None, attempt: StepAttempt) -> bool:
    return any(index.name == name and index.valid and index.oid != attempt.index_oid for index in indexes)


def left_behind(indexes: list[LiveIndex], name: str | None, attempt: StepAttempt) -> list[LiveIndex]:
    """The unfinished copy, or the replaced original. Never an invalid index that was there before."""
    new = (index for index in indexes if index.oid not in attempt.other_indexes and index.name != name)
    return [index for index in new if not index.valid and _COPY.search(index.name)]
