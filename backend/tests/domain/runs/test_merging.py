from dataclasses import replace

import pytest

from pgvac.domain.runs.merging import lost_from_sight, matching_pairs, merge_runs, same_name
from pgvac.domain.runs.unsampled_runs import run_from_log
from pgvac.domain.tables.tables import TableKey
from tests.domain.runs.builders import SCAN, counted_runs, log_entry, logged_run, recorded_run, sampled_once
from tests.support.values import KEY, at


def match(a, b):
    return bool(list(matching_pairs([a], [b])))


@pytest.mark.parametrize(("logged_s", "expected"), [(9.89, False), (9.9, True), (10.35, True), (10.36, False)])
def test_runs_match_when_their_ends_are_within_a_tenth_of_a_second(logged_s, expected):
    assert match(logged_run(logged_s, 5), sampled_once(5, 10, 10.25)) is expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (logged_run(10, 5), logged_run(10, 4)),
        (sampled_once(5, 10, 10.25), recorded_run([(SCAN, 10)], started_by="manual")),
        (logged_run(10, 5, started_by="autovacuum"), sampled_once(5, 10, 10.25)),
        (logged_run(10, None, outcome="cancelled"), *counted_runs(1, 10)),
        (logged_run(10, None, outcome="skipped"), sampled_once(5, 10, 10.25)),
    ],
    ids=[
        "same source",
        "both have ids",
        "another starter",
        "counters count only successes",
        "skipped is never sampled",
    ],
)
def test_runs_that_end_together_may_still_differ(a, b):
    assert not match(a, b)


def test_the_closest_of_two_candidates_wins_and_each_run_is_paired_once():
    near, far = logged_run(10.01, 1), logged_run(10.09, 2)
    [counted] = counted_runs(1, 10)
    assert list(matching_pairs([far, near], [counted])) == [(near, counted)]


@pytest.mark.parametrize(("absent_s", "expected"), [(20, False), (20.1, True)])
def test_a_run_is_lost_from_sight_after_ten_seconds_without_a_sample(absent_s, expected):
    assert lost_from_sight(sampled_once(5, 10, absent_s)) is expected


@pytest.mark.parametrize(("seconds", "expected"), [(49, True), (48.8, False)])
def test_a_lost_run_matches_only_a_logged_run_that_had_started_by_its_last_sample(seconds, expected):
    assert match(logged_run(60, seconds), sampled_once(5, 10, 1000)) is expected


@pytest.mark.parametrize(("times", "is_last"), [(1, True), (3, False)])
def test_a_lost_run_is_the_last_counted_one_only_if_there_is_no_other(times, is_last):
    [(counted, _)] = matching_pairs(counted_runs(times, 900), [sampled_once(5, 10, 1000)])
    assert counted.counted_as_done is is_last


def test_a_log_gives_a_sampled_run_its_exact_end_its_start_and_its_figures():
    sampled, logged = sampled_once(0, 10, 10.25), logged_run(10.2, 4, tuples_removed=7)
    run = merge_runs(logged, sampled)
    assert run == merge_runs(sampled, logged)
    assert (run.id, run.sources, run.record.tuples_removed) == ("sampled", ("samples", "log"), 7)
    assert (run.started_at, run.start_uncertain, run.ended_at, run.ended_between) == (at(6.2), False, at(10.2), None)


def test_a_counter_sharpens_a_logs_end_and_keeps_its_duration():
    run = merge_runs(logged_run(10, 4, resolution_s=1), *counted_runs(1, 10.6))
    assert (run.ended_at, run.seconds, run.ended_between) == (at(10.6), 4, None)


def test_a_counter_does_not_lengthen_a_run_that_was_lost_from_sight():
    run = merge_runs(sampled_once(5, 10, 1000), *counted_runs(1, 900))
    assert (run.seconds, run.outcome) == (5, "succeeded")


def test_a_log_adds_only_the_io_time_to_the_history_buffers_figures():
    run = merge_runs(recorded_run([(SCAN, 10)], tuples_removed=1), logged_run(10, 9, tuples_removed=2, io_ms=3))
    assert (run.seconds, run.record.tuples_removed, run.record.io_ms) == (10, 1, 3)


def test_a_logged_run_moves_to_the_table_that_had_the_name_then():
    logged = logged_run(10, 4)
    logged = replace(logged, progress=replace(logged.progress, table=TableKey(1, 99)))
    assert merge_runs(logged, *counted_runs(1, 10)).progress.table == KEY


@pytest.mark.parametrize(
    ("relation", "expected"),
    [("t", True), ("public.t", True), ("d.public.t", True), ("u", False), ("other.t", False), ("e.public.t", False)],
)
def test_names_are_compared_as_far_as_the_log_gives_them(relation, expected):
    logged = run_from_log("key", log_entry(10, 1, relation, relation.count(".") + 1), "", None)
    assert same_name(logged, *counted_runs(1, 10)) is expected
