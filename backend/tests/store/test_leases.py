import pytest

from pgvac.domain.runs.history_buffer import HistoryCursor
from pgvac.domain.servers.servers import Server, ServerStatus
from pgvac.store.db import leases
from pgvac.store.jobs import jobs
from pgvac.store.runs import records, runs
from pgvac.store.servers import servers
from tests.support.values import START, job


def test_a_lease_passes_on_only_when_it_expires_and_fences_the_old_owner(do, lease):
    do(jobs.add, job("j"))
    assert do(leases.renew, "second", 60) == []
    assert do(leases.renew, "first", -1) == [lease]
    [taken] = do(leases.renew, "second", 60)
    assert taken.fence > lease.fence
    assert do(leases.renew, "first", 60) == []
    for write in (
        (servers.set_status, lease, ServerStatus(START, None, None)),
        (runs.save, lease, []),
        (records.save, lease, [], [], HistoryCursor(START, 0, 0, START)),
        (jobs.claim, lease, 9, START),
    ):
        with pytest.raises(leases.LeaseLost):
            do(*write)
    assert do(jobs.claim, taken, 9, START).id == "j"
    assert do(jobs.orphans, lease, []) == []


def add_servers(do, count):
    for n in range(count):
        do(servers.add, Server(f"s{n}", "s", "here", "added", "sealed", None, False, None))


def renew_and_count(do, *owners):
    return [len(do(leases.renew, owner, 60)) for owner in owners]


def test_consoles_divide_the_servers_and_take_over_those_of_one_that_is_gone(do):
    add_servers(do, 9)
    assert renew_and_count(do, "a", "b", "c") == [9, 0, 0]
    assert renew_and_count(do, "a", "b", "c") == [3, 3, 3]
    do(leases.renew, "c", -1)
    assert renew_and_count(do, "a", "b") == [5, 4]
    do(leases.release, "b")
    assert renew_and_count(do, "a") == [9]


def test_a_server_is_not_given_up_during_a_job_or_a_change_and_is_fenced_once_it_is(do, lease):
    add_servers(do, 1)
    do(jobs.add, job("j"))
    do(jobs.claim, lease, 1, START)
    [other] = set(do(leases.renew, "first", 60)) - {lease}
    assert renew_and_count(do, "second") == [0]
    assert set(do(leases.renew, "first", 60, ["s0"])) == {lease, other}
    assert do(leases.renew, "first", 60) == [lease]
    with pytest.raises(leases.LeaseLost):
        do(jobs.claim, other, 1, START)
