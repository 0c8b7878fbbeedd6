"""What is wrong with a server, most urgent first. A rule is one file, with a pure `find`."""

from typing import get_args

from pgvac.domain.diagnosis.finding import Finding, ServerFacts, Severity
from pgvac.domain.diagnosis.findings import (
    abandoned_slot,
    autovacuum_off,
    blocked_by_truncation,
    cost_limit,
    held_horizon,
    lagging_slot,
    late_expiry,
    late_insert_vacuum,
    lock_chain,
    parallel_workers,
    rare_vacuum,
    repeated_passes,
    repeatedly_cancelled,
    slots_saturated,
    stale_statistics,
    unindexed_replica,
    unused_index,
    wraparound,
)

MOST_OF_A_RULE = 20
# Within a severity, this is the order of the findings.
_RULES = (
    wraparound,
    lock_chain,
    held_horizon,
    abandoned_slot,
    lagging_slot,
    unindexed_replica,
    late_expiry,
    autovacuum_off,
    repeatedly_cancelled,
    slots_saturated,
    cost_limit,
    repeated_passes,
    rare_vacuum,
    late_insert_vacuum,
    blocked_by_truncation,
    stale_statistics,
    parallel_workers,
    unused_index,
)


def findings_of(facts: ServerFacts, snoozed: frozenset[str] = frozenset()) -> list[Finding]:
    """A standby vacuums nothing, and its ages are its primary's. It may still have a change from its time as one."""
    found: list[Finding] = []
    for rule in (late_expiry,) if facts.watch.vitals.standby else _RULES:
        ranked = sorted(rule.find(facts), key=lambda finding: -finding.weight)
        found += [finding for finding in ranked if finding.id not in snoozed][:MOST_OF_A_RULE]
        found += [finding for finding in ranked if finding.id in snoozed]
    return sorted(found, key=lambda finding: get_args(Severity).index(finding.severity))
