from datetime import timedelta

import pytest

from pgvac.domain.runs.progress import WAITING, ProgressSample, VacuumProcess
from pgvac.domain.runs.sampling import apply_sample
from pgvac.domain.runs.stalls import Stall
from tests.domain.runs.test_sampling import INDEXES, runs_after
from tests.support.values import at, progress

PIN, LOCK, READ = "BufferPin:BufferPin", "Lock:relation", "IO:DataFileRead"


def waiting(event, phase="scanning heap", scanned=5):
    return progress(VacuumProcess(1, phase, wait_event=event), scanned=scanned)


def stall_after(*samples):
    [run] = runs_after(*samples)
    return run.stall


@pytest.mark.parametrize(("event", "blocker"), [(PIN, "pin"), (LOCK, "lock")])
def test_five_seconds_behind_another_session_are_a_stall(event, blocker):
    began = (1, waiting(None)), (2, waiting(event))
    assert stall_after(*began, (6.9, waiting(event))) is None
    assert stall_after(*began, (7, waiting(event))) == Stall(at(2), 5, blocker, 1, event)


def test_progress_or_a_sample_without_the_wait_starts_the_count_again():
    assert stall_after((1, waiting(PIN)), (9, waiting(PIN, scanned=6))) is None
    assert stall_after((1, waiting(PIN, INDEXES)), (8, waiting(None, INDEXES)), (9, waiting(PIN, INDEXES))) is None


def test_a_minute_without_a_block_is_a_stall_only_where_blocks_are_counted():
    assert stall_after((1, waiting(READ)), (60.9, waiting(READ))) is None
    assert stall_after((1, waiting(READ)), (61, waiting(READ))) == Stall(at(1), 60, None, 1, READ)
    assert stall_after((1, waiting(READ, INDEXES)), (3600, waiting(READ, INDEXES))) is None


def test_truncation_gives_up_by_itself():
    truncating = waiting("Timeout:VacuumTruncate", "truncating heap")
    assert stall_after((1, truncating), (7, truncating)) is None


def test_a_parallel_run_stalls_when_its_last_process_with_work_does():
    stuck = VacuumProcess(2, INDEXES, wait_event=PIN)
    busy, done = progress(VacuumProcess(1, INDEXES), stuck), progress(VacuumProcess(1, WAITING), stuck)
    assert stall_after((1, busy), (9, busy)) is None
    assert stall_after((1, busy), (9, done), (14, done)) == Stall(at(9), 5, "pin", 2, PIN)


def test_setting_the_clock_makes_no_stall_and_an_ended_run_has_none():
    [run] = runs_after((1, waiting(PIN)))
    [run], _ = apply_sample([run], ProgressSample(at(3602), (waiting(PIN),), 0), at(1), str, timedelta(hours=1))
    assert run.stall is None
    assert stall_after((1, waiting(PIN)), (9, waiting(PIN)), (10,)) is None
