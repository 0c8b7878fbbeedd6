"""Runs the estimator on the recorded samples of real vacuums."""

import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import traces
from bench.estimates import estimates_of
from pgvac.domain.runs.estimate import forecast
from pgvac.domain.runs.estimate.accuracy import accuracy_of, score_of
from pgvac.domain.runs.estimate.effort import heap_effort
from pgvac.domain.runs.estimate.forecast import MAX_KEPT_ESTIMATES, Estimate, predict
from pgvac.domain.runs.estimate.index_effort import index_pass
from pgvac.domain.runs.estimate.inputs import IndexInputs, inputs_for
from pgvac.domain.runs.estimate.outlook import Remaining
from pgvac.domain.runs.estimate.pace import Precedent, precedent_from, with_relative_costs
from pgvac.domain.runs.progress import VacuumProcess
from pgvac.domain.runs.waits import SampleInterval
from tests.support.values import progress

TRACES = traces.load(Path(__file__).parents[2] / "traces")


@pytest.mark.parametrize(("flavour", "max_errors"), [("patched", (0.2, 0.1)), ("stock", (0.3, 0.2))])
def test_the_estimates_are_near_the_truth(flavour, max_errors):
    accuracy = accuracy_of(score_of(estimates_of(t), t.seconds) for t in TRACES if t.name.startswith(flavour))
    assert accuracy.runs >= 5
    assert all(error.median_error <= limit for error, limit in zip(accuracy.errors, max_errors, strict=False))
    assert accuracy.inside_share >= 0.8
    assert accuracy.median_width < 0.5


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace.name)
def test_progress_never_falls_and_an_earlier_run_predicts_the_next(trace):
    *_, last = runs = list(trace.replay())
    fractions = [run.forecast.share for run in runs]
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1
    assert 0.85 < fractions[-1] < 1
    assert MAX_KEPT_ESTIMATES / 3 <= len(last.forecast.kept) <= MAX_KEPT_ESTIMATES + 1
    if trace.job or trace.automatic:
        outlook = predict(trace.inputs(), precedent_from([last.forecast.reusable_evidence], same_table=True))
        assert outlook.remaining.likely == pytest.approx(trace.seconds, rel=0.35)


def test_a_run_whose_cost_delay_is_unknown_still_shows_how_its_stages_compare():
    [trace] = (trace for trace in TRACES if trace.name.startswith("stock-1-0-small2-session"))
    *_, last = trace.replay()
    precedent = with_relative_costs(Precedent(), [last.forecast.evidence])
    slow_indexes = replace(
        precedent,
        relative_log_units=precedent.relative_log_units | {"indexes": precedent.relative_log_units["indexes"] + 1},
    )
    true, longer = (
        next(run for run in trace.replay(each) if run.seconds > 2).forecast.kept[-1]
        for each in (precedent, slow_indexes)
    )
    assert true.elapsed_seconds + true.remaining_seconds.likely == pytest.approx(trace.seconds, rel=0.15)
    assert longer.remaining_seconds.likely > 1.3 * true.remaining_seconds.likely


def test_a_first_sample_taken_at_the_very_start_does_not_make_the_scan_look_skipped():
    [trace] = (trace for trace in TRACES if trace.name.startswith("stock-1-2-large3"))
    runs = list(trace.replay())
    assert runs[0].seconds < 0.05
    assert [run.forecast.position.skipped for run in runs[:5]] == [0] * 5
    assert all(run.forecast.outlook.passes for run in runs)


def test_accuracy_is_judged_by_the_predicted_total():
    results = [Estimate(25, Remaining(80, 95, 110), 0.2), Estimate(50, Remaining(30, 45, 60), 0.5)]
    accuracy = accuracy_of([score_of(results, 100), score_of(results, 9), score_of([], 100)])
    assert [error.median_error for error in accuracy.errors] == [pytest.approx(0.2), pytest.approx(0.05), None]
    assert (accuracy.runs, accuracy.inside_share, accuracy.median_width) == (1, 0.5, 0.3)


sizes = st.sampled_from([0, 1, 7, 5000, 10**9])
indexes = st.lists(st.tuples(st.sampled_from(["btree", "brin", "gin"]), sizes), max_size=3)
phases = st.sampled_from(["scanning heap", "vacuuming indexes", "vacuuming heap", "cleaning up indexes"])
counters = st.fixed_dictionaries(
    dict.fromkeys(["heap_blocks_scanned", "heap_blocks_vacuumed", "dead_items"], sizes)
    | dict.fromkeys(["index_passes", "indexes_processed"], st.integers(0, 4))
)
steps = st.tuples(phases, counters, st.integers(0, 2), st.sampled_from([0, 0.1, 0.25, 0.4]))


@settings(max_examples=300)
@given(st.sampled_from(TRACES), sizes, sizes, st.none() | sizes, indexes, st.lists(steps, max_size=6))
def test_any_table_and_any_counters_give_a_sound_estimate(trace, pages, rows, dead_rows, indexes, steps):
    indexes = tuple(IndexInputs(oid, *index) for oid, index in enumerate(indexes))
    inputs = replace(trace.inputs(), pages=pages, rows=rows, dead_rows=dead_rows, indexes=indexes)
    results = [forecast.Forecast(outlook=predict(inputs, Precedent()))]
    for number, (phase, counted, workers, asleep_s) in enumerate(steps):
        sample = progress(VacuumProcess(1, phase), *[VacuumProcess(2, phase)] * workers)
        sample = replace(sample, counters=replace(sample.counters, heap_blocks_total=pages, **counted))
        interval = SampleInterval(1, asleep_s, {"work": 0.25})
        results.append(forecast.update_forecast(results[-1], inputs, Precedent(), sample, (), number / 4, interval, 1))
    for remaining in (each.outlook.remaining for each in results):
        assert 0 <= remaining.low <= remaining.likely <= remaining.high < math.inf
    assert all(before.share <= after.share < 1 for before, after in pairwise(results))


@pytest.mark.parametrize(
    ("flavour", "automatic", "gain"), [("stock", False, 4), ("patched", False, 4), ("patched", True, 1)]
)
def test_workers_shorten_the_predicted_sleep_only_in_a_manual_vacuums_index_passes(flavour, automatic, gain):
    trace = next(trace for trace in TRACES if trace.name.startswith(flavour))
    inputs = inputs_for(trace.table, trace.reading, trace.capabilities, automatic=automatic)
    equal_indexes = tuple(IndexInputs(oid, "hash", 1000) for oid in range(4))
    alone, parallel = (replace(inputs, indexes=equal_indexes, index_workers=n, heap_workers=n) for n in (0, 3))
    assert index_pass(alone, 10_000, 0).units == pytest.approx(index_pass(parallel, 10_000, 0).units * gain)
    assert heap_effort(alone, "scan", 1000, 10_000).units == heap_effort(parallel, "scan", 1000, 10_000).units
