from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgvac.domain.diagnosis.tuning_plan.capacity import Budget, Capacity
from pgvac.domain.diagnosis.tuning_plan.facts import WorkerTime
from pgvac.domain.diagnosis.tuning_plan.model import WEEK_S, TableLoad, steady_state, total_demand
from pgvac.domain.diagnosis.tuning_plan.run_costs import Sharing, Work

BUDGET = Budget(100, 9.9)
"""It allows 10,000 units a second, with the time by which each sleep overruns."""
CAPACITY = Capacity(BUDGET, 3, 10)


def load(due_after_s=1000, units=100_000, awake_s=0, **fields):
    plain = TableLoad(
        due_after_s=due_after_s,
        dead_per_second=100,
        inserts_per_second=0,
        dead_rows=0,
        inserted_rows=0,
        min_peak_dead_rows=0,
        min_peak_inserted_rows=0,
        vacuum=Work(awake_s, units),
        vacuum_interval_s=due_after_s,
        growth=0,
        analyze=Work(0, 0),
        analyzes_per_second=0,
        own_budget=None,
    )
    return replace(plain, **fields)


def test_a_lone_table_peaks_at_its_threshold_plus_a_naptime_and_its_vacuum():
    [state] = steady_state([load(awake_s=2)], CAPACITY)
    assert (state.vacuum_s, state.peak_dead_rows) == pytest.approx((12, 100 * (1000 + 10 + 12)))


def test_an_overloaded_server_does_only_the_work_that_its_budget_allows_however_many_workers_it_has():
    loads = [load(due_after_s=50)] * 20
    assert total_demand(loads, CAPACITY.naptime_s).units > 3 * 10_000
    for workers in (3, 6):
        states = steady_state(loads, replace(CAPACITY, workers=workers))
        assert sum(100_000 / state.cycle_s for state in states) == pytest.approx(10_000, rel=0.1)


def test_a_table_with_its_own_budget_neither_shares_nor_counts_towards_the_servers():
    own = load(own_budget=Budget(10, 9.9))
    assert steady_state([own, *[load(due_after_s=50)] * 2], CAPACITY)[0].vacuum_s == pytest.approx(100)
    assert total_demand([own], 10).units == 0


def test_long_vacuums_that_often_hold_every_worker_starve_a_small_table_until_there_is_one_more():
    loads = [load(due_after_s=20, units=0, awake_s=0.1), *[load(due_after_s=4000, units=0, awake_s=3000)] * 3]
    starved, served = (steady_state(loads, replace(CAPACITY, workers=n))[0].peak_dead_rows for n in (3, 4))
    assert starved > 100 * 1000
    assert served < 100 * 40


def test_a_peak_is_at_least_the_batch_and_looks_a_week_ahead():
    batched, slow = steady_state([load(min_peak_dead_rows=10**6), load(due_after_s=50 * WEEK_S)], CAPACITY)
    assert (batched.peak_dead_rows, slow.peak_dead_rows) == (10**6, 100 * WEEK_S)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(1, 1e5), st.floats(1, 1e7), st.floats(0, 1)), min_size=1, max_size=12))
def test_a_much_larger_budget_never_raises_the_peak(shapes):
    loads = [load(due_after_s, units, growth=growth) for due_after_s, units, growth in shapes]
    tight, ample = (
        sum(state.peak_dead_rows for state in steady_state(loads, replace(CAPACITY, budget=budget)))
        for budget in (BUDGET, Budget(1000, 9.9))
    )
    assert ample <= tight


def test_a_run_shared_the_budget_only_with_runs_that_overlapped_it_and_had_no_budget_of_their_own():
    times = [
        WorkerTime("a", "vacuum", 100, 100),
        WorkerTime("b", "analyze", 100, 50),
        WorkerTime("own", "vacuum", 100, 100),
    ]
    sharing = Sharing(times, {"own"})
    assert (sharing.workers_between(0, 50), sharing.workers_between(50, 100)) == (1, 2)
    assert sharing.workers_between(0, 100) == pytest.approx(100 / 75)
