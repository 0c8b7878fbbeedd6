import pytest

from pgvac.domain.words import duration, plural, size, time_left

DAY_S = 86_400


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "1 s"),
        (119, "119 s"),
        (120, "2 min"),
        (7199, "120 min"),
        (7200, "2 h"),
        (3 * DAY_S - 1, "72 h"),
        (3 * DAY_S, "3 days"),
        (729 * DAY_S, "729 days"),
        (730 * DAY_S, "2 years"),
    ],
)
def test_a_duration_has_one_unit(seconds, text):
    assert duration(seconds) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.9, "under 1 s"),
        (119.9, "119 s"),
        (7199, "119 min"),
        (7259, "2 h"),
        (2 * 3600 + 39 * 60 + 59, "2 h 39 min"),
        (3 * DAY_S - 1, "71 h 59 min"),
        (5 * DAY_S - 1, "4 days"),
        (1094 * DAY_S, "2 years"),
    ],
)
def test_the_time_to_a_deadline_is_never_rounded_up(seconds, text):
    assert time_left(seconds) == text


@pytest.mark.parametrize(
    ("size_bytes", "text"), [(64 << 10, "64 kB"), (1 << 20, "1.0 MB"), (10 << 20, "10 MB"), (3 << 29, "1.5 GB")]
)
def test_a_size_has_a_decimal_only_under_ten(size_bytes, text):
    assert size(size_bytes) == text


def test_only_one_is_singular():
    assert [plural(number, "index", "indexes") for number in (0, 1, 1200)] == ["0 indexes", "1 index", "1,200 indexes"]
