from dataclasses import replace

import pytest

from pgvac.domain.replication.endpoints import next_endpoints
from pgvac.domain.replication.relations import relations_of
from pgvac.domain.replication.replication import WalSender
from pgvac.domain.replication.topology import merge_duplicates
from tests.support.activity import replication_sample, slot
from tests.support.topology import NOW_S, instance, links_of, receiver, sender
from tests.support.values import at


def described(*instances):
    """Gives each link as "upstream > downstream", with its evidence in brackets unless it is certain."""
    return sorted(
        f"{link.upstream.server.name} > {link.downstream.server.name}{'' if link.certain else f' ({link.evidence})'}"
        for link in links_of(*instances)
    )


@pytest.mark.parametrize(
    ("walsender", "expected"),
    [
        (sender(1), "p > s"),
        (sender(1, started=2), "p > s"),
        (sender(1, started=2.1), "p > s (name)"),
        (sender(1, started=-2.1), "p > s (name)"),
        (sender(1, application="walreceiver - 10.0.0.1:5000"), "p > s"),
        (sender(1, application="walreceiver2"), "p > s (cluster)"),
        (sender(1, slot="other"), "p > s (cluster)"),
        (sender(1, logical=True), "p > s (cluster)"),
    ],
)
def test_a_connection_is_certain_only_if_its_name_and_its_start_fit(walsender, expected):
    assert described(instance("p", walsender), instance("s", receiver())) == [expected]


@pytest.mark.parametrize(("started", "certain"), [(60, True), (30, True), (62.1, False), (-30, False)])
def test_start_times_may_differ_by_up_to_what_the_clocks_do(started, certain):
    [link] = links_of(instance("p", sender(1, started), clock_ahead_s=60), instance("s", receiver()))
    assert link.certain == certain


@pytest.mark.parametrize(("identifier", "expected"), [("2", []), (None, ["p > s"])])
def test_a_standby_needs_its_upstreams_system_identifier_if_both_are_known(identifier, expected):
    assert described(instance("p", sender(1), system_identifier=identifier), instance("s", receiver())) == expected


@pytest.mark.parametrize(
    ("clone_seen", "expected"),
    [
        ([(0, 900), (6, 950)], ["p > s"]),
        ([(0, 10), (6, 20)], ["p > s"]),
        ([(0, 100), (6, 300)], ["clone > s (connection)", "p > s (connection)"]),
    ],
)
def test_a_clone_with_the_same_slot_and_start_is_ruled_out_only_by_its_wal_position(clone_seen, expected):
    primary = instance("p", sender(1, slot="a", seen=[(0, 100), (6, 300)]))
    clone = instance("clone", sender(1, slot="a", seen=clone_seen))
    assert described(primary, clone, instance("s", receiver(slot="a", seen=[(3, 200)]))) == expected


def test_standbys_with_one_name_get_their_own_walsenders_unless_they_connected_together():
    def sender_pids(gap_s):
        standbys = instance("a", receiver()), instance("b", receiver(gap_s))
        links = links_of(instance("p", sender(1), sender(2, gap_s)), *standbys)
        assert all(link.certain for link in links)
        return [link.sender_pids for link in links]

    assert (sender_pids(5), sender_pids(1)) == ([(1,), (2,)], [(1, 2), (1, 2)])


def test_a_cascade_that_started_together_is_sorted_out_by_elimination():
    servers = instance("p", sender(1)), instance("middle", receiver(), sender(2)), instance("leaf", receiver())
    assert described(*servers) == ["middle > leaf", "p > middle"]


def test_two_standbys_that_fit_one_walsender_are_both_in_doubt():
    servers = instance("p", sender(1)), instance("a", receiver()), instance("b", receiver())
    assert described(*servers) == ["p > a (connection)", "p > b (connection)"]


def test_a_standby_that_cannot_be_read_keeps_its_link_while_its_walsender_lives():
    standby = instance("s", receiver(slot="a"), readable=False)
    assert described(instance("p", sender(1, slot="a")), standby) == ["p > s"]
    assert described(instance("p", slots=["a"]), standby) == ["p > s (name)"]


@pytest.mark.parametrize(
    ("walsenders", "started", "expected"),
    [
        ([], None, ["p > s (name)"]),
        ([], NOW_S - 30, ["p > s (name)"]),
        ([], NOW_S - 31, []),
        ([sender(1, NOW_S - 30, "feed", logical=True)], None, ["p > s (name)"]),
        ([sender(1, NOW_S - 31, "feed", logical=True)], None, []),
        ([sender(1, 5, "feed", logical=True)], 5, ["p > s"]),
    ],
)
def test_a_subscription_fits_a_slot_unless_only_one_of_them_has_long_been_connected(walsenders, started, expected):
    publisher = instance("p", *walsenders, logical_slots=["feed"], system_identifier="2")
    assert described(publisher, instance("s", receiver(started, "feed", subscription="sub"))) == expected


def test_the_clone_of_a_subscriber_does_not_claim_a_slot_that_the_subscriber_is_reading():
    publisher = instance("p", sender(1, NOW_S, "feed", logical=True))
    subscribers = [
        instance(name, receiver(started, "feed", subscription="sub")) for name, started in [("s", NOW_S), ("c", None)]
    ]
    assert described(publisher, *subscribers) == ["p > s"]


def test_a_server_that_is_monitored_twice_is_one_standby_and_is_acted_on_where_that_is_allowed():
    first = instance("a", receiver())
    second = instance("b", receiver(), started_at=first.started_at, allows_actions=True)
    assert described(instance("p", sender(1)), first, second) == ["p > b"]
    assert described(instance("p", sender(1)), first, replace(second, readable=False)) == ["p > a"]


@pytest.mark.parametrize(("count", "relations"), [(5, 20), (6, 0)])
def test_primaries_with_one_system_identifier_are_copies_unless_they_are_many(count, relations):
    instances = merge_duplicates(instance(f"p{number}") for number in range(count))
    assert [relation.role for relation in relations_of(instances, [])] == ["copy"] * relations


def test_endpoints_keep_half_a_minute_of_positions_and_leave_out_synced_slots():
    endpoints = None
    for second in range(100):
        sample = replication_sample(second, 1000, [slot("read", active_pid=1), slot("copy", synced=True)])
        sample = replace(sample, senders=(WalSender(1, "sub", True, at(0), 900, 1 + second),))
        endpoints = next_endpoints(endpoints, sample, at(second))
    [walsender] = endpoints.senders
    assert (walsender.slot_name, endpoints.logical_slots) == ("read", {"read"})
    assert [reading.lowest for reading in walsender.positions] == [71, 76, 81, 86, 91, 96, 100]
