import pytest

from pgvac.domain.runs.progress import WAITING, VacuumProcess
from pgvac.domain.runs.waits import SampledTime, SampleInterval, add_interval, blocker_of, cause_of, interval_between
from tests.domain.runs.builders import INDEXES, SCAN, with_counters
from tests.support.values import progress


@pytest.mark.parametrize(
    ("wait_event", "cause", "blocker"),
    [
        (None, "work", None),
        ("LWLock:BufferContent", "work", None),
        ("Timeout:VacuumDelay", "throttle", None),
        ("IO:WALSync", "wal", None),
        ("IO:WalWrite", "wal", None),
        ("LWLock:WALWrite", "wal", None),
        ("IO:DataFileRead", "io", None),
        ("IPC:BufferIo", "io", None),
        ("Lock:relation", "lock", "lock"),
        ("Timeout:VacuumTruncate", "lock", "lock"),
        ("BufferPin:BufferPin", "pin", "pin"),
        ("Buffer:BufferCleanup", "pin", "pin"),
    ],
)
def test_each_wait_event_has_one_cause(wait_event, cause, blocker):
    assert (cause_of(wait_event), blocker_of(wait_event)) == (cause, blocker)


def test_an_interval_is_divided_among_the_processes_that_worked_throughout_it():
    leader, reading, busy = (
        VacuumProcess(1, WAITING),
        VacuumProcess(2, INDEXES, wait_event="IO:x"),
        VacuumProcess(3, SCAN),
    )
    interval = interval_between(
        progress(leader, reading, busy), progress(leader, reading, busy, VacuumProcess(4, SCAN)), 1
    )
    assert (interval.processes, interval.seconds_by_cause) == (2, {"io": 0.5, "work": 0.5})


def test_measured_sleep_is_preferred_to_sampled_sleep():
    def asleep_s(process_ms, run_ms):
        before, now = (
            with_counters(
                progress(VacuumProcess(1, SCAN, delay_ms=own, wait_event="Timeout:VacuumDelay")), delay_ms=total
            )
            for own, total in zip(process_ms, run_ms, strict=True)
        )
        return interval_between(before, now, 1).asleep_s

    assert asleep_s((100, 400), (0, 700)) == 0.3
    assert asleep_s((None, None), (0, 700)) == 0.7
    assert asleep_s((None, None), (None, None)) == 1


def test_blocked_time_is_not_time_awake():
    assert SampleInterval(1, 1, {"work": 4, "io": 2, "lock": 8, "pin": 16}).awake_s == 5


@pytest.mark.parametrize(
    ("phase", "passes", "expected"),
    [
        (INDEXES, 0, SampledTime({"io": 1, "throttle": 2}, 2, 0)),
        (INDEXES, 1, SampledTime({"passes": 1, "throttle": 2}, 2, 3)),
        (SCAN, 1, SampledTime({"io": 1, "throttle": 2}, 2, 0)),
    ],
)
def test_time_awake_in_a_later_index_pass_counts_as_a_repeated_pass(phase, passes, expected):
    sample = with_counters(progress(VacuumProcess(1, phase)), index_passes=passes)
    assert add_interval(SampledTime(), SampleInterval(1, 2, {"io": 1, "throttle": 2}), sample) == expected
