"""Finds that XIDs, multixact IDs or multixact member space are running out.

Reaching the age that starts an anti-wraparound vacuum is routine. Falling well behind it is a warning. It is critical:
- once the server refuses writes, or is past the failsafe age;
- when the freezing that is due needs more than half of the time that is left;
- when freezing is behind, and under three days are left or members take 75% of their space.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pgvac.domain import statements
from pgvac.domain.diagnosis.emergency import FREEZE_OPTIONS
from pgvac.domain.diagnosis.finding import Finding, Severity
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.wraparound import OldRelation, TimeToWraparound, headline
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import MEMBERS_DANGER
from pgvac.domain.jobs.options import without_children
from pgvac.domain.quoting import sql_name
from pgvac.domain.words import duration, plural

_CRITICAL_WITHIN_S = 3 * 86_400
_MAX_TABLES_IN_SQL = 5


class _Fix(NamedTuple):
    text: str
    sql: str | None = None
    database: str | None = None


def _severity(status: TimeToWraparound) -> Severity:
    soon = status.left_seconds is not None and status.left_seconds < _CRITICAL_WITHIN_S
    members_nearly_full = status.counter == "members" and (status.used or 0) >= MEMBERS_DANGER
    return "critical" if status.state != "behind" or status.short_of_time or soon or members_nearly_full else "warning"


def _evidence(status: TimeToWraparound) -> Iterator[str]:
    if status.counter == "members":
        yield f"{status.used:,} multixact members are in use, and the limit is {status.stop_limit:,}."
    else:
        age = "an XID age" if status.counter == "xid" else "a multixact age"
        yield f"Database {status.database} has {age} of {status.used:,}, and the limit is {status.stop_limit:,}."
    if (rate := status.rate) and status.state != "stopped":
        yield f"That has risen by {rate.per_second:,.1f} a second over the last {duration(rate.measured_seconds)}."
    if freezing := status.freezing:
        yield (
            f"Autovacuum needs about {duration(freezing.seconds)} to freeze {plural(freezing.relations, 'relation')}."
            f" Without the cost-based delay and index cleanup, that would take {duration(freezing.bare_seconds)}."
        )


def _oldest_relations(server: ServerFacts, status: TimeToWraparound) -> list[OldRelation]:
    """Returns the relations that are nearly as old as the server: temporary tables first, and then the slowest."""
    relations = server.wraparound.oldest_by_xid if status.counter == "xid" else server.wraparound.oldest_by_multixact
    if status.counter == "members":
        server_age = max((relation.age for relation in relations), default=0)
    else:
        server_age = status.used or 0
    oldest = [relation for relation in relations if relation.age >= 0.9 * server_age]
    return sorted(oldest, key=lambda relation: (not relation.temporary, -(relation.freeze_seconds or 0)))


def _fix(server: ServerFacts, status: TimeToWraparound) -> _Fix:
    # No vacuum helps while something holds back the xmin horizon by most of the server's age.
    holder = next(iter(xmin_horizon.find_holders(server.activity)), None) if status.counter == "xid" else None
    if holder and holder.xid_age > max((status.used or 0) / 2, server.snapshot.limits.freeze_max_age):
        text = f"First release {holder.label}, because vacuum cannot freeze any row that is newer. {holder.fix}"
        return _Fix(text, holder.sql, holder.database)

    if not (oldest := _oldest_relations(server, status)):
        if any(database.name == status.database and not database.connectable for database in server.snapshot.databases):
            return _Fix(
                f"Database {status.database} allows no connections, so only autovacuum can freeze it."
                " Make sure that an autovacuum worker is free."
            )
        if status.database is None:
            return _Fix("Run VACUUM (FREEZE) in the databases with the highest multixact age.")
        return _Fix(f"Run VACUUM in database {status.database}, whose tables pgvac cannot see.", None, status.database)

    database = oldest[0].database
    tables = (relation.toast_of or relation.table for relation in oldest if relation.database == database)
    names = list(dict.fromkeys(sql_name(table.schema, table.name) for table in tables))
    if oldest[0].temporary:
        text = "The oldest relation is a temporary table, which autovacuum cannot reach. End its session, or drop it."
        return _Fix(text, statements.script([statements.drop_table(names[0])]), database)
    vacuum = statements.vacuum(without_children(FREEZE_OPTIONS, server.capabilities), *names[:_MAX_TABLES_IN_SQL])
    return _Fix(
        "Vacuum the oldest tables first, with no cost-based delay and no index cleanup. Do not use FULL or ANALYZE.",
        statements.script([*statements.set_session({"vacuum_cost_delay": "0"}), vacuum]),
        database,
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    for status in server.wraparound.runways:
        if not status.at_risk:
            continue
        refused = "every write" if status.counter == "xid" else "shared row locks, such as foreign keys take"
        fix = _fix(server, status)
        yield Finding(
            id=f"wraparound-{status.counter}",
            rule="wraparound",
            severity=_severity(status),
            title=headline(status),
            evidence=tuple(_evidence(status)),
            consequence=f"At the limit, the server refuses {refused}, until the oldest tables are frozen.",
            fix=fix.text,
            sql=fix.sql,
            database=fix.database,
            screen="wraparound",
            weight=status.fraction_used or 0,
        )
