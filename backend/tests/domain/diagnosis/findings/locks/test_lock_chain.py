import pytest

from pgvac.domain.diagnosis.findings.locks import lock_chain
from pgvac.domain.horizon.activity import WaitingLock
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
        ({"mode": "ShareUpdateExclusiveLock"}, []),
    ],
)
def test_a_statement_must_wait_two_seconds_behind_a_vacuum_that_does_not_yield(changes, expected):
    assert severities(lock_chain, queued(**changes)) == expected


def test_the_fix_cancels_the_waiting_statement_and_not_the_vacuum():
    [finding] = lock_chain.find(queued(reader=True))
    assert [(clearance.action, clearance.pid) for clearance in finding.clearances] == [("cancel", DDL)]
    assert finding.title == "Statements are queued behind the vacuum of public.t"
