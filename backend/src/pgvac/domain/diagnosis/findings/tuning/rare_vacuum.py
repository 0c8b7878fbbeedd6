"""Finds the tables in which too many dead rows gather, with one finding for each of the tuning plan's groups.

Too many is defined by `advice.is_backlog`. If the threshold lets them gather, the fix is the plan's step. If they come
in one batch that passes the threshold at once, no threshold helps, and the finding only names the batch.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.tuning_plan import findings
from pgvac.domain.diagnosis.tuning_plan.symptoms import uncleanable_ids
from pgvac.domain.words import size

_RULE = "rare_vacuum"


def _high_thresholds(server: ServerFacts) -> Iterator[Finding]:
    for group, step in findings.threshold_backlogs(server, _RULE, "dead_row_threshold"):
        finding = Finding(
            id=f"{_RULE}-{group.id}",
            rule=_RULE,
            severity="warning",
            title=f"Autovacuum runs too rarely on {group.label}",
            evidence=(),
            consequence=f"Between vacuums, about {size(sum(table.backlog_bytes for table in step.tables))}"
            " cannot be reused, and scans still have to read it.",
            fix=f"Lower the threshold. {step.effect}{findings.budget_first(server)}",
            sql=None,
            screen="simulator" if group.kind == "table" else "tuning",
        )
        yield findings.with_steps(findings.about_group(finding, group, step.tables, step.table_count), [step])


def _batches(server: ServerFacts, taken_ids: set[str]) -> Iterator[Finding]:
    uncleanable = uncleanable_ids(server)
    for batched in server.plan.batches if server.plan else ():
        still_blamed = findings.cleanable(batched.tables, batched.table_count, uncleanable)
        for group, tables, table_count in findings.split_by_snoozes(server, _RULE, batched.group, *still_blamed):
            finding_id = f"{_RULE}-{group.id}"
            finding = Finding(
                id=f"{finding_id}-batch" if finding_id in taken_ids else finding_id,
                rule=_RULE,
                severity="advice",
                title=f"A batch left many dead rows at once in {group.label}",
                evidence=(),
                consequence=f"Those rows took about {size(sum(table.backlog_bytes for table in tables))}."
                " Vacuum makes that space reusable, but the table stays as large.",
                fix="A lower threshold would change nothing, since no vacuum can come between the batch's rows."
                " If the batch recurs, split it into transactions of a few percent of the table,"
                " and pause or run VACUUM between them.",
                sql=None,
            )
            yield findings.about_group(finding, group, tables, table_count)


def find(server: ServerFacts) -> Iterator[Finding]:
    high_thresholds = list(_high_thresholds(server))
    yield from high_thresholds
    yield from _batches(server, {finding.id for finding in high_thresholds})
