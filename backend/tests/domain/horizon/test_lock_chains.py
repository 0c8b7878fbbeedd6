import pytest

from pgvac.domain.horizon.clearances import Clearance
from pgvac.domain.horizon.lock_chains import find_lock_chains, walk_chain
from tests.support.activity import autovacuum, backend, lock_wait, snapshot

EXCLUSIVE, MAINTENANCE = "AccessExclusiveLock", "ShareUpdateExclusiveLock"
VACUUM = backend(1, query="VACUUM t", command="vacuum")
ANTI_WRAPAROUND = autovacuum(1, anti_wraparound=True)


def chains(special_backends, *waits):
    """Any other pid that waits is an ordinary session."""
    backends = {wait.pid: backend(wait.pid) for wait in waits} | {special.pid: special for special in special_backends}
    return find_lock_chains(snapshot(10, *backends.values(), waits=waits))


@pytest.mark.parametrize(
    ("vacuum", "yields", "cancel", "words"),
    [
        (autovacuum(1), True, (), "an autovacuum, which will yield"),
        (ANTI_WRAPAROUND, False, (2,), "an anti-wraparound vacuum, which will not yield"),
        (VACUUM, False, (2,), "a manual vacuum, which will not yield"),
        (backend(1, query="VACUUM FULL t"), False, (1,), "VACUUM FULL, which will not yield"),
        (autovacuum(1, anti_wraparound=True, phase="truncating heap"), True, (), "a vacuum that is truncating"),
    ],
)
def test_what_to_cancel_depends_on_the_kind_of_vacuum(vacuum, yields, cancel, words):
    [chain] = chains([vacuum], lock_wait(2, 1, mode=EXCLUSIVE), lock_wait(3, 2))
    assert (chain.yields, chain.cancel, chain.root.victims) == (yields, cancel, 2)
    assert chain.detail.startswith(f"2 sessions wait behind {words}")
    assert (chain.sql or "").count("pg_cancel_backend") == len(cancel)


@pytest.mark.parametrize(("mode", "cancel"), [(MAINTENANCE, ()), ("ShareLock", (2,))])
def test_a_lone_waiter_is_cancelled_only_if_its_lock_would_block_writes(mode, cancel):
    [chain] = chains([ANTI_WRAPAROUND], lock_wait(2, 1, mode=mode))
    assert chain.cancel == cancel


@pytest.mark.parametrize(
    ("blocker", "clearances", "cancel"),
    [
        (backend(5), (Clearance("cancel", 5),), (5,)),
        (backend(5, state="idle in transaction"), (Clearance("terminate", 5),), ()),
    ],
)
def test_a_session_that_blocks_a_vacuum_is_cancelled_or_ended(blocker, clearances, cancel):
    [chain] = chains([VACUUM, blocker], lock_wait(1, 5, mode=MAINTENANCE))
    assert (chain.detail, chain.yields) == ("A vacuum waits behind pid 5.", None)
    assert (chain.clearances, chain.cancel) == (clearances, cancel)
    assert f"pg_{clearances[0].action}_backend" in chain.sql


def test_a_prepared_transaction_has_no_pid_to_signal():
    [chain] = chains([VACUUM], lock_wait(1, 0, mode=MAINTENANCE), lock_wait(2, 0))
    assert chain.detail == "A vacuum and 1 other session wait behind a prepared transaction."
    assert (chain.root.pid, chain.clearances, chain.sql) == (None, (), None)


def test_a_waiting_vacuum_full_is_cancelled_once_sessions_queue_behind_it():
    backends, rewrite_waits = [backend(5), backend(1, query="VACUUM (FULL) t")], lock_wait(1, 5, mode=EXCLUSIVE)
    assert chains(backends, rewrite_waits)[0].cancel == (5,)
    assert chains(backends, rewrite_waits, lock_wait(2, 1))[0].cancel == (1,)


def test_a_chain_without_a_vacuum_and_a_deadlock_are_left_out():
    assert chains([VACUUM, backend(5)], lock_wait(2, 5)) == []
    assert chains([VACUUM], lock_wait(1, 2), lock_wait(2, 1)) == []


def test_a_session_with_several_blockers_is_counted_once_under_the_vacuum():
    [chain] = chains([autovacuum(8), backend(5)], lock_wait(2, 5, 8))
    assert [(session.pid, session.blocked_by) for session in walk_chain(chain.root)] == [(8, ()), (2, (5, 8))]


def test_a_parallel_workers_wait_counts_as_its_leaders():
    [chain] = chains([VACUUM, backend(2), backend(3, leader_pid=2)], lock_wait(3, 1), lock_wait(4, 2))
    assert [session.pid for session in walk_chain(chain.root)] == [1, 2, 4]


def test_all_blocked_sessions_are_counted_but_only_twenty_are_listed_with_vacuums_first():
    crowd = [lock_wait(pid, 5) for pid in range(100, 130)]
    [chain] = chains([VACUUM, backend(5)], *crowd, lock_wait(200, 129), lock_wait(1, 5, since=9))
    assert (chain.root.victims, len(chain.root.waiters)) == (32, 20)
    assert [waiter.pid for waiter in chain.root.waiters[:3]] == [1, 129, 100]


def test_the_chain_with_the_most_blocked_sessions_comes_first():
    both = chains([autovacuum(1), autovacuum(5)], lock_wait(2, 1), lock_wait(6, 5), lock_wait(7, 5))
    assert [chain.root.pid for chain in both] == [5, 1]
