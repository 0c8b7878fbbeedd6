from dataclasses import replace
from datetime import timedelta

import pytest

from pgvac.domain.diagnosis.tuning_plan.applications import PreviewedPlan, first_outcome, measured_outcome
from pgvac.domain.diagnosis.tuning_plan.facts import WorkerTime
from pgvac.domain.diagnosis.tuning_plan.figures import Promise
from pgvac.domain.diagnosis.tuning_plan.plan import PlanFigure
from tests.support.diagnosis_facts import NOW, with_unknowns
from tests.support.plan_facts import workload

PEAK = Promise(PlanFigure("peak_dead_rows", "Peak", None, 9000, 3000), ("a", "b"), shows_after_s=100)


def previewed(*promises, **fields):
    plain = with_unknowns(PreviewedPlan, promises=promises, changes_per_second=40, table_ids=("a", "b"))
    return replace(plain, **{"awaited_settings": {}} | fields)


def outcome(plan, seconds, workloads=None, worker_times=(), **earlier):
    first = replace(first_outcome(plan, NOW), **earlier)
    return measured_outcome(plan, first, NOW + timedelta(seconds=seconds), workloads or {}, worker_times)


@pytest.mark.parametrize(
    ("seconds", "peak", "as_predicted"),
    [(100, 2250, True), (100, 2251, False), (100, 1000, True), (100, 999, False), (99, 1500, None)],
)
def test_a_figure_is_judged_by_a_factor_of_one_and_a_half_once_it_has_had_time(seconds, peak, as_predicted):
    result = outcome(previewed(PEAK), seconds, dict.fromkeys("ab", workload(30, peak_dead_rows=peak)))
    [figure] = result.figures
    assert (figure.actual, figure.as_predicted) == (2 * peak, as_predicted)
    assert result.churn_ratio == (None if as_predicted is None else 1.5)


def test_a_table_that_no_vacuum_has_reached_keeps_the_peak_from_being_judged():
    [figure] = outcome(previewed(PEAK), 100, {"a": workload(peak_dead_rows=3000), "b": workload()}).figures
    assert figure.as_predicted is None


@pytest.mark.parametrize(("still_running", "actual"), [(True, None), (False, 30)])
def test_the_running_vacuums_have_ended_when_the_last_of_them_has(still_running, actual):
    promise = Promise(PlanFigure("running_vacuums_seconds", "Time", None, 900, 25), ("a", "b"), 25)
    now_s = NOW.timestamp()
    times = [
        WorkerTime("a", "vacuum", now_s + 10, 50),
        WorkerTime("b", "vacuum", now_s + 30, 50, still_running),
        WorkerTime("a", "vacuum", now_s + 60, 5),
    ]
    assert outcome(previewed(promise), 60, worker_times=times).figures[0].actual == actual


@pytest.mark.parametrize(("awaiting", "predicted"), [(True, 3000), (False, 1000)])
def test_the_prediction_for_the_whole_plan_holds_once_the_awaited_settings_are_in_force(awaiting, predicted):
    later = replace(PEAK, figure=replace(PEAK.figure, with_plan=1000))
    plan = previewed(PEAK, awaited_settings={"autovacuum_max_workers": "4"}, later_promises=(later,))
    assert outcome(plan, 100, awaiting_settings=awaiting).figures[0].with_plan == predicted
