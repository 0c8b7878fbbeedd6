"""Finds, on a standby, what holds back vacuum on an upstream server that pgvac does not monitor or cannot read.

It fires when the standby passes up a hold that is an hour and 10,000 XIDs old (a day, for the catalogs alone), or whose
XID age is over half of autovacuum_freeze_max_age. A monitored upstream has the finding held_horizon instead.
"""

from collections.abc import Iterator

from pgvac.domain.diagnosis.finding import Finding
from pgvac.domain.diagnosis.server_facts import ServerFacts
from pgvac.domain.horizon.feedback import cost_of_no_feedback
from pgvac.domain.horizon.xmin_horizon import Holder, find_holders, lasting_holders
from pgvac.domain.words import capitalized, duration, plural

_LONG_HOLD_S, _LONG_CATALOG_HOLD_S, _LONG_HOLD_XIDS = 3600, 86_400, 10_000


def _is_harmful(holder: Holder, server: ServerFacts) -> bool:
    long_s = _LONG_CATALOG_HOLD_S if holder.via == "catalog_xmin" else _LONG_HOLD_S
    is_long = server.seconds_since(holder.since) >= long_s and holder.xid_age >= _LONG_HOLD_XIDS
    return is_long or holder.xid_age > server.snapshot.limits.freeze_max_age / 2


def find(server: ServerFacts) -> Iterator[Finding]:
    feedback, status = server.activity.sent_feedback, server.replication and server.replication.sample.standby
    if not (feedback and status) or feedback.upstream:
        return
    holders = lasting_holders(find_holders(server.activity), server.snapshot)
    if (holder := next((holder for holder in holders if _is_harmful(holder, server)), None)) is None:
        return
    for_catalogs, at_least = holder.via == "catalog_xmin", "at least " if holder.since_at_latest else ""
    cost = "" if holder.standby else f" {cost_of_no_feedback('this standby', status, for_catalogs)}"
    scope = "vacuum of the catalogs" if for_catalogs else "vacuum"
    yield Finding(
        id=f"standby_feedback-{holder.id}",
        rule="standby_feedback",
        severity="critical" if holder.xid_age > server.snapshot.limits.freeze_max_age else "warning",
        title=f"{capitalized(holder.label)} holds back {scope} on the primary",
        evidence=(
            f"It has held its xmin for {at_least}{duration(server.seconds_since(holder.since))},"
            f" which is {plural(holder.xid_age, 'transaction')}.",
            "This standby passes that up with hot_standby_feedback. pgvac cannot see the effect upstream.",
        ),
        consequence="The primary cannot remove rows that have died since then, or freeze rows that are newer.",
        fix=holder.fix + cost,
        sql=holder.sql,
        clearances=holder.recommended_clearances,
        screen="blockers",
        weight=holder.xid_age,
    )
