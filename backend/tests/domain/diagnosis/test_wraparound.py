from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.wraparound import (
    STOP_AGE,
    UnlistedRelations,
    estimate_freeze,
    headline,
    most_urgent,
    wraparound_of,
)
from pgvac.domain.runs.estimate.pace import Precedent
from tests.support.diagnosis_facts import DAY_S, KEY, MB, activity, capabilities, freeze_backlog, table

OLD = 250_000_000


def statuses(backlog=None, **counters):
    wraparound = wraparound_of(activity(**counters), backlog or freeze_backlog(), ())
    return {status.counter: status for status in wraparound.runways}


def old_tables(count):
    return [table(oid=oid, xid_age=OLD, forced=True) for oid in range(1, count + 1)]


@pytest.mark.parametrize(
    ("counter", "field", "used", "before", "after"),
    [
        ("xid", "xid_age", 300_000_001, "routine", "behind"),
        ("xid", "xid_age", 1_600_000_001, "behind", "failsafe"),
        ("xid", "xid_age", 2_144_483_647, "failsafe", "stopped"),
        ("multixact", "multixact_age", 600_000_001, "routine", "behind"),
        ("multixact", "multixact_age", 1_600_000_001, "behind", "failsafe"),
        ("members", "members", 2_576_980_378, "routine", "behind"),
        ("members", "members", 4_294_862_592, "behind", "stopped"),
    ],
)
def test_each_state_begins_at_its_limit(counter, field, used, before, after):
    assert [statuses(**{field: value})[counter].state for value in (used - 1, used)] == [before, after]


@pytest.mark.parametrize(("configured", "in_force"), [(0, 210_000_000), (100, 210_000_000), (210_000_001, 210_000_001)])
def test_the_failsafe_age_is_at_least_105_percent_of_the_maximum_age(configured, in_force):
    milestone = statuses(limits={"failsafe_age": configured})["xid"].milestones[1]
    assert (milestone.name, milestone.limit) == ("failsafe", in_force)


@pytest.mark.parametrize(
    ("rate", "seconds"),
    [(1000, [0, 1_350_000, (STOP_AGE - OLD) / 1000]), (0, [0, None, None]), (None, [0, None, None])],
)
def test_a_milestone_has_a_time_only_while_the_counter_moves(rate, seconds):
    assert [m.seconds for m in statuses(xid_age=OLD, xids_per_second=rate)["xid"].milestones] == seconds


def test_members_that_cannot_be_counted_are_unknown_and_not_zero():
    status = statuses(members=None, xids_per_second=1)["members"]
    assert (status.used, status.state, status.fraction_used, status.left_seconds) == (None, None, None, None)
    assert status.unknown


@pytest.mark.parametrize(
    ("changes", "due"),
    [
        ({"xid_age": 200_000_001}, True),
        ({"xid_age": 200_000_000}, False),
        ({"xid_age": OLD, "persistence": "temporary"}, False),
    ],
)
def test_freezing_is_due_above_the_maximum_age(changes, due):
    assert bool(statuses(freeze_backlog(table(**changes)))["xid"].freezing) == due


@pytest.mark.parametrize(("count", "shared", "seconds"), [(6, True, 600), (6, False, 200), (2, False, 100)])
def test_only_vacuums_that_share_no_cost_limit_gain_from_the_three_workers(count, shared, seconds):
    backlog = freeze_backlog(*old_tables(count), freeze_seconds=100, shares_cost_limit=shared)
    freezing = statuses(backlog)["xid"].freezing
    assert (freezing.relations, freezing.seconds, freezing.bare_seconds) == (count, seconds, count * 10)


def test_a_running_vacuum_counts_with_the_time_that_it_still_needs():
    backlog = replace(freeze_backlog(*old_tables(1), freeze_seconds=100), remaining_s={KEY: 7})
    assert statuses(backlog)["xid"].freezing.seconds == 7


def test_the_relation_with_the_least_time_to_spare_decides():
    backlog = freeze_backlog(table(oid=1, xid_age=STOP_AGE - 1000), table(oid=2, xid_age=OLD), freeze_seconds=100)
    freezing = statuses(backlog, xids_per_second=1)["xid"].freezing
    assert (freezing.relations, freezing.seconds, freezing.left_seconds) == (1, 100, 1000)


def test_unlisted_relations_add_time_by_their_size_and_number():
    backlog = replace(freeze_backlog(*old_tables(1), freeze_seconds=100), unlisted=UnlistedRelations(1000, 300 * MB))
    freezing = statuses(backlog)["xid"].freezing
    assert (freezing.relations, freezing.seconds) == (1001, 402)


def test_the_list_has_due_relations_first_and_few_catalogs_and_no_partitioned_table():
    tables = [
        *(table("catalog", oid=oid, xid_age=9_000_000, system=True) for oid in range(100, 110)),
        *(table("young", oid=oid) for oid in range(200, 230)),
        table("parent", oid=2, xid_age=OLD, kind="partitioned"),
        table("due", xid_age=100_001, reloptions={"autovacuum_freeze_max_age": "100000"}),
    ]
    oldest = wraparound_of(activity(), freeze_backlog(*tables), ()).oldest_by_xid
    assert [relation.table.name for relation in oldest] == ["due"] + ["catalog"] * 5 + ["young"] * 19


@pytest.mark.parametrize(
    ("reloptions", "shared"),
    [({}, True), ({"autovacuum_vacuum_cost_limit": "100"}, False), ({"autovacuum_vacuum_cost_delay": "0"}, False)],
)
def test_a_table_with_its_own_cost_settings_does_not_share_the_limit(reloptions, shared):
    estimate = estimate_freeze(table(reloptions=reloptions), capabilities(), Precedent())
    assert estimate.shares_cost_limit == shared
    assert 0 < estimate.unthrottled_seconds <= estimate.seconds


@pytest.mark.parametrize(
    ("counters", "expected"),
    [
        ({"xids_per_second": 44}, "Freezing is keeping up: the server has used under 1% of its transaction IDs"),
        ({"multixact_age": 430_000_000}, "Freezing is keeping up: the server has used 20% of its multixact IDs"),
        ({"xid_age": 400_000_000, "multixact_age": 500_000_000}, "Freezing is falling behind for transaction IDs"),
        (
            {"xid_age": STOP_AGE - 5 * DAY_S, "xids_per_second": 1, "multixact_age": 700_000_000},
            "The server is past the failsafe age: transaction IDs will run out in 5 days",
        ),
        (
            {"xid_age": 400_000_000, "xids_per_second": 1000, "multixact_age": STOP_AGE},
            "The server has run out of multixact IDs, and refuses to assign more",
        ),
    ],
)
def test_the_headline_is_about_the_most_urgent_counter_and_counts_down_only_at_risk(counters, expected):
    assert headline(most_urgent(wraparound_of(activity(**counters), freeze_backlog(), ()))) == expected
