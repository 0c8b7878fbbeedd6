from dataclasses import replace

import pytest

from pgvac.domain.changes.throttle import CostOverride, caution
from pgvac.domain.runs.parallel_gain import parallel_gain
from pgvac.domain.runs.progress import WAITING, Cost, VacuumProcess
from pgvac.domain.runs.runs import with_names
from pgvac.domain.runs.slowness import slowness_of
from tests.domain.runs.builders import INDEXES, SCAN, recorded_run, sampled_run, the_table, with_counters
from tests.support.values import progress


def autovacuum(heap_s, indexes_s, **options):
    spans = [(SCAN, heap_s), *((INDEXES, seconds, oid) for oid, seconds in enumerate(indexes_s, 1))]
    return recorded_run(spans, **{"index_passes": 1} | options)


@pytest.mark.parametrize(
    ("run", "workers", "most_speedup", "bound_by"),
    [
        (autovacuum(4, [8, 8, 8, 8]), 1, 36 / 20, "workers"),
        (autovacuum(4, [8, 8, 8, 8]), 2, 36 / 20, "workers"),
        (autovacuum(4, [20, 4, 4, 4]), 3, 36 / 24, "largest_index"),
        (autovacuum(90, [5, 5]), 1, 100 / 95, "heap"),
        (autovacuum(20, [20, 20, 20, 20], asleep=0.9), 3, 100 / 92, "cost_limit"),
    ],
)
def test_the_gain_is_bounded_by_what_workers_cannot_share(run, workers, most_speedup, bound_by):
    gain = parallel_gain([run], workers, 0)
    assert (gain.most_speedup, gain.bound_by) == (pytest.approx(most_speedup), bound_by)


def test_workers_on_the_heap_add_to_the_gain_as_far_as_the_cost_limit_allows():
    assert parallel_gain([autovacuum(90, [5, 5])], 1, 1).most_speedup == pytest.approx(2)
    assert parallel_gain([autovacuum(90, [5, 5], asleep=0.8)], 1, 1).most_speedup == pytest.approx(1.25)


@pytest.mark.parametrize("asleep", [0.58, 0.92])
def test_the_card_and_the_predicted_gain_give_a_sleeping_autovacuum_the_same_bound(asleep):
    run = autovacuum(20, [20, 20, 20, 20], asleep=asleep, indexes=4)
    saved = 1 - 1 / parallel_gain([run], 3, 3).most_speedup
    assert saved == pytest.approx(1 - asleep)
    assert f"at most {saved:.0%} of the time" in slowness_of(run).workers_note


def test_a_sleeping_autovacuum_on_19_gains_as_much_as_one_that_is_awake():
    sample = progress(VacuumProcess(1, INDEXES, wait_event="Timeout:VacuumDelay"), started_by="autovacuum")
    run = sampled_run(((second, with_counters(sample, index_passes=1)) for second in range(13)), absent_s=12.1)
    gain = parallel_gain([replace(with_names(run, the_table(3)), counted_as_done=True)], 2, 0)
    assert (gain.most_speedup, gain.asleep_share) == (pytest.approx(3, rel=0.05), 1)
    assert (gain.bound_by, gain.sleeps_overlap) == ("workers", True)


def test_a_wait_for_workers_on_the_heap_is_not_time_on_indexes():
    run = recorded_run([(SCAN, 45), (WAITING, 45), (INDEXES, 5, 1), (INDEXES, 5, 2)], [(SCAN, 90)], index_passes=1)
    assert parallel_gain([run], 1, 0).most_speedup == pytest.approx(100 / 95)


def test_a_run_that_is_not_typical_is_no_basis():
    untypical = {"cost_overridden": True}, {"index_passes": 0}, {"outcome": "cancelled"}, {"started_by": "manual"}
    assert parallel_gain([autovacuum(1, [1, 1], **record) for record in untypical], 1, 0) is None


def test_slowing_a_vacuum_that_prevents_wraparound_is_cautioned():
    run = autovacuum(1, [1])
    anti_wraparound = replace(run.progress, started_by="autovacuum_wraparound", cost=Cost(2, 200, "settings"))
    speeds = (
        CostOverride(4, None),
        CostOverride(2, 100),
        CostOverride(1, None),
        CostOverride(0, 1),
        CostOverride(None, None),
    )
    assert [bool(caution(replace(run, progress=anti_wraparound), speed)) for speed in speeds] == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert caution(replace(run, progress=replace(anti_wraparound, started_by="autovacuum")), speeds[0]) is None
