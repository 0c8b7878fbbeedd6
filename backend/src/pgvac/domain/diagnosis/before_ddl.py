"""Would DDL on a table queue behind a vacuum that does not yield?"""

from collections.abc import Iterator, Sequence

from pgvac.domain.diagnosis.finding import Finding, about
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.horizon.activity_state import ActivityState
from pgvac.domain.horizon.counter_rates import Counter, rate_of
from pgvac.domain.words import span

_NEAR_SHARE = 0.95
_NEAR_S = 3600


def _why(subject: TableFacts, watch: ActivityState) -> str | None:
    table, reading = subject.table, subject.reading
    if worker := next((b for b in watch.vitals.backends if b.table == table.key and b.vacuum == "forced"), None):
        return f"A vacuum to prevent wraparound is running on it, in pid {worker.pid}."
    ages: tuple[tuple[Counter, str, int | None, float | None], ...] = (
        ("xid", "XID", reading.xid_age(table), subject.option("autovacuum_freeze_max_age")),
        ("multixact", "multixact", reading.multixact_age(table), subject.option("autovacuum_multixact_freeze_max_age")),
        ("multixact", "multixact", reading.multixact_age(table) or None, watch.vitals.multixact_ceiling),
    )
    for counter, name, age, limit in ages:
        if age is None or limit is None:
            continue
        standing, rate = f"Its {name} age is {age:,}, and {limit:,.0f} forces a vacuum", rate_of(watch.marks, counter)
        if age >= _NEAR_SHARE * limit:
            return f"{standing}."
        if rate and limit - age < rate.per_second * _NEAR_S:
            return f"{standing}: in about {span((limit - age) / rate.per_second)}."
    return None


def obstacles(family: Sequence[TableFacts], watch: ActivityState) -> Iterator[Finding]:
    """`family` is the table, its descendants and their TOAST. Nearly due is 95% of the age, or an hour away."""
    for subject in family:
        if subject.table.kind != "partitioned" and (why := _why(subject, watch)):
            yield about(
                subject,
                "before_ddl",
                "critical",
                title=f"A forced vacuum of {subject.label} is running or nearly due",
                evidence=[why],
                consequence="It does not yield, so DDL would wait for its end, and every query behind the DDL.",
                fix="Let it end, or freeze the table first.",
                remedy=f"VACUUM (FREEZE) {subject.sql_name};",
                weight=0,
            )
