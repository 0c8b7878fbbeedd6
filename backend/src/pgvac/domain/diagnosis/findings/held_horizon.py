"""Something has held the horizon for five rounds of autovacuum, and it shows.

It shows when a vacuum has left many dead rows behind, or the hold is an hour old (a day for the catalogs alone),
or half the age that forces a vacuum. Feedback that moves along with its standby never gets that old.
Only the oldest in each database is named.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import MANY_ROWS, Finding, ServerFacts
from pgvac.domain.diagnosis.verdicts import holder_in_the_way
from pgvac.domain.horizon import xmin_horizon
from pgvac.domain.words import plural, span

_LONG_S, _LONG_FOR_CATALOGS_S = 3600, 86_400


def find(facts: ServerFacts) -> Iterator[Finding]:
    vitals = facts.watch.vitals
    forced_age = vitals.limits.freeze_max_age
    dirty = [(s, holder_in_the_way(s, facts.watch)) for s in facts.subjects if (s.table.dead_rows or 0) >= MANY_ROWS]
    holders = [*xmin_horizon.holders_of(facts.watch), *xmin_horizon.deferral([], facts.watch)]
    lasting, named = xmin_horizon.lasting(holders, vitals), set[int | None]()
    for holder in lasting:
        held_s, catalogs = facts.since(holder.since), holder.via == "catalog_xmin"
        if not catalogs and named & {None, holder.database_oid}:
            continue
        in_vain = [subject for subject, culprit in dirty if culprit and culprit.id == holder.id]
        long = held_s >= (_LONG_FOR_CATALOGS_S if catalogs else _LONG_S) and holder.xid_age >= MANY_ROWS
        old = holder.xid_age > max(forced_age / 2, 10**6)
        if not (old or long or (in_vain and held_s >= vitals.patience_s)):
            continue
        named |= set() if catalogs else {holder.database_oid}
        where = (
            "the catalogs" if catalogs else f"database {holder.database}" if holder.database_oid else "every database"
        )
        held = "at least " * holder.since_at_latest + span(held_s)
        state = f" It is {holder.state}." if holder.state else ""
        evidence = [f"It has done so for {held} and {plural(holder.xid_age, 'transaction')}.{state}"]
        if in_vain:
            worst = max(in_vain, key=lambda subject: subject.table.dead_rows or 0)
            elsewhere = f" in database {worst.database}" * (worst.database != holder.database)
            evidence.append(f"After a vacuum, {worst.label}{elsewhere} still has {worst.table.dead_rows:,} dead rows.")
        scope = holder.database_oid
        if younger := sum(
            h is not holder and (not scope or h.database_oid == scope) for h in lasting if int(h.xid) >= int(holder.xid)
        ):
            evidence.append(f"{plural(younger, 'other holds', 'others hold')} it too, for less long.")
        # Dropping a slot that has a known consumer is left to the Blockers screen.
        wanted = holder.kind == "replication_slot" and any(s.name == holder.name and s.consumer for s in vitals.slots)
        yield Finding(
            id=f"held_horizon-{holder.id}",
            rule="held_horizon",
            severity="critical" if holder.xid_age > forced_age else "warning",
            title=f"{holder.label[0].upper()}{holder.label[1:]} holds back vacuum in {where}",
            evidence=tuple(evidence),
            consequence="No row that has died since can be removed, and no newer one frozen. Tables swell and age.",
            fix=holder.fix,
            sql=holder.sql,
            clearances=() if wanted else holder.clearances,
            database=holder.database if holder.kind == "prepared_transaction" else None,
            weight=holder.xid_age,
        )
