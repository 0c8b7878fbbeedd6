"""Finds tables that vacuums keep leaving due, although nothing holds back the xmin horizon.

It fires when two anti-wraparound vacuums froze nothing because of the freezing ages of the table. With no known cause,
it fires after five autovacuum_naptime intervals in which vacuums froze nothing, or left 10,000 dead rows.
"""

from collections.abc import Iterator
from dataclasses import replace

from pgvac.domain.diagnosis.finding import Finding, table_finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts


def _frozen_too_late(server: ServerFacts) -> Iterator[Finding]:
    for _, [facts] in reports.reported(server, causes.FreezesTooLate):
        max_age = facts.table.freeze_max_age or 0
        yield table_finding(
            facts,
            "futile_vacuum",
            "warning",
            title=f"Anti-wraparound vacuums of {facts.label} freeze nothing",
            evidence=[
                f"It has {listing.what_was_left(facts)}.",
                f"Its autovacuum_freeze_max_age starts one at an age of {max_age:,}, but its"
                f" autovacuum_freeze_min_age spares rows under {facts.option('autovacuum_freeze_min_age') or 0:,.0f}.",
            ],
            consequence="Autovacuum scans the table again and again, and does not yield to DDL while it does.",
            fix="Set the table's autovacuum_freeze_min_age to half of its autovacuum_freeze_max_age.",
            remedy={"autovacuum_freeze_min_age": str(max_age // 2)},
            weight=facts.table.size_bytes or 0,
        )


def _unexplained(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.Futile):
        worst = tables[0]
        finding = table_finding(
            worst,
            "futile_vacuum",
            "warning",
            title=f"Vacuums finish but do not clean {listing.subject(tables, affected)}",
            evidence=[f"Vacuum is still due on {worst.label}, which has {listing.what_was_left(worst)}."],
            consequence=reports.UNCLEANED,
            fix=f"Run a VACUUM of {worst.label}, and read its output.",
            remedy=reports.job_on(worst, server, "vacuum"),
            weight=affected.dead_rows,
        )
        yield replace(
            finding,
            id=affected.finding_id,
            ruled_out=(
                "No session, prepared transaction, replication slot or standby holds back the xmin horizon for long.",
                "No storage parameter turns index cleanup off.",
            ),
            missing_evidence="VACUUM (VERBOSE) says how many dead rows it had to keep, its removable cutoff,"
            " and how many lay on pinned pages.",
        )


def find(server: ServerFacts) -> Iterator[Finding]:
    yield from _frozen_too_late(server)
    yield from _unexplained(server)
