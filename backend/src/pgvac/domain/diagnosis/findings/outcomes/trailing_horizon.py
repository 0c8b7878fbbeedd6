"""Finds that the xmin horizon keeps moving but never catches up, so that vacuums leave their tables due.

It fires when the horizon has been one autovacuum_naptime behind for five such intervals, and repeated vacuums have
left 10,000 dead rows in all. Overlapping readers do this, and so does the feedback of a busy standby.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.outcomes import causes, listing, reports
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.words import duration, plural


def _evidence(cause: causes.HorizonTrailing, server: ServerFacts) -> Iterator[str]:
    trail, oldest = cause.trail, cause.holders[0]
    yield f"It is now behind {oldest.label}, by {plural(oldest.xid_age, 'transaction')}."
    if others := [holder.label for holder in cause.holders[1:4]]:
        yield f"Next in line: {', '.join(others)}."
    if (watched_s := server.seconds_since(trail.since)) >= server.persistent_after_s:
        low, high = duration(trail.min_lag_s), duration(trail.max_lag_s)
        lag = low if low == high else f"between {low} and {high}"
        behind = f", in turn behind {', '.join(trail.labels)}" if len(trail.labels) > 1 else ""
        yield f"For the last {duration(watched_s)} it has trailed by {lag}{behind}."


def find(server: ServerFacts) -> Iterator[Finding]:
    for affected, tables in reports.reported(server, causes.HorizonTrailing):
        cause, oldest = affected.cause, affected.cause.holders[0]
        scope = f"database {oldest.database}" if oldest.database_oid else "every database"
        if oldest.kind == "session":
            fix = (
                "Shorten these transactions, leave gaps between them, or run them in another database."
                " Ending one does not help, because the next takes its place."
            )
        else:
            fix = oldest.fix
        yield Finding(
            id=affected.finding_id,
            rule="trailing_horizon",
            severity="warning",
            title=f"The xmin horizon of {scope} trails by {duration(server.seconds_since(oldest.since))}",
            evidence=(*_evidence(cause, server), f"So {tables[0].label} has {listing.what_was_left(tables[0])}."),
            consequence="Every vacuum has to keep the rows that died within that time, and every scan has to pass them."
            " More vacuums do not help.",
            fix=fix,
            sql=oldest.sql if oldest.kind == "setting" else None,
            screen="blockers",
            weight=affected.dead_rows,
        )
