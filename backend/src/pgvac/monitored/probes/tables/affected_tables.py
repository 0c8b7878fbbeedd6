"""Which relations does a command on this table reach?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.rows import DictRow

from pgvac.domain.jobs.jobs import StepAttempt
from pgvac.domain.jobs.verbose_output import Expected
from pgvac.domain.runs.vacuum_options import JobKind, VacuumOptions
from pgvac.domain.tables.tables import TableKey
from pgvac.monitored.connection import Session
from pgvac.monitored.probes import query
from pgvac.monitored.probes.tables.hypertables import has_timescaledb, hypertable_oids

_QUERY, _DESCENDANTS, _LINEAGE = query("tables/affected_tables"), query("tables/descendants"), query("tables/lineage")


@dataclass(frozen=True)
class Family:
    expected: list[Expected]
    files: tuple[int, ...]
    """Those that the statement would replace."""
    children: dict[int, str]
    """The names of the other tables that it reaches, by OID."""


async def _reached(session: Session, key: TableKey, options: VacuumOptions) -> list[DictRow]:
    text = _QUERY.format(hypertables=hypertable_oids(await has_timescaledb(session)))
    return await session.fetch(text, {"oid": key.oid, "descend": not options.only})


async def read_lineages(session: Session, oids: Sequence[int]) -> dict[int, dict[int, tuple[str, str]]]:
    """For each table that still exists, the schema and name of it and of all that is below it, by OID."""
    found: dict[int, dict[int, tuple[str, str]]] = defaultdict(dict)
    for row in await session.fetch(_LINEAGE, {"oids": list(oids)}):
        found[row["root"]][row["oid"]] = row["schema"], row["name"]
    return dict(found)


async def outwait_ddl(session: Session, key: TableKey, seconds: float) -> None:
    """Queues behind an exclusive lock on the table. This function takes the weakest lock, and needs no privilege."""
    await session.execute(f"SET lock_timeout = {max(round(seconds * 1000), 1):d}".encode())
    await session.fetch("SELECT pg_relation_size(%(oid)s::int8::oid)", {"oid": key.oid}, timeout_s=seconds + 10)


async def read_descendants(session: Session, key: TableKey) -> list[TableKey]:
    """The table with its partitions and inheritance children, and their TOAST: all that DDL on it may lock."""
    return [key.beside(row["oid"]) for row in await session.fetch(_DESCENDANTS, {"oid": key.oid})]


async def read_family(session: Session, key: TableKey, kind: JobKind, options: VacuumOptions) -> Family:
    expected, rows = [], await _reached(session, key, options)
    for row in rows:
        if options.process_main is not False:
            expected.append(Expected(row["database"], row["name"], row["name"]))
        # FULL rewrites the TOAST relation along with its table, and says nothing of it.
        rewritten = options.full and options.process_main is not False
        if row["toast"] and kind == "vacuum" and options.process_toast is not False and not rewritten:
            expected.append(Expected(row["database"], row["toast"], f"the TOAST relation of {row['name']}"))
    children = {row["oid"]: row["name"] for row in rows if row["oid"] != key.oid}
    return Family(expected, tuple(row["file"] for row in rows if options.full), children)


async def read_done(
    session: Session, key: TableKey, kind: JobKind, options: VacuumOptions, attempt: StepAttempt
) -> bool:
    """Whether the server shows all of a statement's work. A crash or a failover takes the counters with it."""
    rows = await _reached(session, key, options)
    if options.full and any(row["file"] in attempt.files for row in rows):
        return False
    plain = kind == "vacuum" and not options.full
    needed = {
        "vacuumed_at": plain and options.process_main is not False,
        "analyzed_at": kind == "analyze" or options.analyze,
    }
    times = [row[column] for row in rows for column, wanted in needed.items() if wanted]
    times += [row["toast_vacuumed_at"] for row in rows if plain and row["toast"] and options.process_toast is not False]
    # A time in the future is from before the server's clock was set back.
    return bool(rows) and all(at and attempt.sent_at <= at <= rows[-1]["at"] for at in times)
