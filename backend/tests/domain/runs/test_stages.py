import pytest

from pgvac.domain.runs.lanes import seconds_by_phase
from pgvac.domain.runs.progress import WAITING, VacuumProcess
from pgvac.domain.runs.stages import current_index_pass, stages_of
from tests.domain.runs.builders import HEAP, INDEXES, SCAN, recorded_run, with_counters
from tests.support.values import progress


def sample(phase, kind="vacuum", **counters):
    defaults = {"heap_blocks_total": 1000, "heap_blocks_scanned": 1000, "index_passes": 0}
    return with_counters(progress(VacuumProcess(1, phase), kind=kind), **defaults | counters)


def states(phase, **options):
    return [(stage.state, stage.fraction) for stage in stages_of(sample(phase, **options), has_indexes=True)]


def test_a_finished_scan_is_one_stage_done_and_not_a_finished_run():
    expected = [("done", 1), ("active", 0.25), ("ahead", 0), ("ahead", 0)]
    assert states(INDEXES, indexes_total=8, indexes_processed=2) == expected


def test_a_server_that_does_not_count_indexes_gives_no_fraction_for_them():
    assert states(INDEXES)[1] == ("active", None)


def test_full_memory_pauses_the_scan():
    assert states(HEAP, heap_blocks_scanned=400, heap_blocks_vacuumed=100, index_passes=1)[:3] == [
        ("paused", 0.4),
        ("done", 1),
        ("active", 0.1),
    ]


@pytest.mark.parametrize(("passes", "state"), [(0, "skipped"), (1, "done")])
def test_index_vacuuming_that_never_ran_is_skipped(passes, state):
    assert [state for state, _ in states("truncating heap", index_passes=passes)] == ["done", state, state, "active"]


def test_a_table_without_indexes_has_only_a_scan_and_a_cleanup():
    assert [stage.stage for stage in stages_of(sample(SCAN), has_indexes=False)] == ["scan", "cleanup"]


def test_other_commands_have_stages_of_their_own():
    assert states("acquiring sample rows", kind="analyze", heap_blocks_scanned=500) == [("active", 0.5), ("ahead", 0)]
    assert states("rebuilding index", kind="vacuum_full", heap_blocks_scanned=9)[:2] == [("done", 1), ("active", None)]


def test_an_unknown_phase_claims_nothing():
    assert set(states("repacking")) == {("ahead", 0)}


@pytest.mark.parametrize(("phase", "number"), [(SCAN, 3), (INDEXES, 3), (HEAP, 2), ("cleaning up indexes", 2)])
def test_the_current_pass_is_the_one_of_the_current_cycle(phase, number):
    assert current_index_pass(sample(phase, index_passes=2)) == number


def test_a_wait_for_workers_counts_in_the_phase_before_it():
    run = recorded_run([(SCAN, 1), (INDEXES, 2), (WAITING, 4), (HEAP, 8)])
    assert seconds_by_phase(run.lanes[0]) == {SCAN: 1, INDEXES: 6, HEAP: 8}
