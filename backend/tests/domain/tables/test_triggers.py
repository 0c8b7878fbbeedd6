import pytest

from pgvac.domain.tables.triggers import Trigger, TriggerProgress, Triggers, thresholds

DEFAULTS = {
    "autovacuum_vacuum_threshold": 50,
    "autovacuum_vacuum_scale_factor": 0.25,
    "autovacuum_vacuum_insert_threshold": 1000,
    "autovacuum_vacuum_insert_scale_factor": 0.5,
    "autovacuum_analyze_threshold": 70,
    "autovacuum_analyze_scale_factor": 0.125,
}


def thresholds_of(reltuples=8000, pages=100, frozen_pages=None, **options):
    return thresholds((DEFAULTS | options).get, reltuples, pages, frozen_pages)


def test_each_threshold_is_its_base_plus_a_fraction_of_the_rows():
    assert thresholds_of() == (2050, 5000, 1070)


def test_a_table_that_was_never_measured_counts_as_empty():
    assert thresholds_of(reltuples=-1) == (50, 1000, 70)


@pytest.mark.parametrize(("max_threshold", "expected"), [(2049, 2049), (2051, 2050), (0, 0), (-1, 2050)])
def test_the_max_threshold_caps_the_dead_row_threshold_unless_it_is_negative(max_threshold, expected):
    assert thresholds_of(autovacuum_vacuum_max_threshold=max_threshold) == (expected, 5000, 1070)


@pytest.mark.parametrize(("base", "expected"), [(0, 4000), (-1, None)])
def test_a_negative_base_turns_the_insert_trigger_off(base, expected):
    assert thresholds_of(autovacuum_vacuum_insert_threshold=base)[1] == expected


@pytest.mark.parametrize(
    ("pages", "frozen_pages", "expected"), [(100, 0, 5000), (100, 75, 2000), (100, 500, 1000), (0, 5, 5000)]
)
def test_frozen_pages_lower_only_the_insert_threshold(pages, frozen_pages, expected):
    assert thresholds_of(pages=pages, frozen_pages=frozen_pages) == (2050, expected, 1070)


def test_thresholds_are_rounded_to_single_precision_as_on_the_server():
    exact = {"autovacuum_vacuum_threshold": 0, "autovacuum_vacuum_scale_factor": 1}
    assert thresholds_of(reltuples=2**24 + 1, **exact)[0] == 2**24


@pytest.mark.parametrize(
    ("value", "threshold", "due"),
    [
        (50, 50.0, False),
        (51, 50.0, True),
        (51, 50.9, True),
        (2**24 + 1, 2.0**24, False),
        (2**24 + 2, 2.0**24, True),
        (None, 50.0, False),
        (51, None, False),
    ],
)
def test_a_trigger_is_due_only_above_its_threshold(value, threshold, due):
    assert Trigger(value, threshold).due is due


def test_progress_lists_the_nearest_trigger_first_and_omits_one_that_is_off():
    triggers = Triggers(vacuum=Trigger(25, 100.0), insert=Trigger(900, None), analyze=Trigger(3, 0.5))
    assert triggers.progress() == [
        TriggerProgress("analyze", value=3, threshold=0, fraction=3, exceeded=True),
        TriggerProgress("vacuum", value=25, threshold=100, fraction=0.25, exceeded=False),
    ]
    assert triggers.nearest_fraction == 3


def test_progress_puts_an_exceeded_trigger_before_one_that_is_only_at_its_threshold():
    triggers = Triggers(vacuum=Trigger(50, 50.0), insert=Trigger(1, 0.0), analyze=Trigger(None, 50.0))
    assert [(entry.name, entry.exceeded) for entry in triggers.progress()] == [("insert", True), ("vacuum", False)]
