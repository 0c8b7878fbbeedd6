from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.runs.history_buffer import Gap, HistoryBuffer, HistoryCursor, move_cursor, resume_cursor
from tests.support.values import START, at, recorded


@given(st.sets(st.integers(1, 60), min_size=1), st.integers(1, 9))
def test_every_run_is_read_or_lies_in_a_gap(survivors, batch):
    cursor, gaps, runs = HistoryCursor(START, 0, 0, START), [], [recorded(seq) for seq in sorted(survivors)]
    for first in range(0, len(runs), batch):
        cursor, more = move_cursor(cursor, runs[first : first + batch])
        gaps += more
    lost = set(range(1, cursor.seq + 1)) - survivors
    assert (cursor.seq, sum(gap.lost_runs for gap in gaps)) == (max(survivors), len(lost))
    assert all(any(gap.started_at < at(seq) < gap.ended_at for gap in gaps) for seq in lost)


def test_a_new_epoch_is_read_from_its_start():
    cursor = HistoryCursor(START, 50, 900, at(10))
    buffer = HistoryBuffer(at(40), START, 60, 950, 4096)
    assert resume_cursor(cursor, buffer) == (cursor, [])
    assert resume_cursor(None, buffer) == (HistoryCursor(START, 0, 0, START), [])
    restarted = HistoryCursor(at(30), 0, 0, at(30)), [Gap("restart", at(10), at(30), None)]
    assert resume_cursor(cursor, replace(buffer, epoch=at(30))) == restarted
    # A promoted standby has been up all along.
    assert resume_cursor(cursor, replace(buffer, epoch=at(-99)))[1] == [Gap("restart", at(10), at(40), None)]
