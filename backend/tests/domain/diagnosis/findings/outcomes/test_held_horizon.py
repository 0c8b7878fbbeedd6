from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.findings.outcomes import held_horizon
from pgvac.domain.horizon.counter_rates import CounterReading
from pgvac.domain.replication.consumers import SlotConsumer
from tests.support.activity import slot
from tests.support.diagnosis_facts import (
    DAY_S,
    NEXT_XID,
    PERSISTENT_S,
    activity,
    ago,
    server,
    session,
    severities,
    table,
)


def held_by_slot(seconds, *, xmin=None, catalog_xmin=None, consumer=None):
    consumers = {"feed": consumer} if consumer else {}
    state = activity(slots=(slot("feed", xmin=xmin, catalog_xmin=catalog_xmin),), slot_consumers=consumers)
    # A slot has no start time, so its hold dates from the first reading in which the counter had passed its XID.
    return server(
        activity=replace(
            state, counter_readings=(CounterReading(ago(seconds), NEXT_XID, 1, 0), *state.counter_readings)
        )
    )


@pytest.mark.parametrize(
    ("seconds", "xid_age", "expected"),
    [
        (3600, 10_000, ["warning"]),
        (3599, 10_000, []),
        (3600, 9999, []),
        (10, 100_000_000, []),
        (10, 100_000_001, ["warning"]),
        (1, 100_000_001, ["warning"]),
        (10, 200_000_000, ["warning"]),
        (10, 200_000_001, ["critical"]),
    ],
)
def test_a_hold_must_be_an_hour_long_or_half_of_the_maximum_age(seconds, xid_age, expected):
    assert severities(held_horizon, server(activity=activity(session(xid_age=xid_age, seconds=seconds)))) == expected


@pytest.mark.parametrize(("xid_age", "fires"), [(1_000_000, False), (1_000_001, True)])
def test_with_a_low_maximum_age_a_short_hold_must_still_be_a_million_xids_old(xid_age, fires):
    state = activity(session(xid_age=xid_age, seconds=10), limits={"freeze_max_age": 100_000})
    assert bool(severities(held_horizon, server(activity=state))) == fires


@pytest.mark.parametrize(
    ("seconds", "dead_rows", "vacuumed_s_ago", "fires"),
    [
        (PERSISTENT_S, 10_000, 1, True),
        (PERSISTENT_S - 1, 10_000, 1, False),
        (PERSISTENT_S, 9999, 1, False),
        (PERSISTENT_S, 10_000, PERSISTENT_S + 1, False),
    ],
)
def test_a_shorter_hold_counts_if_a_vacuum_during_it_left_10_000_dead_rows(seconds, dead_rows, vacuumed_s_ago, fires):
    uncleaned = table(dead_rows=dead_rows, dead_threshold=50, vacuumed_s_ago=vacuumed_s_ago)
    facts = server(uncleaned, activity=activity(session(xid_age=5, seconds=seconds)))
    evidence = [finding.evidence[1] for finding in held_horizon.find(facts)]
    assert evidence == (
        ["So public.t still has 10,000 dead rows beside 1,000,000 live ones after a vacuum."] if fires else []
    )


@pytest.mark.parametrize(("seconds", "fires"), [(DAY_S, True), (DAY_S - 1, False)])
def test_a_hold_on_the_catalogs_alone_must_be_a_day_long(seconds, fires):
    assert bool(severities(held_horizon, held_by_slot(seconds, catalog_xmin=NEXT_XID - 10_000))) == fires


def test_only_the_oldest_holder_in_each_database_is_reported():
    sessions = [
        session(1, xid_age=30_000, seconds=4000),
        session(2, xid_age=20_000, seconds=4000),
        session(3, xid_age=10_000, seconds=4000, database_oid=6, database="other"),
    ]
    first, second = held_horizon.find(server(activity=activity(*sessions)))
    assert [first.clearances[0].pid, second.clearances[0].pid] == [1, 3]
    assert first.evidence[-1].startswith("1 other holder is")
    assert (second.title.endswith("in database other"), len(second.evidence)) == (True, 1)


@pytest.mark.parametrize(("consumer", "actions"), [(None, ["drop_slot"]), (SlotConsumer("s", "standby b", "", ""), [])])
def test_dropping_a_slot_is_offered_only_if_it_has_no_known_consumer(consumer, actions):
    [finding] = held_horizon.find(held_by_slot(3600, xmin=NEXT_XID - 10_000, consumer=consumer))
    assert finding.title.endswith("in every database")
    assert [clearance.action for clearance in finding.clearances] == actions
