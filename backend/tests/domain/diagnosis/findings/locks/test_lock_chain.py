import pytest

from pgvac.domain.diagnosis.findings.locks import lock_chain
from pgvac.domain.horizon.activity import WaitingLock
from pgvac.domain.horizon.lock_chains import find_lock_chains
from tests.support.diagnosis_facts import KEY, activity, ago, autovacuum_worker, server, session, severities, table

VACUUM, DDL, READER = 20, 21, 22
ANTI_WRAPAROUND = autovacuum_worker(VACUUM, anti_wraparound=True)


def queued(vacuum=ANTI_WRAPAROUND, waited_s=2, mode="AccessExclusiveLock", reader=False):
    waits = [WaitingLock(DDL, mode, KEY, ago(waited_s), (VACUUM,))]
    if reader:
        waits.append(WaitingLock(READER, "AccessShareLock", KEY, ago(1), (DDL,)))
    return server(table(), activity=activity(vacuum, session(DDL), session(READER), waits=tuple(waits)))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["warning"]),
        ({"waited_s": 1.9}, []),
        ({"reader": True}, ["critical"]),
        (
            {"vacuum": session(VACUUM, state="active", query="VACUUM FULL t", command="rewrite", table=KEY)},
            ["critical"],
        ),
        ({"vacuum": autovacuum_worker(VACUUM), "reader": True}, []),
        ({"vacuum": autovacuum_worker(VACUUM), "reader": True, "waited_s": 10}, ["critical"]),
        ({"mode": "ShareUpdateExclusiveLock", "waited_s": 9.9}, []),
        ({"mode": "ShareUpdateExclusiveLock", "waited_s": 10}, ["warning"]),
    ],
)
def test_a_statement_behind_a_vacuum_must_wait_two_seconds_or_ten_if_little_is_at_stake(changes, expected):
    assert severities(lock_chain, queued(**changes)) == expected


def test_the_fix_cancels_the_waiting_statement_and_not_the_vacuum():
    [finding] = lock_chain.find(queued(reader=True))
    assert [(clearance.action, clearance.pid) for clearance in finding.clearances] == [("cancel", DDL)]
    assert finding.title == "Statements are queued behind the vacuum of public.t"


@pytest.mark.parametrize(
    ("blocker", "waited_s", "queries", "expected"),
    [
        (session(5), 9.9, False, []),
        (session(5), 10, False, ["warning"]),
        (None, 10, False, ["warning"]),
        (session(5, state="active"), 299, False, []),
        (session(5, state="active"), 300, False, ["warning"]),
        (session(5, state="active"), 1.9, True, []),
        (session(5, state="active"), 2, True, ["critical"]),
        (session(5, state="active", query="VACUUM t", command="vacuum"), 299, False, []),
    ],
)
def test_how_long_a_vacuum_may_wait_depends_on_its_blocker_and_the_queue(blocker, waited_s, queries, expected):
    """A blocker of None is a prepared transaction."""
    pid = blocker.pid if blocker else 0
    waits = [WaitingLock(VACUUM, "ShareUpdateExclusiveLock", KEY, ago(waited_s), (pid,))]
    if queries:
        waits.append(WaitingLock(DDL, "AccessExclusiveLock", KEY, ago(1), (pid, VACUUM)))
        waits.append(WaitingLock(READER, "AccessShareLock", KEY, ago(1), (DDL,)))
    sessions = filter(None, (blocker, ANTI_WRAPAROUND, session(DDL), session(READER)))
    assert severities(lock_chain, server(table(), activity=activity(*sessions, waits=tuple(waits)))) == expected


def test_a_waiting_apply_worker_is_not_offered_for_cancelling():
    waits = (WaitingLock(DDL, "AccessExclusiveLock", KEY, ago(5), (VACUUM,)),)
    state = activity(ANTI_WRAPAROUND, session(DDL, type="logical replication apply worker"), waits=waits)
    [chain] = find_lock_chains(state.snapshot)
    assert (chain.cancel, chain.clearances, chain.sql) == ((), (), None)
