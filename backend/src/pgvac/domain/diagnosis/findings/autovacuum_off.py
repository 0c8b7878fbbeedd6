"""Autovacuum is off for the server, or for a table that is far enough past its threshold to matter."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, ServerFacts, about, alter_system
from pgvac.domain.diagnosis.verdicts import why_due


def find(facts: ServerFacts) -> Iterator[Finding]:
    settings = facts.subjects[0].reading.settings if facts.subjects else {}
    counting = "track_counts" not in settings or settings["track_counts"].text == "on"
    if off := ["autovacuum"] * (not facts.found.autovacuum) + ["track_counts"] * (not counting):
        remedy = alter_system(**dict.fromkeys(off, "on"))
        yield Finding(
            id="autovacuum_off",
            rule="autovacuum_off",
            severity="critical",
            title="Autovacuum is off on this server",
            evidence=tuple(f"{name} is off." for name in off),
            consequence="Dead rows stay and statistics go stale, until wraparound forces every table at once.",
            fix="Turn it on.",
            sql=remedy.sql,
            settings=remedy.values,
        )
        return
    for subject in facts.subjects:
        table = subject.table
        rows = max((t.value or 0 for t in (table.triggers.vacuum, table.triggers.insert) if t.due), default=0)
        inherited = table.kind == "toast" and not table.reloptions
        if subject.alterable and table.autovacuum_off and rows >= MANY_ROWS and not table.forced:
            yield about(
                subject,
                "autovacuum_off",
                "warning",
                title=f"Autovacuum is off for {subject.label}",
                evidence=["autovacuum_enabled is false.", f"It would be due: {why_due(subject)}."],
                consequence="It gets no vacuum until its age forces one.",
                fix="Turn it on again. If it was in the way, throttle it instead.",
                remedy={"autovacuum_enabled": None},
                on_table=inherited,
                weight=rows,
            )
