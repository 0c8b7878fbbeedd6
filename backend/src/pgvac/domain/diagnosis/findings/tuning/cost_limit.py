"""Finds a table whose running or last autovacuum takes ten minutes, and spends 70% of them in the cost-based delay.

The finding ends once the table's settings allow 1.5 times that run's speed, though only the next vacuum gains from it.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.settings.values import decimal_text
from pgvac.domain.vacuum_options import MAX_COST_LIMIT
from pgvac.domain.words import duration

_MIN_DURATION_S, _MIN_ASLEEP_FRACTION = 600, 0.7
_MIN_OBSERVED_S = 3
_MAX_SPEEDUP = 10


def find(server: ServerFacts) -> Iterator[Finding]:
    for facts in server.tunable_tables:
        running = server.running_vacuums.get(facts.table.key)
        run = running if running and running.automatic else facts.last_autovacuum
        if run is None or run.seconds < _MIN_OBSERVED_S or (asleep := run.asleep_fraction or 0) < _MIN_ASLEEP_FRACTION:
            continue
        outlook = run.forecast.outlook if run.forecast and not run.ended_at else None
        total_s = run.seconds + (outlook.remaining.likely if outlook else 0)
        limit, delay_ms = facts.option("autovacuum_vacuum_cost_limit"), facts.option("autovacuum_vacuum_cost_delay")
        if total_s < _MIN_DURATION_S or not limit or not delay_ms:
            continue
        throttle = run.allowance.throttle if run.allowance else None
        if throttle and throttle.delay_ms and limit / delay_ms > 1.5 * throttle.limit / throttle.delay_ms:
            continue
        # The aim is a vacuum that sleeps about as long as it works. What the limit cannot give, the delay does.
        speedup = min(round(asleep / max(1 - asleep, 0.01)), _MAX_SPEEDUP)
        new_limit = min(int(limit * speedup), MAX_COST_LIMIT)
        new_delay_ms = delay_ms * new_limit / (limit * speedup)
        took = "The last autovacuum took" if run.ended_at else "The running autovacuum will take about"
        yield table_finding(
            facts,
            "cost_limit",
            "warning",
            title=f"The autovacuum cost limit is too low for {facts.label}",
            evidence=[
                f"{took} {duration(total_s)}, with {asleep:.0%} of that time spent asleep in the cost-based delay.",
                f"The table's cost limit is {limit:,.0f}, and its cost delay is {delay_ms:g} ms.",
            ],
            consequence="The vacuum occupies an autovacuum worker all that time,"
            " and rows that die meanwhile must wait for the next vacuum.",
            fix=f"If the disks can take it, allow {speedup} times as much work between sleeps."
            f" The next vacuum should then take about {duration(total_s * (1 - asleep + asleep / speedup))}.",
            remedy={
                "autovacuum_vacuum_cost_limit": str(new_limit),
                "autovacuum_vacuum_cost_delay": decimal_text(float(f"{new_delay_ms:.3g}")),
            },
            weight=total_s,
        )
