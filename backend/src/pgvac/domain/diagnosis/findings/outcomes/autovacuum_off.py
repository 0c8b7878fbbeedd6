"""Finds that autovacuum is off for the server, or for a table that is due and has 10,000 rows to vacuum."""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, SettingsFix, table_finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.diagnosis.verdicts import why_due


def _required_settings_that_are_off(server: ServerFacts) -> list[str]:
    names = [] if server.capabilities.autovacuum else ["autovacuum"]
    track_counts = server.tables[0].reading.settings.get("track_counts") if server.tables else None
    return [*names, "track_counts"] if track_counts and track_counts.text != "on" else names


def find(server: ServerFacts) -> Iterator[Finding]:
    if names := _required_settings_that_are_off(server):
        remedy = SettingsFix(dict.fromkeys(names, "on"))
        yield Finding(
            id="autovacuum_off",
            rule="autovacuum_off",
            severity="critical",
            title="Autovacuum is off on this server",
            evidence=tuple(f"The setting {name} is off." for name in names),
            consequence="Dead rows are not removed and planner statistics go stale,"
            " until every table needs an anti-wraparound vacuum at once.",
            fix=f"Turn {' and '.join(names)} on.",
            sql=remedy.sql,
            settings=remedy.values,
        )
        return
    for facts in server.tables:
        table = facts.table
        triggers = (table.triggers.vacuum, table.triggers.insert)
        due_rows = max((trigger.value or 0 for trigger in triggers if trigger.due), default=0)
        if facts.alterable and table.autovacuum_off and due_rows >= MANY_ROWS and not table.forced:
            yield table_finding(
                facts,
                "autovacuum_off",
                "warning",
                title=f"Autovacuum is off for {facts.label}",
                evidence=[
                    "The table's storage parameter autovacuum_enabled is false.",
                    f"Otherwise it would be due for a vacuum: {why_due(facts)}.",
                ],
                consequence="Autovacuum skips the table until it needs an anti-wraparound vacuum.",
                fix="Turn autovacuum on again for the table. If it caused too much load, lower its cost limit instead.",
                remedy={"autovacuum_enabled": None},
                # A TOAST relation with no options of its own has inherited this one, so it is reset on the table.
                toast_prefix=bool(table.reloptions),
                weight=due_rows,
            )
