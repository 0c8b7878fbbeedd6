"""The rules failing_subscription, blocked_apply and standby_feedback, and which rules a standby has."""

from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings import findings_of
from pgvac.domain.diagnosis.findings.replication import blocked_apply, failing_subscription, standby_feedback
from pgvac.domain.horizon.activity import WaitingLock
from pgvac.domain.horizon.standby_holds import SentFeedback
from pgvac.domain.replication.replication import SubscriptionWorker
from pgvac.domain.replication.topology import ServerRef
from tests.support.activity import replication_after, replication_sample, slot, subscription
from tests.support.diagnosis_facts import DAY_S, KEY, activity, ago, server, session, severities, table
from tests.support.topology import STREAMING

APPLY, BLOCKER = 30, 31


def running(**changes):
    return subscription(leader_pid=APPLY, **changes)


@pytest.mark.parametrize(
    ("samples", "title"),
    [
        ({0: running(apply_errors=80), 5: running(apply_errors=80)}, None),
        ({0: running(), 5: running(apply_errors=1)}, None),
        ({0: running(), 5: running(apply_errors=1), 10: running(apply_errors=2)}, "keeps failing"),
        ({0: running(), 5: running(apply_errors=2), 19: running(apply_errors=2)}, "keeps failing"),
        ({0: running(), 5: running(apply_errors=2), 20: running(apply_errors=2)}, None),
        ({0: running(), 5: running(sync_errors=2)}, "keeps failing to copy a table"),
        ({0: subscription(apply_errors=80), 1.9: subscription(apply_errors=80)}, None),
        ({0: subscription(apply_errors=80), 2: subscription(apply_errors=80)}, "has no apply worker"),
        ({0: subscription(apply_errors=None), 299: subscription(apply_errors=None)}, None),
        ({0: subscription(apply_errors=None), 300: subscription(apply_errors=None)}, "has no apply worker"),
        ({0: subscription(enabled=False, apply_errors=1), 300: subscription(enabled=False, apply_errors=1)}, None),
        ({0: subscription(enabled=False, disables_on_error=True)}, None),
        ({0: subscription(enabled=False, disables_on_error=True, apply_errors=1)}, "is disabled, and has had an error"),
    ],
)
def test_a_subscription_is_failing_while_errors_follow_each_other_or_no_worker_lasts(samples, title):
    state = replication_after(*(replication_sample(time, subscriptions=[each]) for time, each in samples.items()))
    titles = [finding.title for finding in failing_subscription.find(server(replication=state))]
    assert titles == ([f"Subscription sub {title}"] if title else [])


def blocked(*waits, blocker=None, workers=()):
    state = replication_after(replication_sample(subscriptions=[subscription(*workers, leader_pid=APPLY)]))
    sessions = activity(blocker or session(BLOCKER), waits=waits)
    return list(blocked_apply.find(server(table(), activity=sessions, replication=state)))


def wait(pid, blocker_pid, seconds=10):
    return WaitingLock(pid, "RowExclusiveLock", KEY, ago(seconds), (blocker_pid,))


def test_apply_is_blocked_after_ten_seconds():
    assert [len(blocked(wait(APPLY, BLOCKER, seconds))) for seconds in (9.9, 10)] == [0, 1]


@pytest.mark.parametrize(
    ("blocker", "actions"),
    [
        (session(BLOCKER), ["terminate"]),
        (session(BLOCKER, state="active"), ["cancel"]),
        (session(BLOCKER, state="active", type="autovacuum worker"), []),
    ],
)
def test_the_head_of_the_queue_is_blamed_and_not_a_statement_that_waits_too(blocker, actions):
    [finding] = blocked(wait(APPLY, 40), wait(40, BLOCKER), blocker=blocker)
    assert finding.title.endswith(f"behind pid {BLOCKER}")
    assert [(clearance.action, clearance.pid) for clearance in finding.clearances] == [(a, BLOCKER) for a in actions]


def test_a_deadlock_and_a_wait_for_the_subscriptions_own_worker_are_no_finding():
    assert blocked(wait(APPLY, 40), wait(40, APPLY)) == []
    assert blocked(wait(APPLY, 40), workers=[SubscriptionWorker(40, "streaming", "applying")]) == []


def standby(*backends, feedback=None, slots=()):
    state = activity(*backends)
    state = replace(state, snapshot=replace(state.snapshot, standby=True), sent_feedback=feedback)
    sample = replace(replication_sample(slots=slots), standby=STREAMING)
    return server(activity=state, replication=replication_after(sample))


@pytest.mark.parametrize(
    ("seconds", "xid_age", "feedback", "expected"),
    [
        (3600, 10_000, SentFeedback(None), ["warning"]),
        (3599, 10_000, SentFeedback(None), []),
        (3600, 9999, SentFeedback(None), []),
        (10, 100_000_001, SentFeedback(None), ["warning"]),
        (10, 200_000_001, SentFeedback(None), ["critical"]),
        (3600, 10_000, None, []),
        (3600, 10_000, SentFeedback(ServerRef("1", "first")), []),
    ],
)
def test_a_standby_reports_an_old_hold_that_it_passes_to_an_unmonitored_server(seconds, xid_age, feedback, expected):
    facts = standby(session(xid_age=xid_age, seconds=seconds), feedback=feedback)
    assert severities(standby_feedback, facts) == expected


@pytest.mark.parametrize(("synced", "rules"), [(False, ["abandoned_slot"]), (True, [])])
def test_a_standby_reports_its_own_slots_but_not_its_copies_of_failover_slots(synced, rules):
    facts = standby(slots=[slot(position=1, inactive_since=ago(DAY_S), synced=synced)])
    assert [finding.rule for finding in findings_of(facts)] == rules
