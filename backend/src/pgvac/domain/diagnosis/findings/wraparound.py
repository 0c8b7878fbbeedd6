"""A counter is running out. Reaching the age that forces a vacuum is routine, and no finding.

It is critical once the server refuses writes or is in the failsafe, when the freezing that is due needs half of
the time that is left, when it is behind with under three days left, or when members take 75% of their space.
Being behind is otherwise a warning.
"""

from collections.abc import Iterator

from pgvac.domain import statements
from pgvac.domain.diagnosis.emergency import FREEZING
from pgvac.domain.diagnosis.finding import Finding, ServerFacts
from pgvac.domain.diagnosis.wraparound import TimeToWraparound
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.horizon.activity import MEMBERS_DANGER
from pgvac.domain.jobs import job_statements
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.vacuum_options import confined
from pgvac.domain.words import plural, span

_SOON_S = 3 * 86_400
_NAMES = {"xid": "transaction IDs", "multixact": "multixact IDs", "members": "multixact member space"}
_STOPS = {
    "xid": "At the limit the server refuses every write, until the oldest tables are frozen.",
    "multixact": "At the limit the server refuses shared row locks, which foreign keys take.",
    "members": "At the limit the server refuses shared row locks, which foreign keys take.",
}


def _race(runway: TimeToWraparound) -> tuple[float, float] | None:
    freezing = runway.freezing
    if freezing and freezing.left_seconds is not None and freezing.seconds > freezing.left_seconds / 2:
        return freezing.left_seconds, freezing.seconds
    return None


def _title(runway: TimeToWraparound) -> str:
    name = _NAMES[runway.counter]
    if runway.state == "stopped":
        return f"The server has run out of {name}, and refuses new ones"
    if race := _race(runway):
        return f"Running out of {name}: limit in {span(race[0])}, freezing needs {span(race[1])}"
    left = f": limit in {span(runway.left_seconds)}" if runway.left_seconds else ""
    return f"{'Past the failsafe age' if runway.state == 'failsafe' else 'Freezing is behind'} for {name}{left}"


def _remedy(facts: ServerFacts, runway: TimeToWraparound) -> tuple[str, str | None, str | None]:
    """The fix, its SQL and its database. No vacuum helps while something holds the horizon."""
    by_xid = runway.counter == "xid"
    holders = xmin_horizon.holders_of(facts.watch)
    if by_xid and holders and (first := holders[0]).xid_age > max((runway.used or 0) / 2, runway.milestones[0].limit):
        return f"First release {first.label}: nothing newer can be frozen. {first.fix}", first.sql, first.database
    listed = facts.wraparound.oldest_by_xid if by_xid else facts.wraparound.oldest_by_multixact
    least_age = 0.9 * (max(one.age for one in listed) if runway.counter == "members" and listed else runway.used or 0)
    # Of those that are about as old as the server, the slowest decide.
    oldest = sorted(
        (one for one in listed if one.age >= least_age), key=lambda one: (not one.temporary, -(one.freeze_seconds or 0))
    )
    if not oldest and any(d.name == runway.database and not d.connectable for d in facts.watch.vitals.databases):
        fix = f"Database {runway.database} takes no connections, so only autovacuum can freeze it. Keep a slot free."
        return fix, None, None
    if not oldest:
        return f"Run VACUUM in database {runway.database}, whose tables pgvac does not see.", None, runway.database
    owner, database = oldest[0].toast_of or oldest[0].table, oldest[0].database
    if oldest[0].temporary:
        drop = f"DROP TABLE {sql_name(owner.schema, owner.name)};"
        return (
            "The oldest is a temporary table, which autovacuum cannot reach. End its session, or drop it.",
            drop,
            database,
        )
    owners = dict.fromkeys(
        one.toast_of or one.table for one in oldest if one.database == database and not one.temporary
    )
    names = (sql_name(table.schema, table.name) for table in list(owners)[:5])
    fix = "Vacuum the oldest tables first, unthrottled and without their indexes. Use neither FULL nor ANALYZE."
    vacuum = job_statements.work("vacuum", confined(FREEZING, facts.found), *names)
    return fix, statements.script(["SET vacuum_cost_delay = 0", vacuum]), database


def find(facts: ServerFacts) -> Iterator[Finding]:
    for runway in facts.wraparound.runways:
        if runway.used is None or (runway.state == "routine" and not _race(runway)):
            continue
        stop = runway.milestones[-1].limit
        evidence = [
            f"{runway.used:,} of {stop:,} are in use"
            + (f", in database {runway.database}." if runway.database else ".")
        ]
        if runway.rate and runway.state != "stopped":
            evidence.append(
                f"{runway.rate.per_second:,.1f} were used a second, over {span(runway.rate.measured_seconds)}."
            )
        if freezing := runway.freezing:
            evidence.append(
                f"Autovacuum needs about {span(freezing.seconds)} for {plural(freezing.relations, 'relation')}."
                f" With no throttle and no indexes, it would take {span(freezing.bare_seconds)}."
            )
        soon = runway.left_seconds is not None and runway.left_seconds < _SOON_S
        soon |= runway.counter == "members" and runway.used >= MEMBERS_DANGER
        fix, sql, database = _remedy(facts, runway)
        yield Finding(
            id=f"wraparound-{runway.counter}",
            rule="wraparound",
            severity="critical" if runway.state != "behind" or soon or _race(runway) else "warning",
            title=_title(runway),
            evidence=tuple(evidence),
            consequence=_STOPS[runway.counter],
            fix=fix,
            sql=sql,
            database=database,
            weight=runway.used / stop,
        )
