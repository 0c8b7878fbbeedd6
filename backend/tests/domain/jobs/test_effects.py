from dataclasses import replace

import pytest

from pgvac.domain.jobs.effects import effect_of
from pgvac.domain.jobs.jobs import XidAges
from tests.support.values import STEP


def test_what_no_step_reported_is_unknown_and_not_zero():
    effect = effect_of([STEP])
    assert (effect.rows_removed, effect.rows_not_removable, effect.summary, effect.shortfall) == (None,) * 4
    assert effect_of([STEP, replace(STEP, rows_removed=0)]).summary == "It removed no dead rows."


@pytest.mark.parametrize(
    ("removed", "kept", "expected"), [(0, 49, False), (0, 50, True), (900, 100, True), (901, 100, False)]
)
def test_a_vacuum_falls_short_if_a_tenth_of_the_dead_rows_and_at_least_50_stay(removed, kept, expected):
    assert bool(effect_of([replace(STEP, rows_removed=removed, rows_not_removable=kept)]).shortfall) is expected


def test_one_table_that_was_cleaned_does_not_hide_another_that_was_not():
    steps = replace(STEP, rows_removed=10**6), replace(STEP, rows_removed=0, rows_not_removable=500, held_by="pid 7")
    shortfall = effect_of(steps).shortfall
    assert (shortfall.detail[:13], "pid 7" in shortfall.hint) == ("500 dead rows", True)


@pytest.mark.parametrize(
    ("before", "after", "held_by", "expected"),
    [
        (20_000, 10_000, "pid 7", True),
        (20_002, 10_000, "pid 7", False),
        (9999, 9999, "pid 7", False),
        (20_000, 20_000, None, False),
    ],
)
def test_a_freeze_falls_short_if_a_holder_kept_half_of_the_age(before, after, held_by, expected):
    assert bool(effect_of([replace(STEP, xid_ages=XidAges(before, after), held_by=held_by)]).shortfall) is expected
