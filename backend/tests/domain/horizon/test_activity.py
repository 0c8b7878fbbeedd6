from dataclasses import replace
from datetime import timedelta

import pytest

from pgvac.domain.horizon.activity import MEMBERS_DANGER, MEMBERS_SAFE, DatabaseAge, MultixactMembers
from pgvac.domain.horizon.activity_state import Truncation, after_clock_step, next_activity_state
from pgvac.domain.horizon.counter_rates import CounterReading, rate_of
from tests.support.activity import TABLE, activity_after, autovacuum, backend, lock_wait, snapshot
from tests.support.values import at


@pytest.mark.parametrize(
    ("process", "kind"),
    [
        (autovacuum(1), "autovacuum"),
        (autovacuum(1, anti_wraparound=True), "forced"),
        (autovacuum(1, anti_wraparound=True, command="analyze"), "autovacuum"),
        (backend(1, query="/* nightly */ -- job\n vacuum t"), "manual"),
        (backend(1, query="VACUUM fullness"), "manual"),
        (backend(1, query="VACUUM (FULL false) t"), "manual"),
        (backend(1, query="VACUUM FULL t"), "full"),
        (backend(1, query="VACUUM (VERBOSE, FULL on) t"), "full"),
        (backend(1, query="CLUSTER t", command="rewrite"), None),
        (backend(1, query="VACUUM t", state="idle"), None),
        (backend(1, query="SELECT 'vacuum'"), None),
        (backend(1, query=None, state=None, command="vacuum"), "manual"),
    ],
)
def test_a_vacuum_is_recognized_by_its_backend_type_query_or_progress_view(process, kind):
    assert process.vacuum == kind


@pytest.mark.parametrize(
    ("used", "ceiling"),
    [(None, None), (MEMBERS_SAFE, None), ((MEMBERS_SAFE + MEMBERS_DANGER) // 2, 500), (MEMBERS_DANGER + 1, 0)],
)
def test_the_multixact_ceiling_falls_as_member_space_fills(used, ceiling):
    databases = DatabaseAge(1, "a", True, 0, 1000), DatabaseAge(2, "b", True, 0, 10)
    assert snapshot(members=MultixactMembers(used, None), databases=databases).multixact_ceiling == ceiling


def with_workers(seconds, *started):
    return snapshot(seconds, *(autovacuum(pid, started_at=at(start)) for pid, start in enumerate(started, 1)))


def test_autovacuum_is_saturated_since_the_last_of_all_its_workers_started():
    assert activity_after(with_workers(10, 1, 2)).saturated_since is None
    assert activity_after(with_workers(10, 1, 5, 2)).saturated_since == at(5)


@pytest.mark.parametrize(("seconds", "since"), [(39, 5), (40, 20)])
def test_saturation_outlasts_a_change_of_workers_but_not_a_gap_between_snapshots(seconds, since):
    assert activity_after(with_workers(10, 1, 5, 2), with_workers(seconds, 1, 20, 2)).saturated_since == at(since)


def truncating(seconds, blocked_sessions, phase="truncating heap"):
    waits = tuple(lock_wait(100 + number, 1) for number in range(blocked_sessions))
    return snapshot(seconds, autovacuum(1, phase=phase), waits=waits)


def test_only_a_truncation_that_blocks_sessions_is_remembered():
    assert activity_after(truncating(0, 0), truncating(1, 2, "scanning heap")).truncations == ()


def test_a_truncation_keeps_its_latest_time_and_its_most_blocked_sessions_for_a_day():
    twice = truncating(0, 3), truncating(10, 1)
    assert activity_after(*twice, snapshot(86_409)).truncations == (Truncation(TABLE, at(10), 3),)
    assert activity_after(*twice, snapshot(86_410)).truncations == ()


def test_the_last_checkpoint_gives_a_first_snapshot_its_rate():
    activity = next_activity_state(None, snapshot(100), CounterReading(at(0), 500, 1, None))
    assert rate_of(activity.counter_readings, "xid").per_second == 5


def test_a_step_of_the_clock_moves_every_remembered_time():
    busy = replace(truncating(10, 1), backends=(*truncating(10, 1).backends, autovacuum(2), autovacuum(3)))
    activity = after_clock_step(activity_after(busy), timedelta(seconds=-100))
    times = activity.snapshot.at, activity.counter_readings[0].at, activity.truncations[0].at, activity.saturated_since
    assert times == (at(-90), at(-90), at(-90), at(-100))
