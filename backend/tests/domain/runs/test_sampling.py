from itertools import count, pairwise

from hypothesis import given
from hypothesis import strategies as st

from pgvac.domain.runs.lanes import MAX_SPANS
from pgvac.domain.runs.progress import WAITING, ProgressSample, VacuumProcess
from pgvac.domain.runs.sampling import apply_sample
from tests.support.values import START, at, progress

INDEXES = "vacuuming indexes"


def runs_after(*samples):
    """Each sample is a time followed by what is running then. Returns every run, in the order in which they began."""
    ids, running, ended, previous = count(), [], [], None
    for seconds, *in_progress in samples:
        running, done = apply_sample(
            running, ProgressSample(at(seconds), tuple(in_progress), 0), previous, lambda _: str(next(ids))
        )
        ended, previous = ended + done, at(seconds)
    return sorted(ended + running, key=lambda run: int(run.id))


def span_times(lane):
    return [
        (s.pid, s.index_oid, (s.started_at - START).total_seconds(), (s.ended_at - START).total_seconds())
        for s in lane.spans
    ]


def test_spans_meet_at_the_servers_own_times():
    [run] = runs_after(
        (1.0, progress(VacuumProcess(1, INDEXES, at(0.9), 10))),
        (1.25, progress(VacuumProcess(1, INDEXES, at(0.9), 10))),
        (1.5, progress(VacuumProcess(1, INDEXES, at(1.4), 11))),
    )
    assert span_times(run.lanes[0]) == [(1, 10, 0.9, 1.4), (1, 11, 1.4, 1.5)]


def test_a_gap_between_samples_stays_empty():
    [run] = runs_after((1, progress()), (2, progress()), (60, progress()), (61, progress()))
    assert span_times(run.lanes[0]) == [(1, None, 1, 2), (1, None, 60, 61)]
    assert run.working_s == 2


def test_workers_of_a_later_phase_take_the_free_lanes():
    leader = VacuumProcess(1, INDEXES)
    [run] = runs_after(
        (1, progress(leader, VacuumProcess(2, INDEXES), VacuumProcess(3, INDEXES))),
        (2, progress(leader, VacuumProcess(3, INDEXES))),
        (3, progress(leader, VacuumProcess(9, INDEXES), VacuumProcess(3, INDEXES))),
    )
    assert [span_times(lane) for lane in run.lanes[1:]] == [[(2, None, 1, 1), (9, None, 3, 3)], [(3, None, 1, 3)]]


def test_the_same_table_vacuumed_again_is_another_run():
    assert len(runs_after((1, progress(scanned=9)), (2, progress(scanned=2)))) == 2
    assert len(runs_after((1, progress()), (2, progress(statement_started_at=at(1.5))))) == 2
    assert len(runs_after((1, progress(server_run_id=7)), (2, progress(server_run_id=8)))) == 2


def test_a_start_that_only_the_statement_gives_is_marked_uncertain():
    [already_running] = runs_after((50, progress()))
    [just_started] = runs_after((49.5,), (50, progress()))
    assert (already_running.started_at, already_running.start_uncertain) == (START, True)
    assert (just_started.started_at, just_started.start_uncertain) == (at(49.5), False)


def test_an_autoanalyze_does_not_overlap_the_vacuum_in_its_statement():
    vacuum, analyze = (progress(kind=kind, started_by="autovacuum") for kind in ("vacuum", "analyze"))
    first, second = runs_after((5, vacuum), (9, analyze))
    assert (first.started_at, first.ended_between[1], second.started_at) == (START, at(9), at(9))


def test_a_leader_that_only_waits_does_not_dilute_the_fraction_asleep():
    samples = [
        (s, progress(VacuumProcess(1, WAITING, delay_ms=0), VacuumProcess(2, INDEXES, delay_ms=750 * s)))
        for s in range(4)
    ]
    assert runs_after(*samples[:2])[0].asleep_fraction is None
    assert runs_after(*samples)[0].asleep_fraction == 0.75


def test_a_lane_keeps_only_its_latest_spans():
    [run] = runs_after(*((n / 4, progress(VacuumProcess(1, INDEXES, index_oid=n))) for n in range(MAX_SPANS + 50)))
    assert [span.index_oid for span in run.lanes[0].spans] == list(range(50, MAX_SPANS + 50))


@given(
    st.lists(
        st.tuples(
            st.floats(0.01, 3), st.dictionaries(st.integers(2, 6), st.tuples(st.floats(0, 5), st.integers(1, 3)))
        ),
        min_size=1,
        max_size=12,
    )
)
def test_spans_never_overlap_and_every_worker_has_one_lane(steps):
    clock, samples = 10.0, []
    for pause, workers in steps:
        clock += pause
        samples.append(
            (
                clock,
                progress(
                    None, *(VacuumProcess(pid, INDEXES, at(clock - ago), oid) for pid, (ago, oid) in workers.items())
                ),
            )
        )
    [run] = runs_after(*samples)
    assert sorted(lane.process.pid for lane in run.lanes[1:] if lane.process) == sorted(steps[-1][1])
    assert len(run.lanes) == 1 + max(len(workers) for _, workers in steps)
    for lane in run.lanes:
        times = [time for span in lane.spans for time in (span.started_at, span.ended_at)]
        assert all(a <= b for a, b in pairwise(times))
