import pytest

from pgvac.domain.changes.outside_changes import outside_changes
from pgvac.domain.tables.history import Figures
from tests.support.changes import change, settings_change
from tests.support.values import at


def history(*reloptions):
    """Returns readings at seconds 1000, 2000 and so on."""
    return [(at(1000 * n), Figures(reloptions=options)) for n, options in enumerate(reloptions, 1)]


def test_each_difference_between_two_readings_is_listed_newest_first():
    listed = outside_changes(history(None, {"x": "1"}, {"x": "1"}, {}), [])
    assert [(entry.seen_at, entry.before, entry.after) for entry in listed] == [
        (at(4000), {"x": "1"}, {"x": None}),
        (at(2000), {"x": None}, {"x": "1"}),
    ]


@pytest.mark.parametrize(("second", "outside_count"), [(939, 1), (940, 0), (2060, 0), (2061, 1)])
def test_pgvacs_change_explains_a_difference_only_within_a_minute_of_the_readings(second, outside_count):
    assert len(outside_changes(history({}, {"x": "1"}), [change(second, {"x": None}, {"x": "1"})])) == outside_count


def test_another_value_or_a_server_setting_of_the_same_name_explains_nothing():
    made = [change(1500, {}, {"x": "1", "y": "2"}), settings_change(1500, {}, {"z": "1"})]
    [outside] = outside_changes(history({}, {"x": "1", "y": "1", "z": "1"}), made)
    assert outside.after == {"y": "1", "z": "1"}
