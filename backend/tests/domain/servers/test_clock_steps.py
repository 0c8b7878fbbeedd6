from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.servers.clock_steps import ClockReading, step_between, times_moved_before

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def after(seconds):
    return NOW + timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("shown_s", "asked_s", "answered_s", "step_s"),
    [
        (1, 1, 1, 0),
        (-44, 1, 1, -45),
        (3601, 1, 1, 3600),
        (1, 1, 30, 0),  # The answer was slow,
        (30, 1, 30, 0),  # or the question was.
        (86_420, 86_400, 86_400, 0),  # A day's drift.
    ],
)
def test_a_step_is_told_from_a_slow_answer(shown_s, asked_s, answered_s, step_s):
    step = step_between(ClockReading(NOW, 0, 0), ClockReading(after(shown_s), asked_s, answered_s))
    assert step.total_seconds() == step_s


@given(st.sets(st.integers(-10_000, 10_000)))
def test_what_is_moved_out_of_the_future_keeps_its_order(milliseconds):
    times = [after(ms / 1000) for ms in sorted(milliseconds, reverse=True)]
    moved = list(times_moved_before(times, NOW))
    placed = [NOW, *moved, *times[len(moved) :]]
    assert placed == sorted(set(placed), reverse=True)


def test_a_clock_that_was_ahead_only_for_a_while_moves_nothing_from_before():
    times = [after(3600), after(3300), after(-301), after(-900)]
    assert list(times_moved_before(times, NOW)) == [after(-0.001), after(-150.001)]
