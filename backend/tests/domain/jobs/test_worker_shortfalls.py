import pytest

from pgvac.domain.jobs.worker_shortfalls import count_workers, predict_shortfall
from pgvac.domain.vacuum_options import VacuumOptions


@pytest.mark.parametrize(
    ("parallel", "heap", "max_workers", "indexes", "words"),
    [
        (None, False, 0, 5, None),
        (2, False, 2, 3, None),
        (9, False, 2, None, None),
        (2, True, 2, 0, None),
        (3, False, 2, 9, "at most 2 of the 3 workers asked for: max_parallel_maintenance_workers is 2"),
        (3, True, 2, 1, "max_parallel_maintenance_workers is 2"),
        (2, False, 2, 2, "at most 1 of the 2 workers asked for: it has 2 indexes"),
        (2, False, 2, 0, "none of the 2 workers asked for: it has no index"),
        (2, True, 2, 2, "Its heap may get more"),
    ],
)
def test_the_preview_says_what_will_limit_the_workers(parallel, heap, max_workers, indexes, words):
    note = predict_shortfall("t", VacuumOptions(parallel=parallel, parallel_heap=heap), max_workers, indexes)
    assert words in note if words else note is None


@pytest.mark.parametrize(
    ("planned", "launched", "heap", "max_workers", "indexes", "words"),
    [
        (3, 3, False, 8, 9, None),
        (1, 1, False, 8, 2, "The table has 2 indexes"),
        (0, 0, False, 8, 0, "no index for a worker"),
        (2, 2, False, 2, 9, "max_parallel_maintenance_workers is 2"),
        (0, 0, False, 8, 9, "Too few indexes had work"),
        (1, 1, True, 8, 2, "No phase had work for more than 1 worker"),
        (3, 0, False, 8, 9, "None of the 3 planned could start"),
        (2, 1, False, 2, 9, "is 2. Only 1 of the 2 planned could start"),
    ],
)
def test_a_step_says_why_it_got_fewer_than_three_workers(planned, launched, heap, max_workers, indexes, words):
    counts = count_workers(planned, launched, VacuumOptions(parallel=3, parallel_heap=heap), max_workers, indexes)
    assert words in counts.shortfall.detail if words else counts.shortfall is None
