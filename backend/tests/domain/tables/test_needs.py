"""What a sweep remembers of a table, from one sweep to the next."""

from dataclasses import replace

import pytest

from pgvac.domain.tables.needs import needs_of
from pgvac.domain.tables.tables import MaintenanceCounters, RowCounters
from tests.support.diagnosis_facts import DISABLED, NOW, ago, index, table


def swept(s_ago, dead, *, died=0, inserts=0, hot=0, vacuums=1, vacuumed_s_ago=9000, **changes):
    """A table with a threshold of 1,000 dead rows, as one sweep found it."""
    counters = MaintenanceCounters(None, ago(vacuumed_s_ago), 0, vacuums)
    fields = {"dead_threshold": 1000, "vacuums": counters, "counts": RowCounters(3000, inserts, died, hot)} | changes
    facts = table(dead_rows=dead, **fields)
    return facts.table, replace(facts.reading, at=ago(s_ago))


def needs_after(*sweeps):
    before = needs = previous_at = None
    for current, reading in sweeps:
        before, needs, previous_at = current, needs_of(current, reading, before, needs, previous_at), reading.at
    return needs


@pytest.mark.parametrize(
    "changes", [{"dead": 1000}, {"dead": 5000, "persistence": "temporary"}, {"dead": 5000, "statistics": "standby"}]
)
def test_most_tables_need_nothing(changes):
    assert needs_after(swept(0, **changes)) is None


@pytest.mark.parametrize(
    ("later", "since"),
    [
        (swept(0, 1500), ago(600)),
        (swept(0, 1500, analyzes=MaintenanceCounters(ago(5), None, 1, 0)), ago(600)),
        (swept(0, 1500, vacuums=2, vacuumed_s_ago=5), NOW),
        (swept(0, 1500, hot=700), NOW),
    ],
    ids=["unchanged", "only analyzed", "vacuumed and due again", "pruned near its threshold"],
)
def test_a_wait_for_a_vacuum_lasts_until_one_is_counted(later, since):
    assert needs_after(swept(600, 1500), later).vacuum_since == since


def test_hot_updates_do_not_restart_the_wait_of_a_table_at_twice_its_threshold():
    assert needs_after(swept(600, 2000), swept(0, 2700, hot=700)).vacuum_since == ago(600)


def test_a_wait_starts_when_autovacuum_is_turned_on():
    assert needs_after(swept(600, 50_000, autovacuum_off=DISABLED), swept(0, 50_000)).vacuum_since == NOW


def test_a_vacuum_does_not_end_the_wait_for_an_analyze():
    due = {"changed_rows": 10**6}
    needs = needs_after(swept(600, 1500, **due), swept(0, 0, vacuums=2, vacuumed_s_ago=5, **due))
    assert (needs.vacuum_since, needs.analyze_since) == (None, ago(600))


def test_a_hot_table_that_each_vacuum_cleans_is_not_vacuumed_in_vain():
    """A thousand rows die each second, and each vacuum ends 20 seconds before a sweep."""
    sweeps = [
        swept(s, 20_000, died=1000 * (300 - s), vacuums=6 - s // 60, vacuumed_s_ago=s + 20) for s in range(300, -1, -60)
    ]
    assert needs_after(*sweeps).in_vain is None


@pytest.mark.parametrize(("dead", "certain"), [(121_000, False), (121_001, True)])
def test_a_vacuum_is_certainly_in_vain_once_rows_have_outlived_a_whole_vacuum(dead, certain):
    sweeps = [swept(s, dead, died=1000 * (120 - s), vacuums=3 - s // 60, vacuumed_s_ago=s + 20) for s in (120, 60, 0)]
    in_vain = needs_after(*sweeps).in_vain
    assert (in_vain.since, in_vain.vacuums, in_vain.certain) == (ago(80), 2, certain)


def test_a_vacuum_in_vain_does_not_restart_the_time_since_the_table_became_due():
    needs = needs_after(*(swept(s, 50_000, vacuums=3 - s // 60, vacuumed_s_ago=s + 20) for s in (120, 60, 0)))
    assert (needs.vacuum_since, needs.vacuum_needed_since) == (NOW, ago(80))


def test_inserts_that_were_rolled_back_are_not_taken_for_rows_that_outlived_a_vacuum():
    needs = needs_after(swept(60, 50_000), swept(0, 50_000, inserts=90_000, vacuums=3, vacuumed_s_ago=20))
    assert not needs.in_vain.certain


def test_a_reset_of_the_statistics_forgets_the_vacuums_in_vain():
    left = [swept(120, 50_000, died=50_000, vacuums=7), swept(60, 50_000, died=50_000, vacuums=9, vacuumed_s_ago=70)]
    assert needs_after(*left).in_vain.certain
    assert needs_after(*left, swept(0, 50_000, died=10, vacuums=1, vacuumed_s_ago=5)).in_vain is None


@pytest.mark.parametrize(("xid_age", "in_vain"), [(300_000_000, True), (250_000_000, False)])
def test_an_anti_wraparound_vacuum_is_in_vain_if_the_age_stays(xid_age, in_vain):
    later = swept(0, 0, forced=True, xid_age=xid_age, vacuums=2, vacuumed_s_ago=5)
    assert bool(needs_after(swept(60, 0, forced=True, xid_age=300_000_000), later).in_vain) == in_vain


@pytest.mark.parametrize(("min_age", "too_late"), [("100000", True), ("99999", False)])
def test_a_minimum_age_must_be_below_the_tables_maximum_age(min_age, too_late):
    old = {"forced": True, "xid_age": 100_001, "freeze_max_age": 100_000}
    assert (
        needs_after(swept(0, 0, reloptions={"autovacuum_freeze_min_age": min_age}, **old)).freezes_too_late == too_late
    )


@pytest.mark.parametrize(
    ("changes", "option"),
    [
        ({}, "vacuum_index_cleanup"),
        ({"reloptions": {"vacuum_index_cleanup": "FALSE"}, "kind": "toast"}, "toast.vacuum_index_cleanup"),
        ({"reloptions": {"vacuum_index_cleanup": "auto"}}, None),
        ({"died": 9999}, None),
        ({"died": 1000, "rows": 10}, "vacuum_index_cleanup"),
        ({"died": 999, "rows": 10}, None),
        ({"indexes": ()}, None),
        ({"vacuums": 0}, None),
    ],
)
def test_index_cleanup_matters_on_an_indexed_table_in_which_many_rows_die(changes, option):
    skipping = {"died": 10_000, "indexes": (index(),), "reloptions": {"vacuum_index_cleanup": "off"}}
    needs = needs_after(swept(0, 0, **skipping | changes))
    assert (needs and needs.index_cleanup_option) == option


def test_a_wait_cannot_begin_in_the_future_after_the_clock_was_set_back():
    assert needs_after(swept(-3600, 1500), swept(0, 1600)).vacuum_since == NOW
