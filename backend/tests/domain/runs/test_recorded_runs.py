from dataclasses import replace

import pytest

from pgvac.domain.runs.lanes import Lane, Span
from pgvac.domain.runs.progress import WAITING
from pgvac.domain.runs.recorded_runs import is_sample_of, run_from_history
from pgvac.domain.runs.records import RecordedSpan
from tests.domain.runs.builders import HEAP, INDEXES, SCAN, recorded_run, sampled_once, sampled_run, the_table
from tests.support.values import at, progress, recorded

SPANS = tuple(Span(1, phase, None, at(n), at(n + 1), None, None) for n, phase in enumerate((SCAN, INDEXES, HEAP)))
RECORDED_SPANS = [RecordedSpan(n, 103, 0, span) for n, span in enumerate(SPANS)]


@pytest.mark.parametrize(("overwritten", "exact"), [(0, True), (1, False)])
def test_samples_fill_in_spans_that_were_overwritten(overwritten, exact):
    sampled = replace(
        sampled_run([(2, progress())]), lanes=(Lane(None, (SPANS[0], replace(SPANS[1], ended_at=at(1)))),)
    )
    run = run_from_history("r", recorded(3, span_count=3), RECORDED_SPANS[overwritten:], sampled, None, None)
    assert (run.lanes, run.lanes_exact, run.sources) == ((Lane(None, SPANS),), exact, ("record", "samples"))


def test_a_leader_that_waits_for_its_workers_is_neither_working_nor_in_another_phase():
    run = recorded_run([(INDEXES, 2, 1), (WAITING, 4)], [(INDEXES, 6, 2)], asleep=0.5)
    assert (run.working_s, run.asleep_s, run.progress.phase) == (8, 4, INDEXES)


@pytest.mark.parametrize(("recorded_name", "expected"), [("old", "old"), ("gr??e", "t"), (None, "t")])
def test_the_recorded_name_stands_unless_it_is_missing_or_garbled(recorded_name, expected):
    assert run_from_history("r", recorded(3, name=recorded_name), [], None, the_table(), None).relation.name == expected


def test_a_clock_step_during_the_run_moves_its_start_and_drops_the_recorded_spans():
    sampled = replace(sampled_once(3600, 3603, 3603.25), clock_step_s=3600)
    during = run_from_history("r", recorded(3603, span_count=3), RECORDED_SPANS, sampled, None, None)
    afterwards = run_from_history("r", recorded(3, span_count=3), RECORDED_SPANS, sampled, None, None)
    assert [(run.seconds, run.lanes_exact) for run in (during, afterwards)] == [(3, False), (3, True)]


def test_a_run_that_ends_before_it_starts_has_no_duration():
    run = run_from_history("r", recorded(-60), [], None, None, None)
    assert (run.timed, run.started_at) == (False, run.ended_at)


@pytest.mark.parametrize(("last_s", "pid", "expected"), [(2, 1, True), (4, 1, False), (2, 9, False)])
def test_a_vacuum_full_is_matched_by_its_backend_and_its_time(last_s, pid, expected):
    assert is_sample_of(sampled_once(0, last_s, 5), recorded(3, pid=pid, mode="full")) is expected


def test_a_worker_keeps_its_sampled_lane_and_one_that_was_never_sampled_takes_a_free_one():
    def span(pid, start_s, end_s):
        return Span(pid, INDEXES, None, at(start_s), at(end_s), None, None)

    leader, first, second, unseen, later = span(1, 0, 9), span(21, 1, 4), span(20, 1, 5), span(22, 1, 2), span(30, 6, 8)
    by_server_lane = [(0, leader), (1, unseen), (2, first), (3, second), (2, later)]
    spans = [RecordedSpan(seq, 1, lane, span) for seq, (lane, span) in enumerate(by_server_lane)]
    sampled_lanes = Lane(None, (leader,)), Lane(None, (second, later)), Lane(None, (first,))
    sampled = replace(sampled_once(0, 9, 9.25), lanes=sampled_lanes)
    run = run_from_history("r", recorded(9, span_count=5), spans, sampled, None, None)
    assert [[span.pid for span in lane.spans] for lane in run.lanes] == [[1], [20, 30], [21], [22]]
    assert run.lanes_exact
