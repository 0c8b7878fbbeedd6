from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.jobs.jobs import Step
from pgvac.domain.jobs.windows import Schedule, check_schedule, due_openings, fit_steps, threshold_fraction
from pgvac.domain.problems import Invalid
from pgvac.domain.tables.tables import TableRef
from pgvac.domain.tables.triggers import Trigger
from tests.support.values import START, STEP, at, sweep_at, table


def openings(cron, zone, since, days=3):
    """Returns the openings as the loop finds them, checking every seven minutes and remembering only the last."""
    schedule, opened = Schedule(cron, zone, 30), []
    start = datetime.fromisoformat(since).replace(tzinfo=UTC)
    for tick in range(days * 24 * 60 // 7):
        opened += due_openings(schedule, opened[-1] if opened else start, start + timedelta(minutes=7 * tick))
    return [f"{at:%d %H:%M}" for at in opened]


@pytest.mark.parametrize(
    ("cron", "zone", "since", "in_utc"),
    [
        ("30 2 * * *", "Europe/Berlin", "2027-03-27", ["27 01:30", "28 01:00", "29 00:30"]),
        ("30 2 * * *", "Europe/Berlin", "2027-10-30", ["30 00:30", "31 00:30", "01 01:30"]),
        ("30 2 * * *", "America/New_York", "2027-03-13", ["13 07:30", "14 07:00", "15 06:30"]),
        ("30 1 * * *", "America/New_York", "2027-11-06", ["06 05:30", "07 05:30", "08 06:30"]),
        ("0 22 * * *", "Europe/Berlin", "2027-10-29", ["29 20:00", "30 20:00", "31 21:00"]),
        ("15 2 * * *", "Australia/Lord_Howe", "2027-10-01", ["01 15:45", "02 15:30", "03 15:15"]),
    ],
)
def test_a_daily_window_opens_once_a_day_across_a_change_of_the_clocks(cron, zone, since, in_utc):
    assert openings(cron, zone, since) == in_utc


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_an_hourly_window_neither_skips_nor_doubles_an_hour(day):
    assert openings("30 * * * *", "Europe/Berlin", day, days=1) == [f"{day[-2:]} {hour:02}:30" for hour in range(24)]


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
def test_a_windows_length_is_elapsed_time(day):
    schedule = Schedule("0 23 * * *", "Europe/Berlin", 360)
    opens_at = next(schedule.openings_after(datetime.fromisoformat(day).replace(tzinfo=UTC)))
    assert schedule.closes_at(opens_at).timestamp() - opens_at.timestamp() == 6 * 3600


def test_a_window_made_in_the_repeated_hour_does_not_open_in_the_past():
    made_at = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)
    assert next(Schedule("30 2 * * *", "Europe/Berlin", 30).openings_after(made_at)) > made_at


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (Schedule("0 2 * * *", "../etc/passwd", 1), "not a time zone"),
        (Schedule("0 0 2 * * *", "UTC", 1), "five fields"),
        (Schedule("61 2 * * *", "UTC", 1), "cannot be read"),
        (Schedule("0 * * * *", "UTC", 61), "still open"),
    ],
)
def test_a_bad_schedule_is_explained(schedule, words):
    with pytest.raises(Invalid, match=words):
        check_schedule(schedule, datetime(2027, 1, 1, tzinfo=UTC))


def test_a_table_that_does_not_fit_makes_room_for_shorter_ones():
    steps = [
        Step(position=0, table=TableRef("1-1", "s", name), database="d", sql="", predicted_seconds=seconds)
        for name, seconds in {"huge": 200, "a": 60, "b": 40, "c": 20}.items()
    ]
    taken, left_out = fit_steps(steps, 100, 100)
    assert [step.table.name for step in taken] == ["a", "c"]
    assert [(candidate.table.name, "whole window" in candidate.why) for candidate in left_out] == [
        ("huge", True),
        ("b", False),
    ]


def test_a_window_may_stay_open_until_it_opens_again_despite_a_change_of_the_clocks():
    check_schedule(Schedule("0 12 * * *", "Europe/Berlin", 24 * 60), datetime(2027, 3, 1, tzinfo=UTC))
    with pytest.raises(Invalid) as refusal:
        check_schedule(Schedule("0 12 * * *", "Europe/Berlin", 24 * 60 + 1), datetime(2027, 3, 1, tzinfo=UTC))
    assert refusal.value.field == ("minutes",)


def test_only_the_latest_twenty_missed_openings_are_due():
    due = due_openings(Schedule("* * * * *", "UTC", 1), START, at(3600))
    assert (len(due), due[-1]) == (20, at(3600))


@pytest.mark.parametrize(("seconds", "fits"), [(89.9, True), (90, False)])
def test_a_tenth_of_the_window_is_kept_in_reserve(seconds, fits):
    taken, _ = fit_steps([replace(STEP, predicted_seconds=seconds)], 100, 100)
    assert bool(taken) == fits


def with_trigger(name, value):
    plain = table(1, "t")
    return replace(plain, triggers=replace(plain.triggers, **{name: Trigger(value, 100.0)}))


@pytest.mark.parametrize(
    ("criterion", "main", "toast", "fraction"),
    [
        ("dead_rows", with_trigger("vacuum", 30), None, 0.3),
        ("dead_rows", with_trigger("vacuum", 30), with_trigger("vacuum", 80), 0.8),
        ("dead_rows", with_trigger("analyze", 30), None, 0),
        ("stale_statistics", with_trigger("analyze", 30), with_trigger("analyze", 80), 0.3),
        ("stale_statistics", table(1, "t", kind="partitioned", rows=450, analyzed_rows=500), None, 0.5),
        (
            "age",
            table(1, "t", frozen_xid=90, freeze_max_age=100),
            table(2, "t", frozen_xid=40, freeze_max_age=100),
            0.6,
        ),
        ("age", table(1, "t"), None, 0),
    ],
)
def test_a_tables_need_is_the_fraction_of_its_autovacuum_threshold(criterion, main, toast, fraction):
    assert threshold_fraction(criterion, main, toast, sweep_at(0, 1, next_xid=100).reading) == fraction
