from dataclasses import replace

import pytest

from pgvac.domain.diagnosis.freeze_backlog import FreezeEstimate, UnlistedRelations, estimate_freeze
from pgvac.domain.diagnosis.wraparound import STOP_AGE, headline, most_urgent, wraparound_of
from pgvac.domain.horizon.activity import DatabaseAge
from pgvac.domain.runs.estimate.pace import Precedent
from pgvac.domain.tables.tables import TableKey
from tests.support.diagnosis_facts import (
    DATABASE_OID,
    DAY_S,
    KEY,
    MB,
    activity,
    autovacuum_worker,
    capabilities,
    freeze_backlog,
    table,
)

OLD, NEAR_STOP = 250_000_000, STOP_AGE - 5 * DAY_S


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
    # The two share the cost limit.
    assert (freezing.relations, freezing.seconds, freezing.left_seconds) == (1, 200, 1000)


def race(*tables, oldest_first=False, workers=3, **counters):
    """The table named `old` is 5 days from the write stop and takes a minute. Each of the others takes 2 days."""
    estimates = {
        facts.table.key: FreezeEstimate(60, False, 60)
        if facts.table.name == "old"
        else FreezeEstimate(2 * DAY_S, True, 3600, ordinary_seconds=2 * DAY_S)
        for facts in tables
    }
    backlog = replace(freeze_backlog(*tables), estimates=estimates, oldest_first=oldest_first)
    counters = {"xid_age": NEAR_STOP, "xids_per_second": 1, "limits": {"max_workers": workers}} | counters
    return statuses(backlog, **counters)["xid"]


def old_table(**fields):
    return table("old", xid_age=NEAR_STOP, forced=True, **{"oid": 9, "catalog_position": 9} | fields)


def test_a_small_old_table_waits_for_the_younger_ones_before_it_in_pg_class():
    status = race(*old_tables(3), old_table())
    assert (status.freezing.seconds, status.freezing.younger_first) == (pytest.approx(6 * DAY_S, abs=60), 3)
    assert headline(status) == "The server will run out of transaction IDs in 5 days, and freezing needs 6 days"


def test_it_does_not_wait_while_a_worker_is_free():
    status = race(*old_tables(3), old_table(), workers=4)
    assert (status.freezing.oldest_seconds, status.short_of_time) == (60, False)


def test_ordinary_vacuums_keep_the_workers_from_it_too():
    status = race(*(table(oid=oid) for oid in (1, 2, 3)), old_table())
    assert (status.freezing.relations, status.short_of_time) == (1, True)


@pytest.mark.parametrize(
    ("fields", "oldest_first", "younger_first"),
    [({"catalog_position": -1}, False, 0), ({"catalog_position": -1, "kind": "toast"}, False, 3), ({}, True, 0)],
)
def test_the_order_is_that_of_pg_class_with_toast_last_or_from_19_that_of_age(fields, oldest_first, younger_first):
    assert race(*old_tables(3), old_table(**fields), oldest_first=oldest_first).freezing.younger_first == younger_first


def test_the_age_falls_only_when_a_worker_has_no_table_left_even_if_the_oldest_went_first():
    assert race(*old_tables(3), old_table(catalog_position=-1)).short_of_time


@pytest.mark.parametrize("workers_are_there", [False, True])
def test_the_oldest_database_comes_first_but_has_to_wait_for_a_free_worker(workers_are_there):
    others = [table(key=TableKey(6, oid), xid_age=OLD, forced=True) for oid in (1, 2, 3)]
    keys = [facts.table.key for facts in others] if workers_are_there else []
    backlog = replace(
        freeze_backlog(*others, old_table(), freeze_seconds=60), remaining_s=dict.fromkeys(keys, 6 * DAY_S)
    )
    databases = DatabaseAge(DATABASE_OID, "app", True, NEAR_STOP, 0), DatabaseAge(6, "other", True, OLD, 0)
    state = activity(*(autovacuum_worker(table=key) for key in keys), databases=databases, xids_per_second=1)
    assert wraparound_of(state, backlog, ()).runways[0].short_of_time == workers_are_there


def test_a_table_of_unknown_size_is_counted_and_has_no_time():
    wraparound = wraparound_of(activity(), freeze_backlog(table(xid_age=OLD, size_bytes=None)), ())
    assert (wraparound.runways[0].freezing.unmeasured, wraparound.oldest_by_xid[0].freeze_seconds) == (1, None)


def test_unlisted_relations_add_time_by_their_size_and_number():
    unlisted = {DATABASE_OID: UnlistedRelations(1000, 300 * MB)}
    backlog = replace(freeze_backlog(*old_tables(1), freeze_seconds=100), unlisted=unlisted)
    freezing = statuses(backlog)["xid"].freezing
    assert (freezing.relations, freezing.seconds) == (1001, pytest.approx(402))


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
        ({"members": 2**30}, "Freezing is keeping up: the server has used under 1% of its transaction IDs"),
        ({"multixact_age": 5000}, "Freezing is keeping up: the server has used under 1% of its transaction IDs"),
        (
            {"xid_age": STOP_AGE - 9599, "xids_per_second": 1},
            "The server is past the failsafe age: transaction IDs will run out in 2 h 39 min",
        ),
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
