from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.runs.timeline import WorkerTimes, sum_into_slices
from pgvac.domain.tables.history import Period
from tests.support.values import START, at


@given(st.lists(st.tuples(st.integers(-8, 24), st.integers(1, 12)), max_size=12))
def test_busy_autovacuum_workers_match_a_count_in_every_second(runs):
    busy = WorkerTimes([start * 10**6 for start, _ in runs], [(start + length) * 10**6 for start, length in runs])
    slices = sum_into_slices([], busy, Period(START, at(20)), 4)
    counted = [sum(start <= second < start + length for start, length in runs) for second in range(20)]
    fifths = [counted[first : first + 5] for first in range(0, 20, 5)]
    assert slices.mean_slots == [sum(part) / 5 for part in fifths]
    assert slices.most_slots == [max(part) for part in fifths]
