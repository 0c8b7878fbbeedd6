from dataclasses import replace
from datetime import timedelta

import pytest

from pgvac.domain.alerts.alerts import Alert, AlertCondition, Silence
from pgvac.domain.alerts.debounce import debounce
from pgvac.domain.alerts.floods import limit_floods
from pgvac.domain.diagnosis.diagnosis import UnlistedFindings
from pgvac.domain.problems import Reason
from tests.support.values import at


def alert_of(condition):
    return Alert(
        **vars(condition), id="a", server_id="s", server_name="s", started_at=at(0), ended_at=None, silenced=False
    )


HELD = AlertCondition(key="k", rule="held_horizon", severity="warning", title="t", details=(), path="/")
HELD_ALERT = alert_of(HELD)
ERROR = Reason("It failed.", "Fix it.")
CONDITIONS = {"w": [HELD], "c": [replace(HELD, severity="critical", title="worse")]}


def alerts_over_time(timeline):
    """Each character is a second in which the condition is a warning, critical, absent (.) or hidden (?)."""
    changing_since, firing = {}, []
    for second, character in enumerate(timeline):
        hidden = [alert.key for alert in firing if character == "?"]
        conditions = CONDITIONS.get(character, [])
        debounced = debounce(conditions, hidden, firing, changing_since, at(second), timedelta(seconds=2))
        changing_since = debounced.changing_since
        firing = [] if debounced.ended_keys else [*map(alert_of, debounced.firing)] or firing
        yield firing[0] if firing else None


@pytest.mark.parametrize(
    ("timeline", "severities"),
    [
        pytest.param("ww.www..w....", "-----wwwwww--", id="a flicker neither starts nor ends an alert"),
        pytest.param("w???www????...", "------wwwwwww-", id="nor does a condition that is hidden"),
        pytest.param("wwwccwww", "--wwwwww", id="a brief worsening pages nobody"),
        pytest.param("wwwcccwwcwww", "--wwwccccccw", id="each change of severity has to last"),
        pytest.param("ccc???...", "--cccccc-", id="a hidden alert stays critical"),
        pytest.param("wwccc", "--wwc", id="an alert starts with the severity that has lasted"),
        pytest.param("cccww...", "--cccww-", id="the end of a critical spell does not wait for the alert's end"),
    ],
)
def test_a_change_must_last_for_the_delay(timeline, severities):
    assert "".join(alert.severity[0] if alert else "-" for alert in alerts_over_time(timeline)) == severities


def test_an_alert_keeps_its_words_until_its_new_severity_has_lasted():
    assert [alert.title for alert in alerts_over_time("wwwccc") if alert] == ["t", "t", "t", "worse"]


def numbered(count, start=0, **changes):
    return [replace(HELD, key=f"k{number}", **changes) for number in range(start, start + count)]


def keys(conditions):
    return {condition.key for condition in conditions}


def test_five_conditions_of_a_rule_alert_singly_and_the_rest_together():
    assert limit_floods("s", numbered(5), [], []) == numbered(5)
    *own, shared = limit_floods("s", numbered(20), [], [UnlistedFindings("held_horizon", "warning", 100)])
    assert (own, shared.title) == (numbered(5), "115 more problems of the rule held_horizon")
    assert shared.details[-1] == "The Overview has 105 more."


def test_fixing_or_reordering_a_flood_raises_no_new_alert():
    firing = [*map(alert_of, limit_floods("s", numbered(8), [], []))]
    assert keys(limit_floods("s", numbered(8)[::-1], firing, [])) == keys(firing)
    assert keys(limit_floods("s", numbered(3, start=5), firing[-1:], [])) == {"more-held_horizon"}


def test_a_flood_of_warnings_hides_no_critical_condition_and_snoozed_ones_take_no_place():
    firing = [*map(alert_of, limit_floods("s", numbered(8), [], []))]
    assert "k9" in keys(limit_floods("s", numbered(8) + numbered(1, start=9, severity="critical"), firing, []))
    assert len(limit_floods("s", numbered(9, snoozed=True) + numbered(5, start=9), [], [])) == 14


@pytest.mark.parametrize(
    ("server_id", "rule", "covers"),
    [(None, None, True), ("s", "lock_chain", True), ("other", None, False), (None, "wraparound", False)],
)
def test_a_silence_covers_its_server_and_its_rule(server_id, rule, covers):
    assert Silence("q", server_id, rule, "why", at(9), "ada").covers("s", "lock_chain") == covers
