"""A table's running or last autovacuum takes ten minutes or more, and sleeps through 70% of them.

It is cured once the table's budget has been raised by half, though only its next vacuum shows that.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, ServerFacts, about
from pgvac.domain.words import span

_LONG_S, _ASLEEP = 600, 0.7
_WATCHED_S = 3


def find(facts: ServerFacts) -> Iterator[Finding]:
    for subject in facts.tunable:
        run = facts.running.get(subject.table.key)
        run = run if run and run.automatic else subject.last_autovacuum
        if run is None or run.seconds < _WATCHED_S or (asleep := run.asleep_share or 0) < _ASLEEP:
            continue
        outlook = run.forecast.outlook if run.forecast and not run.ended_at else None
        total_s = run.seconds + (outlook.remaining.likely if outlook else 0)
        limit, delay_ms = subject.option("autovacuum_vacuum_cost_limit"), subject.option("autovacuum_vacuum_cost_delay")
        if total_s < _LONG_S or not limit or not delay_ms:
            continue
        had = run.allowance.throttle if run.allowance else None
        if had and had.delay_ms and limit / delay_ms > 1.5 * had.limit / had.delay_ms:
            continue
        # So that it sleeps about as long as it works, and at most ten times faster in one step.
        faster = min(max(round(asleep / max(1 - asleep, 0.01)), 2), 10)
        new_limit = min(int(limit * faster), 10_000)
        new_delay_ms = delay_ms * new_limit / (limit * faster)
        which = "Its last autovacuum took" if run.ended_at else "Its autovacuum will take about"
        yield about(
            subject,
            "cost_limit",
            "warning",
            title=f"The cost limit is too low for {subject.label}",
            evidence=[
                f"{which} {span(total_s)}, {asleep:.0%} of it asleep.",
                f"It sleeps {delay_ms:g} ms after every {limit:,.0f} units of work.",
            ],
            consequence="It keeps a slot all that time, and rows that die meanwhile wait for the next one.",
            fix=f"Give it {faster} times the budget, if the disks can take it:"
            f" about {span(total_s * (1 - asleep + asleep / faster))}. That counts from its next vacuum.",
            remedy={
                "autovacuum_vacuum_cost_limit": str(new_limit),
                "autovacuum_vacuum_cost_delay": f"{new_delay_ms:.3g}",
            },
            weight=total_s,
        )
