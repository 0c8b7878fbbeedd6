from datetime import UTC, datetime, timedelta

import pytest

from pgvac.domain.jobs.jobs import Step
from pgvac.domain.jobs.windows import Schedule, check_schedule, due, fit
from pgvac.domain.problems import Invalid
from pgvac.domain.tables.tables import TableRef


def openings(cron, zone, since, days=3):
    """As the scheduler finds them, looking every seven minutes and remembering only the last."""
    schedule, found = Schedule(cron, zone, 30), []
    start = datetime.fromisoformat(since).replace(tzinfo=UTC)
    for tick in range(days * 24 * 60 // 7):
        found += due(schedule, found[-1] if found else start, start + timedelta(minutes=7 * tick))
    return [f"{at:%d %H:%M}" for at in found]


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
def test_it_opens_once_a_day_across_a_change_of_the_clocks(cron, zone, since, in_utc):
    assert openings(cron, zone, since) == in_utc


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_an_hourly_one_neither_skips_nor_doubles_an_hour(day):
    assert openings("30 * * * *", "Europe/Berlin", day, days=1) == [f"{day[-2:]} {hour:02}:30" for hour in range(24)]


@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30"])
def test_its_length_is_elapsed_time(day):
    schedule = Schedule("0 23 * * *", "Europe/Berlin", 360)
    opens_at = next(schedule.after(datetime.fromisoformat(day).replace(tzinfo=UTC)))
    assert schedule.closes_at(opens_at).timestamp() - opens_at.timestamp() == 6 * 3600


def test_a_window_made_in_the_repeated_hour_does_not_open_in_the_past():
    made_at = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)
    assert next(Schedule("30 2 * * *", "Europe/Berlin", 30).after(made_at)) > made_at


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (Schedule("0 2 * * *", "../etc/passwd", 1), "no time zone"),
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
    taken, left_out = fit(steps, 100, 100)
    assert [step.table.name for step in taken] == ["a", "c"]
    assert [(one.table.name, "whole window" in one.why) for one in left_out] == [("huge", True), ("b", False)]
