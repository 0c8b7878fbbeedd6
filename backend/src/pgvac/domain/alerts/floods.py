"""Keeps a rule that fires on many tables at once from sending a message about each.

Five of a rule's conditions get an alert each, and the others share one. A condition never loses an alert that it has.
While the shared alert is firing, new conditions join it, so that fixing one table does not raise an alert for the next.
A critical condition joins it only if it is critical too.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from pgvac.domain.alerts.alerts import Alert, AlertCondition, AlertSeverity
from pgvac.domain.diagnosis.diagnosis import UnlistedFindings
from pgvac.domain.words import plural

MAX_ALERTS_PER_RULE = 5
_MAX_TITLES_LISTED = 10


def shared_key(rule: str) -> str:
    return f"more-{rule}"


def _shared_condition(server_id: str, members: Sequence[AlertCondition], unlisted_count: int) -> AlertCondition:
    worst, count = members[0], len(members) + unlisted_count
    titles = [f"{member.title}." for member in members[:_MAX_TITLES_LISTED]]
    others = [f"The Overview has {count - len(titles):,} more."] if count > len(titles) else []
    return AlertCondition(
        key=shared_key(worst.rule),
        rule=worst.rule,
        severity=worst.severity,
        title=f"{plural(count, 'more problem')} of the rule {worst.rule}",
        details=(*titles, *others),
        path=f"/servers/{server_id}/overview",
        advice=all(member.advice for member in members),
        databases=tuple(sorted({database for member in members for database in member.databases})),
        seen_despite=worst.seen_despite,
    )


def limit_floods(
    server_id: str,
    conditions: Sequence[AlertCondition],
    firing: Collection[Alert],
    unlisted: Collection[UnlistedFindings],
) -> list[AlertCondition]:
    """A snoozed condition sends nothing, so it takes up no place."""
    firing_by_key = {alert.key: alert for alert in firing}
    places_taken: Counter[tuple[str, AlertSeverity]] = Counter(
        (alert.rule, alert.severity) for alert in firing if not alert.snoozed and alert.key != shared_key(alert.rule)
    )
    own: list[AlertCondition] = []
    members_by_rule = defaultdict(list)
    for condition in sorted(conditions, key=lambda condition: condition.severity != "critical"):
        place, shared = (condition.rule, condition.severity), firing_by_key.get(shared_key(condition.rule))
        joins_shared = shared is not None and condition.severity in ("warning", shared.severity)
        if condition.snoozed or condition.key in firing_by_key:
            own.append(condition)
        elif joins_shared or places_taken[place] >= MAX_ALERTS_PER_RULE:
            members_by_rule[condition.rule].append(condition)
        else:
            own.append(condition)
            places_taken[place] += 1
    return own + [
        _shared_condition(server_id, members, sum(each.count for each in unlisted if each.rule == rule))
        for rule, members in members_by_rule.items()
    ]
