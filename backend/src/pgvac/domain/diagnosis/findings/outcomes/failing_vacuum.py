"""Finds tables whose vacuums end in an error, or keep ending unfinished on a server that does not say why.

It fires after two such autovacuums, or after one if the table has waited for five autovacuum_naptime intervals.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from pgvac.domain import statements
from pgvac.domain.diagnosis.finding import Finding, JobFix, table_finding
from pgvac.domain.diagnosis.outcomes import causes, errors, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.table_facts import TableFacts
from pgvac.domain.quoting import sql_name
from pgvac.domain.runs.runs import Run

_FILE_NUMBER = re.compile(r"(?:base|pg_tblspc|global)(?:/[^/\s]+)*/(\d+)")


def _is_in_an_index(error: str, failed: Run, facts: TableFacts) -> bool:
    """A relation's file is named after its OID until it is first rewritten."""
    file_numbers = {int(number) for number in _FILE_NUMBER.findall(error)}
    is_named = any(f'"{index.name}"' in error or index.oid in file_numbers for index in facts.table.indexes)
    return is_named or "SQLSTATE XX002" in error or "indexes" in failed.progress.phase


def _advice(cause: causes.Failing, facts: TableFacts, server: ServerFacts) -> tuple[str, JobFix | str]:
    vacuum = reports.job_on(facts, server, "vacuum")
    if not (cause.error and cause.failed and cause.failed.record):
        return f"Run a VACUUM of {facts.label}. It either cleans the table or shows the error.", vacuum
    if not errors.is_damage(cause.failed.record):
        return f"Remove the cause of the error, and then run a VACUUM of {facts.label}.", vacuum
    check = "Check the storage, and the other relations with amcheck."
    if _is_in_an_index(cause.error, cause.failed, facts):
        fix, table = f"An index is damaged. Rebuild the indexes of {facts.label}. {check}", facts.table
        if table.system or table.kind == "toast":
            # A job leaves these alone, and a catalog's index cannot be rebuilt concurrently.
            names = (sql_name(table.schema, index.name) for index in table.indexes)
            return fix, statements.script([statements.reindex(name, concurrently=not table.system) for name in names])
        return fix, JobFix("reindex", cancel_autovacuum=True)
    repair = "If that is an index, rebuild it. If it is the table, take a file-level copy before any repair."
    return f"A page is damaged. The error's context, in the log or from a VACUUM, says where. {repair} {check}", vacuum


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.Failing):
        cause, worst, subject = affected.cause, tables[0], listing.subject(tables, affected)
        if cause.command != "vacuum":
            continue
        fix, remedy = _advice(cause, worst, server)
        finding = table_finding(
            worst,
            "failing_vacuum",
            "critical",
            title=f"Vacuum of {subject} fails"
            if cause.error
            else f"Autovacuum of {subject} never finishes, and may be failing",
            evidence=reports.failure_evidence(cause, worst, server),
            consequence=reports.UNCLEANED,
            fix=fix,
            remedy=remedy,
            weight=affected.dead_rows,
        )
        yield reports.with_failure_unknown(replace(finding, id=affected.finding_id), cause)
