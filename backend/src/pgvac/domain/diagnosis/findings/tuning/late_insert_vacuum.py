"""Finds the tables that are mostly inserted into, and whose insert threshold lets too many new rows go unvacuumed.

Too many is defined by `advice.is_backlog`. There is one finding for each of the tuning plan's groups.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis import advice
from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan import findings

_RULE = "late_insert_vacuum"


def _method(server: ServerFacts) -> str:
    if any(map(advice.scales_by_unfrozen, server.tables[:1])):
        return (
            "Lower the insert threshold, and freeze new rows at their first vacuum."
            " On this version the threshold grows only with the rows that are not frozen."
        )
    return (
        "Use a mostly fixed insert threshold, and freeze new rows at their first vacuum."
        " Before PostgreSQL 18, a scale factor makes the threshold grow with the whole table."
    )


def find(server: ServerFacts) -> Iterator[Finding]:
    for group, step in findings.threshold_backlogs(server, _RULE, "insert_threshold"):
        finding = Finding(
            id=f"{_RULE}-{group.id}",
            rule=_RULE,
            severity="warning",
            title=f"New rows of {group.label} are vacuumed too late",
            evidence=(),
            consequence="Until then, index-only scans must read those rows from the table."
            " A later vacuum also has to freeze them all at once.",
            fix=f"{_method(server)} {step.effect}{findings.budget_first(server)}",
            sql=None,
            screen="simulator" if group.kind == "table" else "tuning",
        )
        yield findings.with_steps(findings.about_group(finding, group, step.tables, step.table_count), [step])
