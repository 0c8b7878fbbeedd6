"""Answers `pgvac check --before-ddl`: would DDL on a table queue behind an anti-wraparound vacuum?"""

from collections.abc import Iterator, Sequence

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import WraparoundCounter, rate_of
from pgvac.domain.vacuum_options import VacuumOptions
from pgvac.domain.words import duration

# A vacuum is nearly due at this fraction of the age that starts it, or this long before.
_NEAR_FRACTION = 0.95
_NEAR_S = 3600
_FREEZE = VacuumOptions(freeze=True, cancel_autovacuum=True)


def _evidence(facts: TableFacts, activity: ActivityState) -> str | None:
    table, snapshot = facts.table, activity.snapshot
    for backend in snapshot.backends:
        if backend.table == table.key and backend.vacuum == "forced":
            return f"An anti-wraparound vacuum is running on the table, in pid {backend.pid}."
    multixact_age = facts.reading.multixact_age(table)
    ages: tuple[tuple[WraparoundCounter, str, int | None, float | None], ...] = (
        ("xid", "XID", facts.reading.xid_age(table), facts.option("autovacuum_freeze_max_age")),
        ("multixact", "multixact", multixact_age, facts.option("autovacuum_multixact_freeze_max_age")),
        # While member space is short, the server lowers the limit, as far as 0.
        ("multixact", "multixact", multixact_age or None, snapshot.multixact_ceiling),
    )
    for counter, name, age, max_age in ages:
        if age is None or max_age is None:
            continue
        evidence = f"The table's {name} age is {age:,}, and an anti-wraparound vacuum starts above {max_age:,.0f}."
        if age >= _NEAR_FRACTION * max_age:
            return evidence
        rate = rate_of(activity.counter_readings, counter)
        if rate and max_age - age < rate.per_second * _NEAR_S:
            return f"{evidence} At the current rate, that is in about {duration((max_age - age) / rate.per_second)}."
    return None


def find(locked_tables: Sequence[TableFacts], activity: ActivityState) -> Iterator[Finding]:
    """`locked_tables` are all that the DDL would lock: the table, its descendants and their TOAST relations."""
    for facts in locked_tables:
        if facts.table.kind != "partitioned" and (evidence := _evidence(facts, activity)):
            yield table_finding(
                facts,
                "before_ddl",
                "critical",
                title=f"An anti-wraparound vacuum of {facts.label} is running or nearly due",
                evidence=[evidence],
                consequence="Such a vacuum does not give up its lock. DDL would wait for it to finish,"
                " and every query on the table would wait behind the DDL.",
                fix="Wait for the vacuum to finish, or freeze the table before you run the DDL.",
                remedy=statements.script([statements.vacuum(_FREEZE, facts.sql_name)]),
                weight=0,
            )
